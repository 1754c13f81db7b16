"""The list of experts, and what is stored of it."""

import numpy as np
import pytest

from notchcast.engine.snapshot import split_records
from notchcast_kernels.occupancy import blend, experts, network, traffic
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
