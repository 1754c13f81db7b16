import itertools

import numpy as np
import pytest

from notchcast import InputError

SWEEPS, HOPS, BINS = 6, 4, 3
LEVELS_DB = -50 + np.arange(SWEEPS * HOPS * BINS).reshape(SWEEPS, HOPS * BINS) / 4
CLOCKS = {
    "one time a sweep": lambda sweep, row: 10 * sweep,
    "times differ within a sweep": lambda sweep, row: 10 * sweep + row,
    "a tick in the middle of a sweep": lambda sweep, row: (HOPS * sweep + row + 1) // 6,
    "times equal across sweeps": lambda sweep, row: 0,
}
ORDERS = {"ascending": [0, 1, 2, 3], "hackrf": [0, 2, 1, 3], "descending": [3, 2, 1, 0]}


def sweeps(clock="one time a sweep", order="ascending", skip=None, repeat=True, hz="{:d}"):
    lines = []
    for sweep in range(SWEEPS):
        hops = ORDERS.get(order) or np.random.default_rng(sweep).permutation(HOPS).tolist()
        for row, hop in enumerate(hops):
            cells = [f"{level:.2f}" for level in LEVELS_DB[sweep, BINS * hop : BINS * (hop + 1)]]
            low, high = (hz.format(7_000_000 + 3000 * edge) for edge in (hop, hop + 1))
            start = f"2021-03-04, 10:00:{CLOCKS[clock](sweep, row):02}, {low}, {high}, 1000.00, 8"
            if (sweep, hop) != skip:
                lines.append(", ".join([start, *cells, *cells[-1:] * repeat]) + "\n")
    return "".join(lines)


@pytest.mark.parametrize("empty", ["-1.#J, -inf", "nan, -nan", "-1.#INF, 1.#J", ", "])
def test_three_bins_two_without_a_reading(read, write, empty):
    got = read(write(f"2021-03-04, 10:00:00, 1000, 4000, 1000.00, 1, {empty}, -20.5, -20.5\n"))
    assert (got.bins, got.bins_without_reading, got.band_hz) == (3, 2, (1000, 4000))
    np.testing.assert_allclose(got.levels_db, [[np.nan, np.nan, -20.5]])
    assert got.busy.tolist() == [[-1, -1, 0]]


@pytest.mark.parametrize("repeat", [True, False])
@pytest.mark.parametrize("hz", ["{:d}", "{:.1f}", "{:.6e}"])
def test_each_tool_spells_rows_its_own_way(read, write, repeat, hz):
    got = read(write(sweeps(repeat=repeat, hz=hz), "scan.csv.gz"))
    assert (got.bins, got.band_hz, got.rate_hz, got.units) == (12, (7e6, 7.012e6), 0.1, "dB")
    np.testing.assert_allclose(got.levels_db, LEVELS_DB)


@pytest.mark.parametrize("order", [*ORDERS, "shuffled"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_sweeps_are_found_in_any_order_under_any_clock(read, write, clock, order):
    got = read(write(sweeps(clock, order)))
    assert got.numbers == list(range(SWEEPS))
    np.testing.assert_allclose(got.levels_db, LEVELS_DB)


@pytest.mark.parametrize(
    ("clock", "order"), [*itertools.product(CLOCKS, ORDERS), ("one time a sweep", "shuffled")]
)
def test_any_missing_hop_leaves_the_other_readings_in_place(read, write, clock, order):
    for sweep, hop in itertools.product(range(SWEEPS), range(HOPS)):
        expected = LEVELS_DB.copy()
        expected[sweep, BINS * hop : BINS * (hop + 1)] = np.nan
        got = read(write(sweeps(clock, order, skip=(sweep, hop))))
        np.testing.assert_allclose(got.levels_db, expected, err_msg=f"{sweep=} {hop=}")
        assert "lack a hop" in got.said


@pytest.mark.parametrize("repeat", [True, False])
def test_a_last_line_cut_anywhere_is_left_out(read, write, repeat):
    text, expected = sweeps(repeat=repeat), LEVELS_DB.copy()
    expected[-1, -BINS:] = np.nan
    for lost in range(2, len(text.splitlines()[-1])):
        got = read(write(text[:-lost]))
        np.testing.assert_allclose(got.levels_db, expected)
        assert "cut short" in got.said


def test_a_spreadsheets_copy(read, write):
    header = "date;time;Hz low;Hz high;Hz step;samples;dB;dB;dB;dB\n"
    rows = sweeps().replace(", ", ";").replace(".", ",").replace("2021-03-04", "04.03.2021")
    got = read(write("\ufeffRoof scan\r\n\r\n" + (header + rows).replace("\n", "\r\n")))
    np.testing.assert_allclose(got.levels_db, LEVELS_DB)


def test_separate_ranges_share_the_sub_channels(read, write):
    got = read(write(sweeps().replace("7009000, 7012000", "9021000, 9024000")))
    assert got.ranges_hz == [(7e6, 7.009e6), (9.021e6, 9.024e6)]
    np.testing.assert_allclose(got.levels_db, LEVELS_DB)


def hackrf(hops, stamp, rows):
    """Rows come at 1600 a second. `stamp` gives a row's time from its number."""
    lows = [2_400_000_000 + 5_000_000 * (hop & ~3 | [0, 2, 1, 3][hop % 4]) for hop in range(hops)]
    return "".join(
        f"2021-03-04, 10:00:{stamp(n):09.6f}, {lows[n % hops]}, {lows[n % hops] + 5_000_000}, "
        "2500000.00, 8, -70.5, -71.5\n"
        for n in rows
    )


def transfer_s(row):
    return 1 + row // 32 * 0.02 + 0.002 * np.sin(row // 32)


@pytest.mark.parametrize("hops", [4, 12, 32, 40, 72])
@pytest.mark.parametrize("per_sweep", [False, True])
def test_hackrf_stamps_transfers_not_sweeps(read, write, hops, per_sweep):
    def stamp(n):
        return transfer_s(n - n % hops) + n % 32 // hops * 3e-5 if per_sweep else transfer_s(n)

    got = read(write(hackrf(hops, stamp, range(100 * hops))))
    assert (got.numbers, got.bins_without_reading) == (list(range(100)), 0)
    assert got.rate_hz == pytest.approx(1600 / hops, rel=0.02)


def test_transfers_that_hackrf_drops_are_lost_sweeps(read, write):
    rows = [*range(320), *range(384, 800)]
    got = read(write(hackrf(8, transfer_s, rows)))
    assert got.numbers == [row // 8 for row in rows[::8]]


@pytest.mark.parametrize("rows_a_second", [57, 84.3, 150])
def test_a_second_that_ticks_within_a_sweep_does_not_split_it(read, write, rows_a_second):
    got = read(write(hackrf(4, lambda n: n // rows_a_second, range(800))))
    assert (got.numbers, got.bins_without_reading) == (list(range(200)), 0)
    assert got.rate_hz == pytest.approx(rows_a_second / 4, rel=0.01)


@pytest.mark.parametrize(("scale", "units"), [(1e-6, None), (1e6, "linear")])
def test_soapy_power_may_write_linear_power(read, write, scale, units):
    power = scale * 10 ** (LEVELS_DB / 10)
    rows = [
        ["2021-03-04", f"10:00:0{n}", 1e6, 1.012e6, 1e3, 8, *row] for n, row in enumerate(power)
    ]
    got = read(write(rows), units=units)
    np.testing.assert_allclose(got.levels_db, 10 * np.log10(power))


@pytest.mark.parametrize("floor_db", [0.0, 0.3, 1.5, 12.0])
def test_a_high_gain_leaves_no_reading_negative_and_they_are_still_db(read, write, floor_db):
    levels_db = floor_db + LEVELS_DB - LEVELS_DB.min()
    levels_db[:, 3:] = floor_db + 0.02
    rows = [
        ["2021-03-04", f"10:00:0{n}", 1e6, 1.012e6, 1e3, 8, *row] for n, row in enumerate(levels_db)
    ]
    np.testing.assert_allclose(read(write(rows)).levels_db, levels_db, atol=1e-9)


@pytest.mark.parametrize("span_hz", [1_000_000, 1_200_000, 2_800_000])
@pytest.mark.parametrize("repeat", [True, False])
def test_a_step_rounded_to_two_decimals(read, write, span_hz, repeat):
    bins = 2**15
    start = f"2021-03-04, 10:00:00, 7000000, {7_000_000 + span_hz}, {span_hz / bins:.2f}, 8"
    got = read(write(start + ", -50.5, -51.5" * (bins // 2) + ", -51.5" * repeat + "\n"))
    assert (got.bins, got.band_hz) == (bins, pytest.approx((7e6, 7e6 + span_hz), abs=1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-47.00", "-47.0O", "line 5: '-47.0O' in column 7"),
        ("-47.00, ", "", "line 5: 9 cells"),
        ("10:00:10, 7000000", "10:00:10, 6000000", "line 5: .* does not fit its 4 readings"),
        ("10:00:10", "10:70:10", "line 5: .* not a time"),
    ],
)
def test_a_spoilt_row_is_named(read, write, old, new, message):
    with pytest.raises(InputError, match=message):
        read(write(sweeps().replace(old, new, 1)))


def test_a_second_scan_appended_to_the_first_is_named(read, write):
    with pytest.raises(InputError, match=r"line 241: a hop at 8000000 Hz"):
        read(write(sweeps() * 10 + sweeps().replace(" 70", " 80")))


def test_a_sweep_that_lacks_its_first_hop_is_not_late(read, write):
    rows = [
        [
            "2021-03-04",
            f"10:00:{9 * sweep + 3 * hop:02}",
            1000 * hop,
            1000 * hop + 1000,
            500,
            1,
            -70,
            -70,
        ]
        for sweep in range(3)
        for hop in range(3)
        if (sweep, hop) != (1, 0)
    ]
    assert read(write(rows)).numbers == [0, 1, 2]
