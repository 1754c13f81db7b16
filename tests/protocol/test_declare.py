"""An observation behaves as a named tuple does."""

from notchcast_protocol import Observation


def test_an_observation_can_be_subclassed():
    class Mine(Observation):
        pass

    changed = Mine(1, look_deg=5)._replace(pulse=2)
    assert (type(changed), changed.pulse, changed.look_deg) == (Mine, 2, 5)


def test_an_observation_matches_by_position_and_has_the_hook_of_copy_replace():
    match Observation(1, run=7).__replace__(pulse=2):
        case Observation(pulse, run):
            assert (pulse, run) == (2, 7)
