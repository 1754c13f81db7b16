"""The worker's designs, through a real service."""

from itertools import count

import numpy as np

from notchcast.rig.capture_replay import CaptureReplay


def test_a_hoppers_pulses_regain_their_energy_and_replay_exactly(bench):
    service = bench.start(storage={"capture_folder": "."})
    client = bench.client(service, ["state", "matrix"])
    starts, energies = count(0, 7), []

    def lap():
        first = next(starts)
        decisions = [bench.teach(client, [pulse]) for pulse in range(first, first + 7)]
        energies.append(min(np.mean(np.abs(each.matrix) ** 2) for each in decisions))
        return all(each.notched.any() for each in decisions) and energies[-1] > 0.8

    path = bench.folder / client.command("record", pulses=100_000)["name"]
    bench.eventually(lap)
    later = bench.teach(client, [next(starts)])
    assert min(energies) < 0.75 < 0.8 < later.energy_kept
    service.stop()
    replay = CaptureReplay(path)
    assert (len(list(replay)), replay.differences) == (7 * len(energies) + 1, 0)
