"""What `latency` advises, from round trips whose causes are known."""

import time

import numpy as np

from notchcast.tools.latency import RoundTrips, drive
from notchcast.tools.qualify import recommend, summary

PULSES = 10_000


def trips(stall_us=0.0, sent_late_us=0.0):
    """At 10 kHz and 150 µs, with one stall."""
    times_us = 150 + np.maximum(stall_us - 100.0 * np.arange(PULSES), 0) + sent_late_us
    return RoundTrips(10_000, times_us, np.ones(PULSES, bool), sent_late_us)


def advice(measured):
    return " ".join(summary({"zeromq": recommend(measured, 0)}, "zeromq")["advice"])


def test_standby_covers_a_stall_at_a_shorter_lead():
    result = recommend(trips(stall_us=2000), overhead_us=60)
    assert result["recommended_lead"] == 14
    assert result["recommended_with_standby"] == {
        "lead": 3,
        "standby_pulses": 43,
        "covers_all": True,
    }


def test_it_advises_only_what_can_be_set():
    result = recommend(stalled := trips(stall_us=37_000), 0)
    assert result["recommended_lead"] is None
    assert result["recommended_with_standby"] == {
        "lead": 2,
        "standby_pulses": 64,
        "covers_all": False,
    }
    assert "lower the rate" in advice(stalled)
    assert "sender" not in advice(stalled)
    assert recommend(trips(stall_us=np.inf), 0)["recommended_with_standby"] is None


def test_an_overloaded_service_is_advised_a_lower_rate_and_no_lead():
    overloaded = RoundTrips(10_000, np.full(PULSES, 900.0), np.arange(PULSES) % 4 == 0)
    result = recommend(overloaded, 0)
    assert result["recommended_lead"] is result["recommended_with_standby"] is None
    assert "skipped" in advice(overloaded) and "lower the rate" in advice(overloaded)


def test_a_sender_that_falls_behind_is_named_and_not_charged_to_the_lead():
    behind = trips(sent_late_us=np.linspace(0, 37_000, PULSES))
    assert recommend(behind, 0)["recommended_lead"] == 2
    assert "own sender is the bottleneck" in advice(behind)
    assert trips(stall_us=90_000, sent_late_us=np.full(PULSES, 500.0)).sender_is_bottleneck


def test_a_slow_sender_is_found_out():
    answers = []

    def send(pulse):
        time.sleep(0.001)
        answers.append(pulse)

    slow = drive(send, lambda _: answers.pop() if answers else None, 10_000, 100)
    assert slow.sender_is_bottleneck
