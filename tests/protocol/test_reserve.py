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


def send(reserve, pulse, now_s=0.0, hangups=0):
    reserve.choices.note(Observation(pulse))
    reserve.sent(pulse, now_s, hangups)


@pytest.mark.parametrize("read_before", [0, 1, 2])
def test_decisions_unread_at_a_waveform_command_do_not_bring_the_old_one_back(read_before):
    reserve = Reserve(1)
    for pulse in range(2):
        send(reserve, pulse)
    for pulse in range(3):
        if pulse == read_before:
            reserve.waveform_changes(None)
        if pulse < 2:
            reserve.replace(fresh(pulse))
            reserve.add("state", standby(pulse, 4), [])
    assert reserve.get(5) is reserve.get(6) is None

    send(reserve, 2)
    reserve.replace(fresh(2))  # the same samples again, so the setup is as it was
    reserve.add("state", standby(2, 4), [])
    assert reserve.get(7).pulse == 7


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
