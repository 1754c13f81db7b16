"""Transmit matrices as SigMF or as a MATLAB file."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.errors import InputError

Write = Callable[[Decision], None]

_MAT_BYTES = 2**31 - 2**20  # the most that MATLAB loads from one variable of a version 5 file
_SIGMF = (".sigmf-meta", ".sigmf-data")


def open_export(path: Path, config: Config) -> AbstractContextManager[Write]:
    if path.suffix not in (".mat", *_SIGMF):
        raise InputError(f"cannot export to {path}: name a .sigmf-meta or a .mat file")
    for written in [path] if path.suffix == ".mat" else map(path.with_suffix, _SIGMF):
        if written.exists():
            raise InputError(f"{written} exists; choose another name, or remove it first")
    return _mat(path, config) if path.suffix == ".mat" else _sigmf(path, config)


@contextmanager
def _sigmf(path: Path, config: Config) -> Iterator[Write]:
    """A channel for each element, and a capture segment and an annotation for each pulse."""
    from sigmf import SigMFFile

    labels: list[str] = []
    with path.with_suffix(".sigmf-data").open("xb") as data:

        def write(decision: Decision) -> None:
            data.write(decision.matrix.T.tobytes())  # SigMF interleaves its channels
            labels.append(f"pulse {decision.pulse}")

        yield write
    length = config.waveform.samples
    starts = range(0, length * len(labels), length)
    metadata = {
        "global": {
            "core:datatype": "cf32_le",
            "core:num_channels": config.array.elements,
            "core:sample_rate": config.band.sample_rate_hz,
            "core:recorder": "notchcast",
        },
        "captures": [
            {"core:sample_start": start, "core:frequency": config.band.center_hz}
            for start in starts
        ],
        "annotations": [
            {"core:sample_start": start, "core:sample_count": length, "core:label": label}
            for start, label in zip(starts, labels, strict=True)
        ],
    }
    SigMFFile(metadata).tofile(path.with_suffix(".sigmf-meta"))


@contextmanager
def _mat(path: Path, config: Config) -> Iterator[Write]:
    from scipy.io import savemat

    most = _MAT_BYTES // config.matrix_bytes
    decisions: list[Decision] = []

    def write(decision: Decision) -> None:
        if len(decisions) == most:
            raise InputError(f"a .mat file holds {most:,} matrices of this size; export to SigMF")
        decisions.append(decision)

    yield write
    matrices = np.empty((*config.matrix_shape, len(decisions)), np.complex64, order="F")
    for index, decision in enumerate(decisions):
        matrices[..., index] = decision.matrix
    variables: dict[str, Any] = {
        "matrix": matrices,
        "pulse": np.array([decision.pulse for decision in decisions], np.uint64),
        "sample_rate_hz": config.band.sample_rate_hz,
        "center_hz": config.band.center_hz,
    }
    for name in "valid", "p_busy", "notched", "depth_db":
        variables[name] = np.array([getattr(decision, name) for decision in decisions])
    savemat(path, variables, oned_as="column")
