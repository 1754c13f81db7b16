import numpy as np
import pytest

from notchcast import InputError
from notchcast.receiver import detect
from notchcast.rig.echoes import noise


def test_the_false_alarm_rate_holds_on_a_floor_that_varies():
    floor = np.geomspace(1, 100, 64)[:, None] * np.geomspace(1, 2, 8000)
    cells = noise((64, 8000), np.random.default_rng(1)) * floor
    assert len(detect(cells, 1e-3)) == pytest.approx(cells.size * 1e-3, rel=0.45)


@pytest.mark.parametrize("delays", [40, 3000])
def test_a_strong_target_does_not_hide_a_weak_one(delays):
    cells = noise((64, delays), np.random.default_rng(2))
    cells[48, [0, 1, 20]] = 1000, 500, 10
    strong, weak = detect(cells)
    assert (strong[:3], weak[:3]) == ((48, 0, -0.25), (48, 20, -0.25))
    assert weak.snr_db == pytest.approx(20, abs=1.5)


def test_nothing_is_found_in_nothing():
    assert detect(np.zeros((4, 50), complex)) == detect(np.ones((4, 1), complex)) == []


def test_bad_input_is_named():
    with pytest.raises(InputError, match="not its power"):
        detect(np.ones((4, 50)))
    with pytest.raises(InputError, match="between 0 and 1"):
        detect(np.ones((4, 50), complex), 3)


def test_padded_delays_do_not_lower_the_threshold_beside_them():
    cells = np.pad(noise((640, 100), np.random.default_rng(5)), ((0, 0), (200, 200)))
    assert not detect(cells)
