"""The list of experts, and what is stored of it."""

import numpy as np
import pytest

from notchcast.engine.snapshot import split_records
from notchcast_kernels.occupancy import blend, elm, experts, network, series, traffic
from notchcast_kernels.state import learned_arrays


def test_stored_weights_follow_their_experts_into_another_order():
    stored, reordered = blend.new_blend(3, 4, 2), blend.new_blend(3, 4, 2)
    for array in stored.opinions, stored.gram, stored.weights, stored.shares, stored.losses:
        array[...] = np.arange(array.size).reshape(array.shape)
    old = split_records(blend.by_expert(learned_arrays(stored), "", ["a", "b", "c"]))
    new = split_records(blend.by_expert(learned_arrays(reordered), "", ["a", "c", "b"]))
    for name, field in old.items():
        new[name][...] = field
    order = [0, 2, 1]
    np.testing.assert_array_equal(reordered.opinions, stored.opinions[:, [*order, 3, 4]])
    np.testing.assert_array_equal(reordered.gram, stored.gram[order][:, order])
    np.testing.assert_array_equal(reordered.weights, stored.weights[order])
    np.testing.assert_array_equal(reordered.shares, stored.shares[[*order, 3]])
    np.testing.assert_array_equal(reordered.losses, stored.losses[:, [*order, 3]])


def test_the_traffic_expert_fills_the_inputs_of_its_network():
    assert traffic.OPINIONS + len(traffic.HEARD.split()[1:]) == network.INPUTS


def test_an_expert_cannot_come_before_its_prior():
    early = experts.FAR[1]._replace(prior=experts.NAMES[-1])
    with pytest.raises(ValueError, match=early.prior):
        experts._each((early,), "predict", "", "")


def test_the_series_match_their_functions():
    x = np.linspace(-600, 600, 1001)
    np.testing.assert_allclose(series.exp.py_func(x), np.exp(x), 1e-10)
    chances = np.geomspace(1e-3, 0.999, 100)
    np.testing.assert_allclose(list(map(series.log.py_func, chances)), np.log(chances), 1e-9)


@pytest.mark.parametrize("lead", [1, 3])
def test_preparing_in_vain_changes_no_prediction(driver, draw, lead):
    """A lost pulse is prepared for, and never comes."""
    episode = draw([{"kind": "markov"}, {"kind": "sweep"}], 600, 20, p_lost=0.2)
    eager, late = driver(20, lead=lead), driver(20, lead=lead)
    learn = late.predictor.learn

    def learn_and_forget_what_was_prepared():
        learn()
        for name in "prepared", "experts.comb.levels", "experts.drift.earlier":
            late.predictor.arrays[name][:] = 0

    late.predictor.learn = learn_and_forget_what_was_prepared
    sensed = episode.sensed()
    np.testing.assert_array_equal(eager.run(sensed, episode.lost), late.run(sensed, episode.lost))


def test_a_wide_bands_oselm_answers_as_its_whole_readout_would(driver, draw):
    """It reads only the columns of the busy sub-channels."""
    wide = driver(256)
    sensed = draw([{"kind": "hopper"}], 400, 256).sensed()
    wide.run(sensed[:-1])
    wide.predictor.observe(1, sensed[-1], wide.unknown)
    arrays = split_records(wide.predictor.arrays)
    now, opinions = arrays["scene.history.now"][0], arrays["near.opinions.oselm"]
    whole = arrays["experts.oselm.elm.readout"] @ arrays["experts.oselm.features"][now % 2]
    assert whole.max() > 10 * elm.OFFSET
    expected = np.clip(whole - elm.OFFSET, 0, 1)
    np.testing.assert_allclose(opinions[(now + 1) % 2].ravel(), expected, atol=1e-12)


def test_a_table_favours_neither_end_of_a_wide_band(driver):
    """One pulse has more samples than the jammer's table remembers."""
    lower = (np.arange(256) < 128).astype(np.int8)
    rates = []
    for busy in lower, lower[::-1]:
        wide = driver(256)
        wide.run(np.array([0 * busy, busy] * 10))
        rates.append(wide.predictor.arrays["experts.reactive_jammer.table.rates"])
    assert rates[0].max() > 0.1
    np.testing.assert_allclose(*rates, atol=1e-9)
