"""A file of samples: their type, and where each unbroken run of them lies."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.reading import Hints
from notchcast.tables.source import scratch_folder, unpack

_DATATYPE = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?")
# Suffixes of raw files, as rtl_433, inspectrum and GNU Radio name them, and the type of each.
_RAW_TYPES = {
    ".cu8": "cu8",
    ".cs8": "ci8",
    ".cs16": "ci16_le",
    ".cf32": "cf32_le",
    ".cfile": "cf32_le",
    ".iq": None,
    ".bin": None,
    ".wav": None,
}
# How files begin that are taken for raw samples, but whose bytes would be misread as such.
_NOT_RAW = {
    rb"(RIFF|RF64)....WAVE": "a WAV file; strip its header: sox FILE.wav -t f32 FILE.cf32",
    rb"\x93NUMPY": "a NumPy file; save IQ samples bare: x.astype('<c8').tofile('FILE.cf32')",
    rb"(\xef\xbb\xbf)?(?=.*\n)[\t-\r -~]*\Z": "text; --datatype and --sample-rate are for binary",
}


class Datatype(NamedTuple):
    name: str  # SigMF's
    is_complex: bool
    part: np.dtype  # of a real sample, or of I or Q

    @classmethod
    def parse(cls, name: str) -> "Datatype":
        if not (match := _DATATYPE.fullmatch(name)):
            raise ValueError(f"{name!r} is not a datatype, such as cu8, ci8, ci16_le or cf32_le")
        kind, number, order = match.groups()
        code = f"{'>' if order == 'b' else '<'}{number[0]}{int(number[1:]) // 8}"
        return cls(name, kind == "c", np.dtype(code))

    @property
    def size_bytes(self) -> int:
        return self.part.itemsize * (1 + self.is_complex)

    @property
    def lsb(self) -> float:
        """An integer's step, as a share of full scale; 0 for floats."""
        return 0.0 if self.part.kind == "f" else 2.0 ** (1 - 8 * self.part.itemsize)


class Run(NamedTuple):
    start: int  # among the file's samples
    length: int
    place: int  # of its first sample in the receiver's stream, which counts lost ones too


class Samples(NamedTuple):
    format: str
    file: Path
    datatype: Datatype
    runs: list[Run]
    rate_hz: float  # 0 if it is not stated
    center_hz: float
    antennas: int = 1
    first_byte: int = 0

    def read(self, start: int, count: int) -> np.ndarray:
        """(antennas, count), with full scale at 1."""
        datatype = self.datatype
        each_bytes = datatype.size_bytes * self.antennas
        parts = count * each_bytes // datatype.part.itemsize
        offset = self.first_byte + start * each_bytes
        stored = np.fromfile(self.file, datatype.part, parts, offset=offset)
        with np.errstate(all="ignore"):
            values = stored.astype(np.float32)
        if datatype.lsb:
            values = values * datatype.lsb - (datatype.part.kind == "u")
        return (values.view(np.complex64) if datatype.is_complex else values).reshape(count, -1).T


def is_raw(path: Path, hints: Hints) -> bool:
    return bool(hints.datatype or hints.sample_rate_hz) or _suffix(path) in _RAW_TYPES


def open_raw(path: Path, hints: Hints, files: ExitStack) -> Samples:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: samples are read from a file, not from a pipe or a folder")
    # Only the name can say that it is gzipped: samples may begin with any two bytes.
    packed = path.suffix.lower() == ".gz"
    file = unpack(path, scratch_folder(files) / "samples") if packed else path
    opening = np.fromfile(file, np.uint8, 4096).tobytes()
    for pattern, kind in _NOT_RAW.items():
        if re.match(pattern, opening, re.DOTALL):
            raise InputError(f"{path}: not raw samples, but {kind}")
    name = hints.datatype or _RAW_TYPES.get(_suffix(path))
    if not name or not hints.sample_rate_hz:
        raise InputError(
            f"{path}: raw samples do not state their type or rate; give "
            f"--datatype {name or 'cu8|ci8|ci16_le|cf32_le'} --sample-rate HZ"
        )
    try:
        datatype = Datatype.parse(name)
    except ValueError as error:
        raise InputError(f"--datatype {error}") from None
    runs = [Run(0, file.stat().st_size // datatype.size_bytes, 0)]
    return Samples("raw samples", file, datatype, runs, hints.sample_rate_hz, hints.center_hz or 0)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
