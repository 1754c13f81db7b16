"""What each of the demo's radars sees and spills with half of the band busy, on a real service."""

import numpy as np

from bench.pages import main, table
from notchcast.config import Config
from notchcast.rig.scenarios import SCENARIOS, emitters
from notchcast.rig.simulation import compare
from notchcast.rig.simulation.comparison import RADARS
from notchcast.tools.launch import running_service

PULSES, SEEDS = 300, (8101, 8102, 8103)
LOUDER_DB = 12  # than the demo's targets, so that noise does not blur their SINR
DEMO = SCENARIOS["demo"]
CASES = {
    "Noise, on a list of 11 hops": {},
    "Noise, on a list of 29": {"emitters": [emitters.Hops(period=29, share=0.5)]},
    "Noise, staying put": {"emitters": [emitters.Barrage(channels=[1, 2, 3, 6, 7, 11, 12, 13])]},
    "Tones, on a list of 11": {"signal": "tones"},
    "OFDM, on a list of 11": {"signal": "ofdm"},
    "Noise, hopping at random": {"emitters": [emitters.Hops(period=PULSES, share=0.5)]},
    "Noise, 11 hops; 12 bits, driven 3 dB into clipping": {
        "converter_bits": 12,
        "amplifier_drive_db": 3,
    },
    "For contrast, 1 of 16 busy": {"emitters": [emitters.Hops(period=11)]},
}


def half_band():
    targets = [each.model_copy(update={"snr_db": each.snr_db + LOUDER_DB}) for each in DEMO.targets]
    rows = []
    with running_service(Config()) as service, service.client() as client:
        for case, changes in CASES.items():
            scenario, runs = DEMO.model_copy(update=changes | {"targets": targets}), []
            for seed in SEEDS:
                client.command("reset")
                run = compare(client, scenario, PULSES, rate_hz=1e3, seed=seed, patient=True)
                runs.append(run.summary())
            sinr_db = {
                name: np.array([run["detection"][name]["target_sinr_db"] for run in runs])
                for name in RADARS
            }
            gains_db = sinr_db["predict"] - sinr_db["excise"]
            spills_db = ([run[name]["spill_db"] for run in runs] for name in ("react", "predict"))
            rows.append(
                [
                    case,
                    *(f"{each.mean():.1f}" for each in sinr_db.values()),
                    f"{gains_db.mean():.1f}, {gains_db.min():.1f}",
                    ", ".join(f"{np.mean(each):.0f}" for each in spills_db),
                ]
            )
    last = "Gain over excision: mean, least", "On the other user: react, predict"
    return table(["SINR, dB", *RADARS.values(), *last], rows)


if __name__ == "__main__":
    main("sharing", half_band)
