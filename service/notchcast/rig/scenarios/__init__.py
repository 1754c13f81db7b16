"""Seeded interference scenarios: which sub-channels are busy, and where the emitters are.

>>> episode = SCENARIOS["sweep"].draw(pulses=6, channels=5, seed=0)
>>> episode.busy.argmax(axis=1).tolist()
[0, 1, 2, 3, 4, 3]
"""

from notchcast.rig.scenarios.catalogue import SCENARIOS, find_scenario
from notchcast.rig.scenarios.scenario import Episode, Scenario
from notchcast.rig.scenarios.schedule import SCHEDULES

__all__ = ["SCENARIOS", "SCHEDULES", "Episode", "Scenario", "find_scenario"]
