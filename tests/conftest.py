import gzip
import signal

import numpy as np
import pytest

# Tests stop their children with these. A child inherits an ignored signal, as under nohup, but not
# a handler; so go on ignoring them with one.
for number in signal.SIGINT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def write(tmp_path):
    """Save text, bytes, rows of cells or (to a .npy) an array, gzipped if the name says so."""

    def write(content, name="recording.csv"):
        path = tmp_path / name
        if ".npy" in name and not isinstance(content, bytes):
            with path.open("wb") as file:
                np.save(file, content)
            content = path.read_bytes()
        if not isinstance(content, str | bytes):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        content = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return path

    return write


@pytest.fixture
def hops():
    """(pulses, channels) of 0 and 1: a fixed list of hops."""
    return lambda pulses, channels=5: np.eye(channels, dtype=int)[np.arange(pulses) * 2 % channels]


@pytest.fixture
def in_db():
    """Busy bits as noisy readings, 30 dB over a floor of −95 dB."""

    def in_db(busy, bins_each=1, seed=0):
        level = np.repeat(busy, bins_each, axis=1) * 30.0 - 95
        return np.round(level + np.random.default_rng(seed).normal(0, 0.5, level.shape), 2)

    return in_db
