"""The whole analysis: an embedding, the largest Lyapunov exponent and a verdict."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from notchcast.trajectory.chaos.cc import CcCurves, cc_method
from notchcast.trajectory.chaos.embedding import Embedding, choose_embedding
from notchcast.trajectory.chaos.series import correlation_time, mean_period, standardise
from notchcast.trajectory.chaos.small_data import MIN_RISE, Divergence, small_data_exponent
from notchcast.trajectory.chaos.surrogates import Predictability, predictability
from notchcast.trajectory.chaos.tangent import Tangent, tangent_exponent
from notchcast_kernels.arrays import F64

MAX_SAMPLES = 20_000  # analysed, after thinning
_SAMPLES_KEPT = 4000  # thinning leaves at least these,
_SAMPLES_PER_CORRELATION_TIME = 15  # and at least these


class Evidence(NamedTuple):
    """One condition of the verdict."""

    claim: str
    measure: str
    value: float
    low: float | None = None
    high: float | None = None

    @property
    def holds(self) -> bool:
        above = self.low is None or self.value >= self.low
        return above and (self.high is None or self.value <= self.high)


@dataclass(frozen=True)
class Analysis:
    """The fields count in analysed samples; the properties count in the input's samples."""

    series: F64  # as analysed: standardised, every `stride`-th sample
    stride: int
    cc: CcCurves
    embedding: Embedding
    divergence: Divergence
    tangent: Tangent
    predictability: Predictability

    @property
    def delay(self) -> int:
        return self.embedding.delay * self.stride

    @property
    def dimension(self) -> int:
        return self.embedding.dimension

    @property
    def method(self) -> str:
        """Tangent, which scatters less, if its model fits very well, or well and the two agree."""
        misfit = self.tangent.error_ratio
        trusted = misfit < 0.3 or (misfit < 1 and 0.5 <= self._agreement <= 2.5)
        return "tangent" if trusted and self.chaotic else "small-data"

    @property
    def lyapunov(self) -> float:
        """The largest exponent, per sample."""
        estimate = self.tangent if self.method == "tangent" else self.divergence
        return estimate.exponent / self.stride

    @property
    def evidence(self) -> list[Evidence]:
        ratio, divergence = self.predictability.ratio, self.divergence
        return [
            Evidence("long enough", "mean periods covered", self.periods, low=5.0),
            Evidence("nonlinear", "prediction error over the best surrogate's", ratio, high=0.65),
            Evidence("neighbours part", "lasting rise of ln distance", divergence.rise, MIN_RISE),
            Evidence("exponentially", "slowing of that rise", divergence.slowing, high=5.0),
            Evidence("unstable", "tangent over small-data exponent", self._agreement, low=0.25),
        ]

    @property
    def chaotic(self) -> bool:
        return all(each.holds for each in self.evidence)

    @property
    def _agreement(self) -> float:
        slope = self.divergence.exponent
        parts = self.divergence.rise >= MIN_RISE and slope > 0
        return self.tangent.exponent / slope if parts else 0.0

    @property
    def periods(self) -> float:
        """How many mean periods the analysed samples cover."""
        return self.series.size / mean_period(self.series)

    def summary(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        stride = self.stride
        return {
            "delay": self.delay,
            "dimension": self.dimension,
            "lyapunov": self.lyapunov,
            "chaotic": self.chaotic,
            "method": self.method,
            "small_data": {
                "lyapunov": self.divergence.exponent / stride,
                "window": [step * stride for step in self.divergence.window],
            },
            "tangent": {
                "lyapunov": self.tangent.exponent / stride,
                "error_ratio": self.tangent.error_ratio,
            },
            "cc": {
                "delay": self.cc.delay * stride,
                "window": self.cc.window * stride,
                "dimension": self.cc.dimension,
            },
            "evidence": [each._asdict() | {"holds": each.holds} for each in self.evidence],
            "samples": self.series.size,
            "stride": stride,
        }


def analyse(series: ArrayLike) -> Analysis:
    """Analyse an evenly sampled series. The same series always gives the same result."""
    x, stride = _thinned(standardise(series))
    cc = cc_method(x)
    embedding = choose_embedding(x, cc.delay)
    return Analysis(
        series=x,
        stride=stride,
        cc=cc,
        embedding=embedding,
        divergence=small_data_exponent(x, embedding),
        tangent=tangent_exponent(x, embedding),
        predictability=predictability(x, embedding),
    )


def _thinned(x: F64) -> tuple[F64, int]:
    """Oversampling adds time but no information, so skip samples before cutting any off."""
    oversampling = correlation_time(x) // _SAMPLES_PER_CORRELATION_TIME
    stride = max(1, min(oversampling, x.size // _SAMPLES_KEPT))
    return standardise(x[::stride][:MAX_SAMPLES]), stride
