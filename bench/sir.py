"""Matched-filter SIR on the triangular sweep: M = 5, SNR 10 dB, INR 50 dB, through a real service.

python bench/sir.py
"""

import numpy as np

from notchcast.config import Config
from notchcast.rig.scenarios import SCENARIOS
from notchcast.rig.simulation import compare
from notchcast.rig.simulation.comparison import POLICIES
from notchcast.tools.launch import running_service

PULSES = 400
SEEDS = (101, 102, 103)
INTERFERERS = {"Tones": "sweep", "OFDM": "ofdm"}
RATIOS = {"SIR": "sir_db", "with noise": "sinr_db"}


def main() -> None:
    print(f"| Interferer | Ratio, dB | {' | '.join(POLICIES.values())} | Gain | Least gain |")
    print("|---|---" + "|--:" * (len(POLICIES) + 2) + "|")
    with (
        running_service(Config.parse({"band": {"channels": 5}})) as service,
        service.client() as client,
    ):
        for interferer, name in INTERFERERS.items():
            runs = []
            for seed in SEEDS:
                client.command("reset")
                run = compare(client, SCENARIOS[name], PULSES, rate_hz=1e4, seed=seed, patient=True)
                runs.append(run.summary())
            for label, key in RATIOS.items():
                ratios_db = np.array([[run[policy][key] for policy in POLICIES] for run in runs])
                gains_db = ratios_db[:, 2] - ratios_db[:, 1]
                cells = [*ratios_db.mean(axis=0), gains_db.mean(), gains_db.min()]
                print(f"| {interferer} | {label} | {' | '.join(f'{c:.1f}' for c in cells)} |")


if __name__ == "__main__":
    main()
