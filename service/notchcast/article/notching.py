"""What the predictions are worth: the depth of a null, and the matched filter's SIR."""

import numpy as np

from notchcast.article.forecasters import CHANNELS, DEFAULT, config_of, new_forecaster
from notchcast.engine.engine import Engine
from notchcast.engine.geometry import steering
from notchcast.engine.transmit import Transmission, Transmitter
from notchcast.rig.scenarios import SCENARIOS
from notchcast.rig.scenarios.paths import Ship
from notchcast.rig.signals import NOISE_POWER, Receiver, draw_carriers
from notchcast.rig.simulation.matrix_scorer import Figures, MatrixScorer, decibels
from notchcast_kernels.arrays import C64, F64
from notchcast_protocol import Observation

SENSED_DEG, TRUE_DEG = -4.2, -4.3
_PULSES = 200


def predicted_bearing_deg(model: str, seed: int) -> float:
    """The ship's path, mirrored and turned to step from about SENSED_DEG to TRUE_DEG."""
    path_deg = -Ship().true_deg(_PULSES)
    last = int(np.abs(np.diff(path_deg) - (TRUE_DEG - SENSED_DEG)).argmin())
    forecaster = new_forecaster(model, True, seed)
    for bearing_deg in TRUE_DEG + path_deg[: last + 1, None] - path_deg[last + 1]:
        forecaster.observe(bearing_deg)
    return float(forecaster.forecast(1)[0, 0])


def beam_db(null_deg: float, angles_deg: F64) -> F64:
    """The article's null, over the peak of the unnotched beam."""
    array = config_of(DEFAULT).array
    power = np.linalg.norm(steering(array, angles_deg) @ _matrix([null_deg]), axis=-1) ** 2
    peak = np.linalg.norm(steering(array, array.look_deg) @ _matrix([])) ** 2
    return decibels(power / peak)


def sweep_figures(model: str | None, notch: str, centred: bool) -> Figures:
    """On the triangular sweep, from simulated samples. With no `model`, nothing is notched.

    The interferer is one tone at its sub-channel's centre if `centred`, else eight across it.
    """
    config, scenario = config_of(model or DEFAULT, notch=notch), SCENARIOS["sweep"]
    random, episode = np.random.default_rng(0), scenario.draw(_PULSES, CHANNELS)
    carriers = np.zeros(1) if centred else draw_carriers(scenario, random)
    receiver = Receiver(scenario, carriers, config.band, random)
    engine, matrix = Engine(config), _matrix([])
    scorer = MatrixScorer(config, episode, carriers, [matrix], random)
    for pulse, busy in enumerate(episode.busy):
        scorer.add(pulse, matrix)
        seen = Observation(pulse, spectrum=receiver.spectrum(busy), noise_power=NOISE_POWER)
        if model and (decision := engine.step(seen)):
            matrix = _unscaled(decision.transmission)
    return scorer.figures(slice(_PULSES // 2, None))


def _matrix(nulls_deg: list[float]) -> C64:
    tracks = np.array([(0, null_deg, 0, 1) for null_deg in nulls_deg], float).reshape(-1, 4)
    return _unscaled(Transmitter(config_of(DEFAULT)).decide(np.zeros(CHANNELS), tracks, None))


def _unscaled(sent: Transmission) -> C64:
    """The article has no full scale, so no pulse pays for fitting it."""
    return sent.matrix() / np.float32(sent.scale)
