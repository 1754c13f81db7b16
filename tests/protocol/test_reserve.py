"""Which standby decisions a client may use, when messages are read late or lost."""

import pytest

from notchcast_protocol import Observation
from notchcast_protocol.standby import Reserve


def fresh(observed, setup="old", ahead=0):
    pulse = observed + 1 + ahead
    keys = {"pulse": pulse, "observed_pulse": observed, "covers": [pulse, pulse]}
    return keys | {"setup": setup, "flags": [], "valid": True}


def standby(observed, ahead, setup="old"):
    return fresh(observed, setup, ahead) | {"made_for": [None, 0, None, None]}


def send(reserve, pulse, now_s=0.0, hangups=0, **fields):
    reserve.choices.note(Observation(pulse, **fields))
    reserve.sent(pulse, now_s, hangups)


@pytest.mark.parametrize("read_before", [0, 1, 2])
def test_decisions_unread_at_a_waveform_command_do_not_bring_the_old_one_back(read_before):
    reserve = Reserve(1)
    for pulse in range(2):
        send(reserve, pulse)
    for pulse in range(3):
        if pulse == read_before:
            reserve.waveform_changes("new", None)
        if pulse < 2:
            reserve.replace(fresh(pulse))
            reserve.add("state", standby(pulse, 4), [])
    assert reserve.get(5) is reserve.get(6) is None

    send(reserve, 2)
    reserve.replace(fresh(2))  # someone else has put the old one back
    reserve.add("state", standby(2, 4), [])
    assert reserve.get(7).pulse == 7


@pytest.mark.parametrize(
    ("changes", "usable"),
    [
        ([("a", None), ("b", None)], {3: "b", 6: "b"}),
        ([("a", None), ("b", 5)], {3: "a", 6: "b"}),
        ([("a", 5), ("b", None)], {3: "b", 6: "b"}),
        ([("a", 5)], {6: "a"}),
    ],
)
def test_after_several_commands_each_pulse_takes_only_its_own_waveform(changes, usable):
    reserve = Reserve(1)
    send(reserve, 0)
    reserve.replace(fresh(0))
    for change in changes:
        reserve.waveform_changes(*change)
    for setup in "old", "a", "b":
        for pulse, right in usable.items():
            reserve.add("state", standby(0, pulse - 1, setup), [])
            assert (reserve.get(pulse) is not None) == (setup == right)


def test_a_send_that_outruns_the_news_of_a_death_keeps_them():
    reserve = Reserve(1)
    send(reserve, 0)
    reserve.replace(fresh(0))
    reserve.add("state", standby(0, 4), [])
    send(reserve, 1, now_s=0.001, hangups=1)
    assert reserve.get(5).pulse == 5


def test_topics_of_two_setups_are_never_joined():
    reserve = Reserve(2)
    send(reserve, 0)
    reserve.replace(fresh(0))
    reserve.add("matrix", standby(0, 1), [b""])
    reserve.add("state", standby(0, 1, "new"), [])
    assert reserve.get(2) is None


def test_a_hold_keeps_the_old_waveform_only_until_it_is_cut_short():
    reserve, hold = Reserve(1), {"covers": [1, 100], "flags": ["held"]}
    send(reserve, 0, hold_pulses=100)
    reserve.replace(fresh(0) | hold)
    for ahead in 1, 2:
        reserve.add("state", standby(0, ahead) | hold, [])
    reserve.waveform_changes("new", None)
    send(reserve, 1)
    assert reserve.get(2).setup == "old"
    send(reserve, 2, hold_pulses=100)
    assert reserve.get(3) is None
