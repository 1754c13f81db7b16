"""SigMF recordings of samples. Each run of `pulse_samples` becomes one windowed spectrum."""

import json
import re
import tarfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.reading import BLOCK_CELLS, Band, Hints, Reading, Rows, Timing
from notchcast.tables.source import scratch_folder, unpack
from notchcast_kernels.arrays import F64

_NAME = re.compile(r"(.*)\.sigmf(-meta|-data)?(\.gz)?", re.IGNORECASE)
_DATATYPE = re.compile(r"[cr](f32|f64|[iu](8|16|32))(_[lb]e)?")
_BLACKMAN_HARRIS = (0.35875, -0.48829, 0.14128, -0.01168)  # sidelobes at −92 dB
_LEAKAGE = 1e-7  # of the strongest signal: the sum of those sidelobes, with a margin
_SHORTEST = 16


def recognises(path: Path) -> bool:
    named_by_stem = not path.exists() and Path(f"{path}.sigmf-meta").exists()
    return named_by_stem or bool(_NAME.fullmatch(path.name))


def read(path: Path, hints: Hints, files: ExitStack) -> Reading:
    notes: list[str] = []
    handle = _open(path, scratch_folder(files), notes)
    size = min(hints.pulse_samples, handle.sample_count)
    if size < _SHORTEST:
        raise InputError(f"{path}: {size} samples are too few for a spectrum")
    datatype = handle.get_global_field("core:datatype")
    if not _DATATYPE.fullmatch(datatype):
        raise InputError(f"{path}: not valid SigMF: {datatype!r} is not one of its datatypes")
    bits = re.match(r"[cr][iu](\d+)", datatype)
    lsb = 2.0 ** (1 - int(bits[1])) if bits else 0.0
    count, done = handle.sample_count // size, 0

    def spectra(start: int) -> F64:
        pulses = min(max(1, BLOCK_CELLS // size), count - start)
        samples = handle.read_samples(start * size, pulses * size).reshape(pulses, size, -1)
        return _spectra(samples.swapaxes(1, 2), lsb)

    def rows() -> Iterator[Rows]:
        nonlocal done
        while done < count:
            power = spectra(done)
            stamps = np.arange(len(power), dtype=float) + done
            done += len(power)
            yield Rows(stamps, power, np.empty((len(power), 0, 3)))

    head, rate_hz = spectra(0), _number(path, handle.get_global_info(), "core:sample_rate")
    bins, band = head.shape[1], None
    center_hz = _center_hz(path, handle.get_captures())
    if rate_hz > 0:
        offsets = np.arange(bins) - (size // 2 if datatype[0] == "c" else 0) + 0.5
        band = Band(center_hz + offsets * rate_hz / size, rate_hz / size)
    notes.append(f"A pulse is {size} samples; --pulse-samples changes that.")
    return Reading(
        path,
        f"SigMF samples, {datatype}",
        rows(),
        lambda: done / count,
        Timing(size / rate_hz if band else None),
        notes,
        bins=bins,
        band=band,
        units="dB of full scale",
        # Rounding a clean tone puts its error into a few spurs, not evenly over the band.
        artefact_power=max(lsb**2 / 4, _LEAKAGE * np.nansum(head, axis=1).max()),
    )


def _spectra(samples: np.ndarray, lsb: float) -> F64:
    """(pulses, antennas, samples) to (pulses, bins), scaled so that bins sum to the mean power."""
    from scipy import fft

    size, is_complex = samples.shape[-1], np.iscomplexobj(samples)
    phase = 2 * np.pi * np.arange(size) / size
    window = sum(a * np.cos(k * phase) for k, a in enumerate(_BLACKMAN_HARRIS))
    with np.errstate(all="ignore"):  # a pulse with a sample that is not finite has no reading
        if lsb:
            # Writers disagree on the zero of an integer (127, 127.5 or 128). More is a signal.
            mean = (samples @ (window / np.sum(window)).astype(np.float32))[..., None]
            offset = mean.view(np.float32).clip(-1.5 * lsb, 1.5 * lsb).view(mean.dtype)
            samples = samples - offset
        samples = samples * (window / np.sqrt(size * np.sum(window**2))).astype(np.float32)
        if is_complex:
            bins = fft.fftshift(fft.fft(samples, overwrite_x=True), axes=-1)
        else:
            bins = fft.rfft(samples)[..., : size // 2]
        power = np.square(np.abs(bins), dtype=float).mean(axis=1)
    power[np.isinf(power)] = np.nan
    return power


def _open(path: Path, scratch: Path, notes: list[str]) -> Any:
    import sigmf
    from jsonschema import ValidationError

    name = _NAME.fullmatch(path.name)
    try:
        with warnings.catch_warnings(record=True) as remarks:
            warnings.simplefilter("always", UserWarning)
            if name and not name[2]:
                archive = unpack(path, scratch / "recording.sigmf")
                handle = sigmf.fromfile(archive, skip_checksum=True)
            else:
                stem = path.with_name(name[1]) if name else path
                meta = unpack(_beside(f"{stem}.sigmf-meta"), scratch / "recording.sigmf-meta")
                metadata = json.loads(meta.read_text(encoding="utf-8-sig"))
                dataset = metadata["global"].get("core:dataset")
                data = _beside(str(path.with_name(dataset)) if dataset else f"{stem}.sigmf-data")
                data = unpack(data, scratch / (dataset or "recording.sigmf-data"))
                handle = sigmf.SigMFFile(metadata, data if dataset else None, skip_checksum=True)
                if not dataset:  # a recorder that was stopped may leave part of a sample
                    stored, each = (
                        data.stat().st_size,
                        handle.get_sample_size() * handle.num_channels,
                    )
                    handle.set_data_file(
                        data, skip_checksum=True, size_bytes=stored - stored % each
                    )
    except InputError:
        raise
    except ValidationError as error:
        raise InputError(f"{path}: not valid SigMF: {error.message}") from None
    except KeyError as error:
        raise InputError(f"{path}: not valid SigMF: it has no {error}") from None
    except (
        sigmf.error.SigMFError,
        tarfile.TarError,
        ValueError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(f"{path}: not valid SigMF: {error}") from None
    notes += [str(remark.message) for remark in remarks if remark.category is UserWarning]
    return handle


def _beside(name: str) -> Path:
    for path in (Path(name), Path(f"{name}.gz")):
        if path.exists():
            return path
    raise InputError(f"{name} is missing; SigMF needs the metadata and the samples side by side")


def _number(path: Path, fields: dict[str, Any], key: str) -> float:
    value = fields.get(key, 0)
    if not isinstance(value, int | float) or not abs(value) < 1e15:
        raise InputError(f"{path}: {key} is {value!r}, not a number of hertz")
    return float(value)


def _center_hz(path: Path, captures: list[dict[str, Any]]) -> float:
    tuned = [capture for capture in captures if "core:frequency" in capture]
    centers_hz = {_number(path, capture, "core:frequency") for capture in tuned}
    if len(centers_hz) > 1:
        raise InputError(f"{path}: the receiver is retuned between captures; replay one at a time")
    if any(capture.get("core:header_bytes") for capture in captures[1:]):
        raise InputError(f"{path}: headers lie between its samples; save it as plain SigMF")
    return centers_hz.pop() if centers_hz else 0.0
