"""What SigMF metadata says about its samples."""

from contextlib import ExitStack
from pathlib import Path

from notchcast.errors import InputError
from notchcast.recordings.reading import Hints
from notchcast.recordings.samples import Datatype, Run, Samples
from notchcast.recordings.sigmf_files import Metadata, locate


def open_sigmf(path: Path, hints: Hints, files: ExitStack) -> Samples:
    try:
        metadata, file = locate(path, hints.recording, files)
        fields, captures = metadata["global"], metadata.get("captures") or [{}]
        datatype = Datatype.parse(hints.datatype or fields["core:datatype"])
        antennas = _count(fields, "core:num_channels", 1) or 1
        header, *between = (_count(capture, "core:header_bytes") for capture in captures)
        stored = file.stat().st_size - header - _count(fields, "core:trailing_bytes")
        # A recorder that was stopped may leave part of a sample.
        runs = _runs(fields, captures, max(stored, 0) // (datatype.size_bytes * antennas))
        rate_hz = hints.sample_rate_hz or max(_hertz(fields, "core:sample_rate"), 0)
        centers_hz = {_hertz(c, "core:frequency") for c in captures if "core:frequency" in c}
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: not valid SigMF: it has no {error}") from None
    except (ValueError, TypeError, AttributeError, EOFError) as error:
        raise InputError(f"{path}: not valid SigMF: {error}") from None
    if len(centers_hz) > 1:
        raise InputError(f"{path}: the receiver is retuned between captures; replay one at a time")
    if any(between):
        raise InputError(f"{path}: headers lie between its samples; save it as plain SigMF")
    center_hz = max(centers_hz, default=0.0) if hints.center_hz is None else hints.center_hz
    return Samples("SigMF samples", file, datatype, runs, rate_hz, center_hz, antennas, header)


def _runs(fields: Metadata, captures: list[Metadata], total: int) -> list[Run]:
    """A capture starts a new run if its `core:global_index` shows that samples were lost."""
    stated = [_count(capture, "core:sample_start") for capture in captures]
    if stated != sorted(stated):
        raise ValueError("its captures are not in the order of core:sample_start")
    # One file of a split recording may count its samples from the start of the first.
    offset = _count(fields, "core:offset")
    offset *= offset <= stated[0]
    breaks: list[tuple[int, int]] = []  # a sample of the file, and how many were lost before it
    for capture, start in zip(captures, stated, strict=True):
        before = breaks[-1][1] if breaks else 0
        lost = _count(capture, "core:global_index", start + before) - start
        if not breaks or lost != before:
            breaks.append((min(start - offset, total) if breaks else 0, lost))
    stops = [start for start, _ in breaks[1:]] + [total]
    return [
        Run(start, stop - start, start + lost - breaks[0][1])
        for (start, lost), stop in zip(breaks, stops, strict=True)
    ]


def _count(fields: Metadata, key: str, default: int = 0) -> int:
    if (value := fields.get(key)) is None:
        return default
    if not isinstance(value, int | float) or not 0 <= value < 2**64 or value % 1:
        raise ValueError(f"{key} is {value!r}, not a count")
    return int(value)


def _hertz(fields: Metadata, key: str) -> float:
    value = fields.get(key, 0)
    if not isinstance(value, int | float) or not abs(value) < 1e15:
        raise ValueError(f"{key} is {value!r}, not a number of hertz")
    return float(value)
