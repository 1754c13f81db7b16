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

    captures: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    with path.with_suffix(".sigmf-data").open("xb") as data:

        def write(decision: Decision) -> None:
            elements, length = decision.shape
            start = {"core:sample_start": data.tell() // (8 * elements)}
            data.write(decision.matrix.T.tobytes())  # SigMF interleaves its channels
            captures.append(start | {"core:frequency": decision.center_hz})
            label = f"pulse {decision.pulse}"
            annotations.append(start | {"core:sample_count": length, "core:label": label})

        yield write
    metadata = {
        "global": {
            "core:datatype": "cf32_le",
            "core:num_channels": config.array.elements,
            "core:sample_rate": config.band.sample_rate_hz,
            "core:recorder": "notchcast",
        },
        "captures": captures,
        "annotations": annotations,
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
    matrices = np.zeros((*max(config.matrix_shapes), len(decisions)), np.complex64, order="F")
    for index, decision in enumerate(decisions):
        matrices[:, : decision.shape[1], index] = decision.matrix
    carriers_hz = np.array([decision.center_hz for decision in decisions])
    variables: dict[str, Any] = {
        "matrix": matrices,
        "pulse": np.array([decision.pulse for decision in decisions], np.uint64),
        "samples": np.array([decision.shape[1] for decision in decisions]),
        "sample_rate_hz": config.band.sample_rate_hz,
        "center_hz": carriers_hz if config.band.tuning_range_hz else config.band.center_hz,
    }
    for name in "valid", "p_busy", "notched", "depth_db", "waveform_index":
        variables[name] = np.array([getattr(decision, name) for decision in decisions])
    savemat(path, variables, oned_as="column")
