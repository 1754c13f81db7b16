import pytest

from notchcast_protocol.heartbeats import ServiceClock


def listen(clock, start_s, uptimes_s):
    """Read each heartbeat 10 ms after it was sent. Returns the last one's age."""
    for uptime_s in uptimes_s:
        now_s = start_s + uptime_s + 0.01
        sent_s = clock.sent_s((uptime_s, uptime_s), now_s - 0.02, now_s)
    return now_s - sent_s


def beats(first_s, count):
    return [first_s + 0.101 * beat for beat in range(count)]


@pytest.mark.parametrize("start_s", [-1e7, 0.0, 1e7])
class TestWhateverTheClocksRead:
    def test_heartbeats_that_waited_here_are_old(self, start_s):
        sent_s = ServiceClock().sent_s((100.0, 100.3), start_s + 99.95, start_s + 105.3)
        assert sent_s - start_s == pytest.approx(100.3, abs=0.1)

    def test_heartbeats_that_waited_on_the_way_are_old(self, start_s):
        listen(clock := ServiceClock(), start_s, beats(100, 3))
        for index, uptime_s in enumerate(beats(100.4, 50)):  # the backlog trickles in
            now_s = start_s + 106 + index / 1000
            sent_s = clock.sent_s((uptime_s, uptime_s), now_s - 0.001, now_s)
            assert sent_s - start_s == pytest.approx(uptime_s, abs=0.1)

    def test_a_clock_that_was_paused_is_soon_believed_again(self, start_s):
        listen(clock := ServiceClock(), start_s, beats(100, 30))
        assert listen(clock, start_s + 60, beats(103.1, 25)) < 0.1

    @pytest.mark.parametrize("rate", [1 - 5e-4, 1 + 5e-4])
    def test_drift_does_not_add_up_between_hourly_looks(self, start_s, rate):
        listen(clock := ServiceClock(), start_s, [0.0])
        for hour in range(1, 30):
            looked_s, now_s = 3600 * (hour - 1), 3600 * hour
            uptimes_s = rate * (looked_s + 0.05), rate * (now_s - 0.05)
            sent_s = clock.sent_s(uptimes_s, start_s + looked_s, start_s + now_s)
            assert start_s + now_s - sent_s < 2.0  # one hour's drift, at the most
