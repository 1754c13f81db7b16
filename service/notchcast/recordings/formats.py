"""Picks a file's reader by its content. Only files of samples go by their names."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from notchcast.config.sensing import Sensing
from notchcast.errors import InputError
from notchcast.recordings import ath9k, bearings, iq, npy, sigmf_files, sweeps, waterfall
from notchcast.recordings.reading import Hints, Reading
from notchcast.recordings.recording import Recording
from notchcast.recordings.samples import is_raw, open_raw
from notchcast.recordings.sigmf_meta import open_sigmf
from notchcast.tables import open_table


@contextmanager
def open_recording(
    path: Path | None,
    hints: Hints | None = None,
    bearing_log: Path | None = None,
    sensing: Sensing | None = None,
) -> Iterator[Recording]:
    """A spectrum, a bearing log, or a spectrum with `bearing_log` beside it."""
    hints = hints or Hints()
    with ExitStack() as files:
        readings = [_read(path, hints, files)] if path else []
        if bearing_log:
            readings.append(bearings.read(files.enter_context(open_table(bearing_log))))
        if len(readings) == 2 and readings[0].has_bearings:
            raise InputError(f"{path} has bearings of its own; leave out --bearings")
        yield Recording(hints, sensing or Sensing(), *readings)


def _read(path: Path, hints: Hints, files: ExitStack) -> Reading:
    if sigmf_files.recognises(path):
        return iq.read(path, open_sigmf(path, hints, files), hints)
    if is_raw(path, hints):
        return iq.read(path, open_raw(path, hints, files), hints)
    if npy.recognises(path):
        return npy.read(path, hints, files)
    table = files.enter_context(open_table(path))
    if sweeps.recognises(table):
        return sweeps.read(table, hints)
    if ath9k.recognises(table, hints):
        return ath9k.read(table)
    if bearings.is_kraken(table):
        return bearings.read(table)
    return waterfall.read(table, hints)
