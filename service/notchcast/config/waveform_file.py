"""Reads a user's waveform: .npy, or SigMF with one channel per element."""

from pathlib import Path

import numpy as np

from notchcast.errors import InputError

MAX_SAMPLES = 1 << 16
_MAX_VALUES = 1 << 22
_SIGMF_SUFFIXES = (".sigmf-meta", ".sigmf-data", ".sigmf")


def load_waveform(path: Path | str, sample_rate_hz: float | None = None) -> np.ndarray:
    """Complex64 samples, (N,) or (Q, N). A file that states another sample rate is refused."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".npy":
            return as_waveform(np.lib.format.open_memmap(path, mode="r"))
        if path.suffix.lower() in _SIGMF_SUFFIXES:
            return as_waveform(_read_sigmf(path, sample_rate_hz))
        raise InputError("a waveform file ends in .npy, " + ", ".join(_SIGMF_SUFFIXES))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # a damaged file fails in either library in many ways
        raise InputError(f"{path}: cannot read a waveform from it ({error})") from None


def as_waveform(samples: np.ndarray) -> np.ndarray:
    """A checked complex64 copy. A single row or column becomes a vector."""
    samples = np.squeeze(samples)
    if samples.dtype.kind not in "iufc":
        raise InputError(f"the samples must be numbers, not {samples.dtype}")
    if samples.ndim not in (1, 2) or samples.size == 0:
        raise InputError(f"the samples must be a vector or a Q × N matrix, not {samples.shape}")
    if samples.ndim == 2 and samples.shape[1] == 2 and samples.dtype.kind != "c":
        raise InputError("two real columns look like I and Q; save them as I + 1j * Q")
    _check_size(*np.atleast_2d(samples).shape)
    peak = np.abs(samples.astype(np.complex128)).max()
    if not 1e-6 <= peak <= 1e9:  # false for NaN too
        raise InputError(f"the largest sample is {peak:g}; make them finite, with a peak near 1")
    return np.array(samples, np.complex64, order="C")


def _check_size(rows: int, samples: int) -> None:
    if samples > MAX_SAMPLES or rows * samples > _MAX_VALUES:
        raise InputError(
            f"{rows} × {samples} samples is too long for one pulse; "
            f"the limits are {MAX_SAMPLES} a row and {_MAX_VALUES} in all"
        )


def _read_sigmf(path: Path, sample_rate_hz: float | None) -> np.ndarray:
    import sigmf

    path.stat()  # names a missing file plainly
    recording = sigmf.fromfile(str(path), skip_checksum=True)
    _check_size(recording.get_global_field("core:num_channels", 1), recording.sample_count)
    stated_hz = float(recording.get_global_field("core:sample_rate", 0))
    if stated_hz and sample_rate_hz and not np.isclose(stated_hz, sample_rate_hz, rtol=1e-6):
        raise InputError(
            f"it is sampled at {stated_hz:g} Hz and band.sample_rate_hz is {sample_rate_hz:g}; "
            "resample it or change the setting"
        )
    if recording.get_global_field("core:sha512"):
        recording.calculate_hash()  # raises if the data does not match
    return recording.read_samples().T
