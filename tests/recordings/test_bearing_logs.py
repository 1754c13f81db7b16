import numpy as np
import pytest

from notchcast import InputError

START_MS = 1_700_000_000_000


def kraken(ms, theta, hz=433_000_000):
    fields = [START_MS + ms, 360 - theta, 5.1, -40.0, hz, "UCA", 436, "NOCALL", 0.0, 0.0, 0, 0]
    return ", ".join(map(str, [*fields, "GPS", *"RRRR", *["1.25"] * 360])) + " \n"


@pytest.mark.parametrize(
    "text",
    [
        "doa_deg\n358\n359\n360\n1\n",
        "T;Bearing (°)\n0,0;358,0\n0,1;359,0\n0,2;360,0\n0,3;1,0\n",
        "AZIMUTH,elevation,sequence\n-2,5,7\n-1,5,8\n0,5,9\n1,5,10\n",
        "time,aoa_rad\n" + "".join(f"{n},{np.radians(n - 2)}\n" for n in range(4)),
        "".join(kraken(100 * n, (358 + n) % 360) for n in range(4)),
    ],
    ids=range(5),
)
def test_every_spelling_gives_the_same_bearings(read, write, text):
    got = read(write(text))
    assert (got.numbers, got.channels) == ([0, 1, 2, 3], 0)
    np.testing.assert_allclose(got.doa_deg, [[-2], [-1], [0], [1]], atol=1e-9)


@pytest.mark.parametrize("text", ["10\n12\n", "0.5,10\n1.0,12\n"])
def test_a_log_without_a_header_can_be_named_as_one(read, write, text):
    assert read(None, write(text)).doa_deg == [[10], [12]]


def test_a_senders_sequence_shows_losses_that_a_row_number_hides(read, write):
    got = read(write("azimuth,azimuth_stdev,sequence,sample_index\n5,1.5,70,0\n6,0,71,1\n7,2,74,2"))
    assert got.numbers == [0, 1, 4]
    assert [each.doa_sigma_deg for each in got.observations] == [1.5, None, 2]


@pytest.mark.parametrize(
    "text",
    [
        "t,doa1,doa2\n0,10,-20\n1,,-21\n2,12,-22\n",
        "pulse,doa\n0,10\n0,-20\n1,-21\n2,12\n2,-22\n",
        "".join(kraken(*row) for row in [(0, 10), (0, 340), (400, 339), (800, 12), (800, 338)]),
    ],
    ids=range(3),
)
def test_several_emitters(read, write, text):
    assert read(write(text)).doa_deg == [[10, -20], [-21], [12, -22]]


def test_emitters_stay_together_across_the_blocks_of_a_long_file(read, write):
    got = read(write([["pulse", "doa"], *([n // 3, n % 3] for n in range(30_000))]))
    assert got.doa_deg == [[0, 1, 2]] * 10_000


def test_bearings_in_a_waterfalls_own_column(read, write):
    got = read(write("t,ch0,ch1,doa_deg\n0,0,1,30\n1,1,0,\n"))
    assert (got.busy.tolist(), got.doa_deg) == ([[0, 1], [1, 0]], [[30], []])


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (kraken(100, 1) + kraken(310, 2) + kraken(490, 3), [None, [1], None, [2], None, [3]]),
        ("".join(kraken(50 * n + 5, n) for n in range(12)), [[0], [2], [4], [6], [8], [10]]),
        ("time_s,doa\n0,1\n0.2,2\n0.4,3\n", [[1], None, [2], None, [3], None]),
        ("doa\n1\n2\n3\n", [[1], [2], [3], None, None, None]),
    ],
    ids=["slower", "faster", "another clock", "no clock"],
)
def test_a_log_beside_a_spectrum(read, write, log, expected):
    spectrum = write([["time", "ch0", "ch1"], *([START_MS + 100 * n, 0, 1] for n in range(6))])
    assert read(spectrum, write(log, "log.csv")).doa_deg == expected


def test_a_placeholder_is_not_taken_for_a_bearing(read, write):
    with pytest.raises(InputError, match="line 3: -999 is not a bearing"):
        read(write("doa\n10\n-999\n12\n"))


@pytest.mark.parametrize("header", ["t,emitter_bearing,snr", "t,doa_est_deg,doa_err", ""])
def test_bearings_under_other_names_are_no_waterfall(read, write, header):
    rows = [f"{n},{degrees}" + ",9" * bool(header) for n, degrees in enumerate([358, 359, 360, 1])]
    assert read(write("\n".join([header, *rows]))).doa_deg == [[-2], [-1], [0], [1]]


@pytest.mark.parametrize(("name", "delay_s"), [("station_id", 0.003), ("remark", 0.003)])
def test_emitters_stamped_one_after_the_other(read, write, name, delay_s):
    rows = [[n / 4 + k * delay_s, "AB"[k], 20 + 50 * k] for n in range(30) for k in range(2)]
    del rows[20]
    got = read(write([["time", name, "doa"], *rows]))
    assert got.doa_deg == [[20, 70]] * 10 + [[70]] + [[20, 70]] * 19
    assert got.rate_hz == pytest.approx(4, rel=0.02)


def test_named_emitters_may_take_even_turns(read, write):
    got = read(
        write([["time", "Emitter", "doa"], *([n / 8, "AB"[n % 2], n % 2] for n in range(60))])
    )
    assert (got.doa_deg, got.rate_hz) == ([[0, 1]] * 30, 4)


def test_names_part_the_pulses_of_one_second(read, write):
    rows = [[f"10:00:{n // 3:02}", k, 20 + 50 * k] for n in range(30) for k in range(2)]
    got = read(write([["time", "id", "doa"], *rows]))
    assert (got.doa_deg, got.rate_hz) == ([[20, 70]] * 30, pytest.approx(3))


@pytest.mark.parametrize("ids", [range(30), [7] * 30])
def test_an_id_that_names_no_second_emitter_joins_nothing(read, write, ids):
    got = read(write([["time", "id", "doa"], *([n / 4, id_, n] for n, id_ in enumerate(ids))]))
    assert got.doa_deg == [[n] for n in range(30)]


def test_too_many_bearings_at_one_time(read, write):
    with pytest.raises(InputError, match="line 71: over 64 bearings"):
        read(write("pulse,doa\n" + "5,10\n" * 70))
