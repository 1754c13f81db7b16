"""Compiling every kernel before a pulse needs it."""

from collections.abc import Callable
from time import monotonic

from numba.core import event

from notchcast.config import Config
from notchcast.engine.engine import Engine
from notchcast.engine.warmup import warmup_observations
from notchcast.server.compiling import compile_stages
from notchcast.server.statistics import PulseStatistics
from notchcast_protocol import decode_observation, encode_observation

_PROGRESS_INTERVAL_S = 3.0  # often enough that a first start does not look hung


def warm_engine(config: Config, report: Callable[[int], object]) -> Engine:
    """Untrained. While kernels compile, `report` hears now and then how many are done."""
    try:
        with event.install_listener("numba:compile", _StopIfCold()):
            return _exercised_engine(config)
    except _Cold as cold:
        can_share = cold.args[0] is not None
    with event.install_listener("numba:compile", _Progress(report)):
        if can_share:
            compile_stages(config)
        return _exercised_engine(config)


def _exercised_engine(config: Config) -> Engine:
    engine, statistics = Engine(config), PulseStatistics(config)
    for observation in warmup_observations(config.band.channels):
        # Through the decoder: its arrays are of the types that real pulses will bring.
        decision = engine.step(decode_observation(encode_observation(observation)))
        assert decision is not None
        decision.transmission.matrix()
        decision.transmission.matrix_int16()
        statistics.taken(decision)
        engine.request()
    engine.reset()
    return engine


class _Cold(BaseException):
    """A kernel is not in the cache. The argument is the cache's folder, if there is one."""


class _StopIfCold(event.Listener):
    def on_start(self, compiling: event.Event) -> None:
        raise _Cold(compiling.data["dispatcher"].stats.cache_path)

    def on_end(self, _: event.Event) -> None:
        pass


class _Progress(event.Listener):
    def __init__(self, report: Callable[[int], object]) -> None:
        self._report, self._kernels, self._due_s = report, 0, 0.0

    def on_start(self, _: event.Event) -> None:
        if monotonic() >= self._due_s:
            self._due_s = monotonic() + _PROGRESS_INTERVAL_S
            self._report(self._kernels)

    def on_end(self, _: event.Event) -> None:
        self._kernels += 1
