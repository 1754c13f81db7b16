"""What a predictor is told: the caller's arrays, and the decision that was really made."""

import numpy as np
import pytest

from notchcast import Config, Engine, Observation
from notchcast.engine.occupancy import MODELS

FORMS = {
    "strided": lambda rows: np.asfortranarray(rows),
    "int64": lambda rows: rows.astype(np.int64),
    "float": lambda rows: rows.astype(float),
    "list": lambda rows: rows.tolist(),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array_reads_alike(driver, model, form):
    rows = np.random.default_rng(0).integers(-1, 2, (30, 8), np.int8)
    plain, other, given = driver(8, model=model), driver(8, model=model), FORMS[form](rows)
    for n in range(1, 30):
        expected = plain.step(rows[n], transmitted=rows[n - 1])
        np.testing.assert_array_equal(other.step(given[n], transmitted=given[n - 1]), expected)


@pytest.mark.parametrize("busy", [[0] * 7, [0] * 9, [2] * 8, [0.5] * 8])
def test_a_wrong_mask_is_refused(driver, busy):
    with pytest.raises(ValueError, match="busy"):
        driver(8).step(busy)


def believed_sent(engine, pulses_back):
    arrays = engine.snapshot().arrays
    sent, now = arrays["occupancy.scene.sent"], arrays["occupancy.scene.history.now"][0]
    return sent[(now + 1 - pulses_back) % len(sent)]


@pytest.mark.parametrize("hold_pulses", [None, 40])
def test_the_radar_is_taken_to_send_what_was_decided(hold_pulses):
    engine = Engine(Config.parse({"notch": {"protected_bands_hz": [[10.007e9, 10.012e9]]}}))
    for pulse in range(30):
        hold = hold_pulses if pulse == 5 else None
        decision = engine.step(
            Observation(pulse, busy=np.arange(16) == pulse % 7, hold_pulses=hold)
        )
        np.testing.assert_array_equal(believed_sent(engine, 0), 1 - decision.notched)


def test_a_hold_is_sent_on_pulses_that_were_not_observed():
    engine, busy = Engine(), np.arange(16) == 3
    held = engine.step(Observation(0, busy=busy, hold_pulses=4))
    engine.step(Observation(6, busy=busy))
    believed = [believed_sent(engine, back).tolist() for back in range(6, 0, -1)]
    assert believed == [(1 - held.notched).tolist()] * 4 + [[0] * 16] * 2
