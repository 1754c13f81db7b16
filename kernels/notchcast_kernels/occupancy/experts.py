"""The list of experts. The first is the blends' default, and each comes after its prior."""

from collections.abc import Callable
from typing import NamedTuple

from notchcast_kernels.occupancy import (
    clock,
    comb,
    drift,
    elm,
    periods,
    reactive_jammer,
    repeats,
    simple,
    sweep,
    traffic,
)
from notchcast_kernels.occupancy.expert import Expert, inlined

# These can speak of any pulse, and so their `predict` must change nothing learned.
FAR = (simple.CHAIN, periods.EXPERT, repeats.QUICK, repeats.SLOW, sweep.EXPERT)
# These are asked once on each sensed pulse, about the one `lead` ahead.
NEAR = (
    simple.MEAN,
    simple.LATEST,
    elm.EXPERT,
    simple.RUN_LENGTH,
    comb.EXPERT,
    clock.EXPERT,
    drift.EXPERT,
    traffic.EXPERT,
    reactive_jammer.EXPERT,
)
ALL = FAR + NEAR
NAMES = [expert.name for expert in ALL]
States = NamedTuple("States", [(name, tuple) for name in NAMES])  # type: ignore[misc]


def _each(experts: tuple[Expert, ...], method: str, parameters: str, arguments: str) -> Callable:
    """A kernel with one line for each expert: Numba cannot inline a loop over functions."""
    source = f"def _{method}_each(states, scene, {parameters}):"
    for expert in experts:
        row = NAMES.index(expert.name)
        heard = (f"opinions[{NAMES.index(name, 0, row + 1)}]" for name in expert.prior.split())
        rows = {"row": row, "prior": ", ".join(heard)}
        if getattr(expert, method):
            source += (
                f"\n    {expert.name}(states.{expert.name}, scene, {arguments.format(**rows)})"
            )
    scope = {expert.name: getattr(expert, method) for expert in experts} | {"__name__": __name__}
    exec(source, scope)
    return inlined(scope[f"_{method}_each"])


ask_far = _each(FAR, "predict", "ahead, opinions", "ahead, ({prior}), opinions[{row}]")
ask_near = _each(NEAR, "predict", "ahead, opinions", "ahead, ({prior}), opinions[{row}]")
learn = _each(ALL, "learn", "judged", "judged")
prepare = _each(NEAR, "prepare", "now", "now")
