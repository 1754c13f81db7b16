"""The scenarios that have names. Each suits any number of sub-channels."""

from pathlib import Path

from notchcast.errors import InputError
from notchcast.rig.scenarios import emitters, paths, protocols, timed
from notchcast.rig.scenarios.reflectors import Clutter, Reflector
from notchcast.rig.scenarios.scenario import Emitter, Scenario
from notchcast.rig.scenarios.schedule import SCHEDULES, Schedule

_SWEEP = emitters.Sweep()
_ROWS = 20, -12, 27, -22, 10, -28, 16, -17, 24, -9, 13, -25  # of 64, clear of the clutter
_FADING_TARGETS = [  # each further one is half a dB weaker
    Reflector(delay=320 + 220 * n, doppler=row / 64, snr_db=-28 - n / 2)
    for n, row in enumerate(_ROWS)
]


def _in_frequency(*interferers: Emitter) -> Scenario:
    return Scenario(emitters=list(interferers))


def _in_angle(*bearings: paths.BearingPath) -> Scenario:
    return Scenario(emitters=[_SWEEP], bearings=list(bearings))


SCENARIOS: dict[str, Scenario] = {
    "demo": Scenario(
        emitters=[emitters.Hops(period=11, share=0.5)],
        signal="noise",
        inr_db=30,
        clutter=Clutter(),
        targets=_FADING_TARGETS,
    ),
    # The article's four.
    "sweep": _in_frequency(_SWEEP),
    "markov": _in_frequency(emitters.Markov()),
    "barrage": _in_frequency(emitters.Barrage()),
    "stochastic": _in_frequency(emitters.Independent()),
    # Beyond it.
    "hops": _in_frequency(emitters.Hops(period=37)),
    "long-hops": _in_frequency(emitters.Hops(period=500)),
    "fractional": _in_frequency(emitters.Sweep(dwell=2.37)),
    "bursts": _in_frequency(emitters.Bursts(period=23, duration=4)),
    "hopper": _in_frequency(emitters.Hopper()),
    "two": _in_frequency(_SWEEP, emitters.Hops(period=11)),
    "follower": Scenario(emitters=[emitters.FollowerJammer(delay=2)], radar_channels=1),
    "regimes": _in_frequency(emitters.Regimes(emitters=[_SWEEP, emitters.Hops(period=13)])),
    "ofdm": Scenario(emitters=[_SWEEP], signal="ofdm"),
    "unreliable": Scenario(emitters=[_SWEEP], p_flip=0.02, p_lost=0.05),
    # A radar that changes its carrier or its waveform.
    "retuning": Scenario(
        emitters=[
            timed.HopList(dwell_s=1, carriers=1, span=(0.3, 0.35)),
            protocols.Tdd(span=(0.55, 0.65)),
        ],
        retune=0.3,
        schedule=Schedule(dwell_pulses=4),
    ),
    "lengths": Scenario(emitters=[_SWEEP], lengths=[256, 1024, 4096]),
    # In seconds, on clocks that drift.
    "tdd": _in_frequency(protocols.Tdd(drift_ppm=5)),
    "wifi": _in_frequency(protocols.WifiBeacon(drift_ppm=-20)),
    "ble": _in_frequency(protocols.BluetoothLe(drift_ppm=50)),
    "tsch": _in_frequency(protocols.Tsch(drift_ppm=-30)),
    "gsm": _in_frequency(protocols.Gsm(drift_ppm=5)),
    "drone": _in_frequency(protocols.DroneLink(drift_ppm=-50)),
    "fmcw": _in_frequency(timed.Fmcw(drift_ppm=25)),
    "rotating": _in_frequency(timed.RotatingRadar(drift_ppm=10, phase_s=4.5)),
    # The same, with a part that cannot be learned.
    "tdd-traffic": _in_frequency(protocols.Tdd(traffic=0.4, drift_ppm=5)),
    "wifi-delayed": _in_frequency(protocols.WifiBeacon(delay_s=0.006, drift_ppm=-20)),
    "ble-2": _in_frequency(protocols.BluetoothLe(algorithm=2, drift_ppm=50)),
    "gsm-random": _in_frequency(protocols.Gsm(sequence=17, drift_ppm=5)),
    "random-hops": _in_frequency(timed.HopList(dwell_s=0.000625, drift_ppm=20)),
    # Bearings.
    "ship": _in_angle(paths.Ship()),
    "drift": _in_angle(paths.Drift(noise_deg=0.05)),
    "pass": _in_angle(paths.Pass(noise_deg=0.05)),
    "out-and-back": _in_angle(paths.OutAndBack(noise_deg=0.05)),
    "weave": _in_angle(paths.Weave(noise_deg=0.05)),
    "wrap": _in_angle(paths.Drift(from_deg=170, rate_deg=0.05, noise_deg=0.05)),
    "crossing": Scenario(
        emitters=[_SWEEP],
        bearings=[
            paths.Drift(from_deg=20, rate_deg=0.02, noise_deg=0.05, p_miss=0.1),
            paths.Drift(from_deg=50, rate_deg=-0.01, noise_deg=0.05, p_miss=0.1),
        ],
        false_bearings=0.2,
    ),
    "overhead": Scenario(  # for a planar array: one above its beam, and two that cross the zenith
        emitters=[_SWEEP],
        bearings=[
            paths.Drift(from_deg=-5, rate_deg=0.005, elevation_deg=22, noise_deg=0.05),
            paths.Drift(from_deg=40, rate_deg=0, elevation_deg=60, climb_deg=0.03, noise_deg=0.05),
            paths.Drift(from_deg=-70, rate_deg=0, elevation_deg=70, climb_deg=0.02, noise_deg=0.05),
        ],
    ),
}


def find_scenario(name_or_file: str, schedule: str | None = None) -> Scenario:
    """A named `schedule` replaces its own."""
    if schedule is not None:
        if schedule not in SCHEDULES:
            raise InputError(f"no schedule {schedule!r}; give one of {', '.join(SCHEDULES)}")
        return find_scenario(name_or_file).model_copy(update={"schedule": SCHEDULES[schedule]})
    if name_or_file in SCENARIOS:
        return SCENARIOS[name_or_file]
    if Path(name_or_file).is_file():
        if not (scenario := Scenario.load(name_or_file)).model_fields_set:
            raise InputError(f"{name_or_file} is empty; give it an [[emitters]] table")
        return scenario
    raise InputError(
        f"no scenario or file {name_or_file!r}; give a TOML file or one of {', '.join(SCENARIOS)}"
    )
