"""The service's status as Prometheus metrics. This runs in the worker."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

_QUALITY = {
    "scored": "Sensed sub-channels that had been predicted.",
    "squared_error": "Squared error of p_busy; over scored, the Brier score.",
    "collisions": "Busy sub-channels that were not notched.",
    "wasted": "Idle sub-channels that were notched.",
}


class Exporter(Collector):
    def __init__(self, host: str, port: int) -> None:
        self.status: dict[str, Any] | None = None
        registry = CollectorRegistry()
        registry.register(self)
        start_http_server(port, host, registry)

    def collect(self) -> Iterator[Metric]:
        if (status := self.status) is None:
            return
        yield _counter("pulses", "What became of each pulse.", "outcome", status["pulses"])
        yield _counter("refused", "Refused observations.", "reason", status["refused"])
        yield _counter("overflows", "Subscribers' queues filling.", "topic", status["overflows"])
        yield CounterMetricFamily("notchcast_restarts", "New pulse counts.", status["restarts"])
        yield CounterMetricFamily(
            "notchcast_missed_deadlines", "Decisions past the deadline.", status["missed_deadlines"]
        )
        yield _latency(status["latency_histogram"])
        for measure, meaning in _QUALITY.items():
            totals = {method: scores[measure] for method, scores in status["quality"].items()}
            yield _counter(f"prediction_{measure}", meaning, "method", totals)


def _counter(name: str, meaning: str, label: str, counts: dict[str, float]) -> Metric:
    family = CounterMetricFamily(f"notchcast_{name}", meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family


def _latency(histogram: dict[str, Any]) -> Metric:
    bounds = [str(bound_us / 1e6) for bound_us in histogram["bounds_us"]] + ["+Inf"]
    return HistogramMetricFamily(
        "notchcast_latency_seconds",
        "From reading an observation to publishing its decision.",
        buckets=list(zip(bounds, accumulate(histogram["counts"]), strict=True)),
        sum_value=histogram["sum_us"] / 1e6,
    )
