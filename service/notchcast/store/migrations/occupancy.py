"""From each version of the occupancy stage's stored state to the next, starting at version 1."""

from notchcast.config import Config
from notchcast.store.migrations.migration import Fields, Migration
from notchcast_kernels.occupancy.blend import by_expert

_EXPERTS_1 = (  # the far blend has the first five
    *("chain", "cycles", "quick_repeat", "slow_repeat", "sweep", "mean", "latest", "oselm"),
    *("run_length", "comb", "clock", "drift", "reactive_jammer"),
)
_SCRATCH_1 = {
    *("features", "target", "pending", "elm.prediction", "elm.gain", "elm.ridge_gain"),
    *("coasting", "explained", "unused", "p_busy", "near.deviations", "far.deviations"),
    *("history.sensed", "cycles.others", "gains.by_lag", "comb.votes", "clock.onsets"),
    *("motion.scratch", "transitions.explained", "transitions.scratch"),
    *(f"transitions.elm.{name}" for name in ("features", "prediction", "gain", "ridge_gain")),
}
_RENAMED_1 = {  # by how a name starts; the first match counts
    "history.": "scene.history.",
    "chains.": "scene.chains.",
    "cycles.": "scene.cycles.",
    "gains.": "scene.",
    "restarted_at": "scene.restarted_at",
    "follower.sent": "scene.sent",
    "follower.": "experts.reactive_jammer.",
    "hop_periods.": "experts.cycles.hops.",
    "burst_periods.": "experts.cycles.bursts.",
    "quick.": "experts.quick_repeat.",
    "slow.": "experts.slow_repeat.",
    "motion.fast": "experts.sweep.matches",
    "motion.speed": "experts.sweep.speed",
    "motion.slow": "experts.drift.correlation",
    "motion.": "experts.drift.",
    "transitions.": "experts.oselm.",
    "by_run.": "experts.run_length.",
    "comb.lags": "scene.tooth_lags",
    "comb.weights": "scene.tooth_weights",
    "comb.": "experts.comb.",
    "clock.": "experts.clock.",
    "": "",
}


def _name_the_experts(old: Fields, config: Config) -> Fields:
    if config.prediction.model == "react":
        return old
    new = {}
    for name in old.keys() - _SCRATCH_1:
        start = next(filter(name.startswith, _RENAMED_1))
        new[_RENAMED_1[start] + name.removeprefix(start)] = old[name]
    if config.prediction.model == "ensemble":
        new["scene.best_lag"] = old["slow.best"]
        matches = old["motion.fast"][:10]  # no longer lag was ever read
        unshifted = matches.shape[1] // 2
        new["experts.sweep.matches"] = matches[:, unshifted:] + matches[:, unshifted::-1]
        new["experts.oselm.link_sums"] = old["transitions.elm.readout"][:, 8:-1].sum(axis=1)
        new |= by_expert(old, "near.", _EXPERTS_1) | by_expert(old, "far.", _EXPERTS_1[:5])
    return new


MIGRATIONS = [Migration(_name_the_experts)]
