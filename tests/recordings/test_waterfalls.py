import re
from string import ascii_lowercase

import numpy as np
import pytest

from notchcast import InputError

PULSES = 40
COUNT = np.arange(PULSES)
NAMES = [f"ch{m}" for m in range(5)]


def table(header, leading, values):
    rows = [[*cells, *row] for *cells, row in zip(*leading, values.tolist(), strict=True)]
    return [header, *rows] if header else rows


UNITS = {
    "dB": lambda db: db,
    "dB, all positive": lambda db: db + 120,
    "linear": lambda db: 10 ** (db / 10),
    "linear, noise of 1": lambda db: 10 ** ((db + 95) / 10),
    "linear, without noise": lambda db: (db > -80) * 7.5,
    "bits": lambda db: (db > -80).astype(int),
}


@pytest.mark.parametrize("name", ["w.csv", "w.csv.gz", "w.npy", "w.npy.gz"])
@pytest.mark.parametrize("units", UNITS)
def test_any_units_in_any_container(read, write, hops, in_db, units, name):
    got = read(write(UNITS[units](in_db(hops(PULSES))), name))
    np.testing.assert_array_equal(got.busy, hops(PULSES))
    assert got.units[:2] == {"bits": "0/1"}.get(units, units)[:2]


LEADING = {
    "nothing": (NAMES, [], None),
    "named time": (["Time (ms)", *NAMES], [COUNT * 2], 500),
    "time with a suffix": (["T_US", *NAMES], [COUNT * 250], 4000),
    "unnamed seconds": (None, [COUNT / 100], 100),
    "unnamed Unix ms": (None, [1_700_000_000_000 + COUNT * 20], 50),
    "unnamed index": (None, [COUNT + 1], None),
    "index and time": (None, [COUNT, COUNT / 100], None),
    "pulse and time": (["Pulse", "t", *NAMES], [COUNT + 7, COUNT / 100], 100),
    "pandas index": (["", *range(5)], [COUNT], None),
    "oddly named index": (["Lfd. Nr.", *"abcde"], [COUNT], None),
    "spreadsheet days": (None, [44259.5 + COUNT / 86400], 1),
    "ISO times": (None, [[f"2021-03-04T10:00:{n:02}" for n in COUNT]], 1),
    "date and time": (None, [["2021-03-04"] * PULSES, [f"10:00:{n:02}" for n in COUNT]], 1),
    "other reports": (["t", "site", "gain", *NAMES], [COUNT / 4, ["A"] * PULSES, COUNT % 3], 4),
    "bin numbers": (list(range(5)), [], None),
    "frequencies": (["time", *range(2412, 2437, 5)], [COUNT / 2], 2),
    "frequencies under a corner": ([0, *range(2412, 2437, 5)], [COUNT / 2], 2),
}


@pytest.mark.parametrize("units", ["dB", "linear", "bits"])
@pytest.mark.parametrize("form", LEADING)
def test_columns_before_the_bins(read, write, hops, in_db, form, units):
    header, leading, rate_hz = LEADING[form]
    got = read(write(table(header, leading, UNITS[units](in_db(hops(PULSES))))))
    np.testing.assert_array_equal(got.busy, hops(PULSES))
    assert (got.numbers, got.rate_hz) == (list(COUNT), rate_hz and pytest.approx(rate_hz, rel=1e-4))


def test_lettered_bins_are_not_times(read, write, hops):
    got = read(write(table(list(ascii_lowercase), [], hops(PULSES, 26))))
    np.testing.assert_array_equal(got.busy, hops(PULSES, 26))


def test_a_spreadsheets_copy(read, write, hops, in_db):
    clean = write(table(["time", *NAMES], [COUNT / 10], in_db(hops(PULSES))))
    text = clean.read_text().upper().replace(",", ";").replace(".", ",")
    saved = write("\ufeffSurvey 3;;;;;\r\n" + text.replace("\n", "\r\n;;;;;\r\n"), "saved.csv")
    np.testing.assert_array_equal(read(saved).levels_db, read(clean).levels_db)


@pytest.mark.parametrize("label", ["{} MHz", "{}e6", "f_{}mhz", "{}000000"])
def test_labels_give_the_band_and_its_order(read, write, hops, in_db, label):
    header = [label.format(mhz) for mhz in range(2432, 2411, -5)]
    got = read(write(table(header, [], in_db(hops(PULSES)))))
    assert got.band_hz == (2409.5e6, 2434.5e6)
    np.testing.assert_array_equal(got.busy, hops(PULSES)[:, ::-1])


@pytest.mark.parametrize(
    "host", [[], [1.7e9 + COUNT // 9 / 70], [[f"2021-03-04 10:00:00.{n // 9}" for n in COUNT]]]
)
def test_ath9k_is_timed_by_the_card(read, write, hops, in_db, host):
    leading = [18_432_827_688 + 1500 * COUNT, [2437] * PULSES, [-95] * PULSES, COUNT % 7]
    rows = table(None, host + leading, in_db(hops(PULSES, 7), bins_each=8))
    got = read(write(rows), channels=7)
    assert (got.bins, got.band_hz, round(got.rate_hz)) == (56, (2428.25e6, 2445.75e6), 667)
    np.testing.assert_array_equal(got.busy, hops(PULSES, 7))
    rows[9][len(host) + 1] = 2412
    with pytest.raises(InputError, match="line 10: the receiver moves from 2437 to 2412"):
        read(write(rows))


@pytest.mark.parametrize("name", ["w.csv", "w.npy"])
@pytest.mark.parametrize("corner", [0, np.nan])
def test_axes_stored_with_the_readings(read, write, hops, in_db, name, corner):
    rows = np.column_stack([1.7e9 + COUNT / 2, in_db(hops(PULSES))])
    got = read(write(np.vstack([[corner, *(5e8 + 1e6 * np.arange(5))], rows]), name))
    assert (got.band_hz, got.rate_hz, got.bins) == ((499.5e6, 504.5e6), 2, 5)
    np.testing.assert_allclose(got.levels_db, rows[:, 1:], atol=0.01)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("times", [1.7e9 + COUNT, [f"2021-03-04 10:00:{n:02}" for n in COUNT]])
def test_the_time_may_come_last(read, write, hops, in_db, named, times):
    rows = [[*row, time] for row, time in zip(in_db(hops(PULSES, 20)), times, strict=True)]
    got = read(write([[*(f"ch{m}" for m in range(20)), "time"]] * named + rows))
    assert (got.numbers, got.bins, got.rate_hz) == (list(COUNT), 20, 1)


@pytest.mark.parametrize(
    ("title", "band_hz"),
    [("From 433 MHz, every 1000 kHz", (432.5e6, 437.5e6)), ("RBW 3 kHz", None)],
)
def test_a_title_gives_the_unit_of_bare_labels(read, write, hops, in_db, title, band_hz):
    leading = [COUNT, [f"10:00:{(n + 3) // 5:02}" for n in COUNT]]
    rows = table(["Sweep", "Time", *range(433, 438)], leading, in_db(hops(PULSES)))
    got = read(write([[title], *rows]))
    assert (got.band_hz, got.rate_hz) == (band_hz, 5)


@pytest.mark.parametrize(
    ("title", "kind"),
    [
        ("# rtl-power-fftw output\n# frequency [Hz] power [dB/Hz]\n", "rtl_power_fftw"),
        ("", "a list"),
    ],
)
def test_a_row_for_each_frequency_is_named(read, write, title, kind):
    sweep = title + "".join(f"{1e8 + 1e5 * n:e} -70.5\n" for n in range(16))
    with pytest.raises(InputError, match=f"seems to be {kind}"):
        read(write(sweep * 5))


@pytest.mark.parametrize(
    "text",
    [
        "1e8,2e8,3e8,time\n-50,-60,-70,0.5\n-80,-90,-95,1.0\n",
        "3e8,2e8,1e8,time\n-70,-60,-50,0.5\n-95,-90,-80,1.0\n",
        "time,1e8,2e8,3e8,remark\n0.5,-50,-60,-70,ok\n1.0,-80,-90,-95,ok\n",
        ",1e8,2e8,3e8\n,-50,-60,-70\n,-80,-90,-95\n",
    ],
)
def test_other_columns_beside_bare_labels(read, write, text):
    got = read(write(text))
    assert got.band_hz == (0.5e8, 3.5e8)
    np.testing.assert_allclose(got.levels_db, [[-50, -60, -70], [-80, -90, -95]])


def test_time_slots_of_one_channel(read, write):
    levels = np.full((3, 100), -94.0)
    levels[[0, 1, 2], [7, 9, 11]] = [-43, -90, -89]
    got = read(write(table(["SF", *range(100)], [[3, 4, 12]], levels)))
    assert (got.channels, round(got.rate_hz)) == (1, 1111)
    assert np.array(got.numbers)[got.busy[:, 0] == 1].tolist() == [7, 1011]
    unnamed = write(levels)
    assert read(unnamed).bins == 100
    assert read(unnamed, slots_per_row=110.4).numbers[::100] == [0, 110, 221]


@pytest.mark.parametrize("stamps", [COUNT, COUNT * 0.0015 + np.sin(COUNT) * 1e-4])
def test_a_gap_in_time_is_lost_pulses(read, write, hops, stamps):
    kept = np.setdiff1d(COUNT, [5, 20, 21, 22])
    assert read(write(table(None, [stamps[kept]], hops(PULSES)[kept]))).numbers == list(kept)


@pytest.mark.parametrize("rate_hz", [0.8, 0.6, 4])
def test_a_clock_of_whole_seconds_makes_no_gaps(read, write, hops, rate_hz):
    times = [f"10:{n // 60:02}:{n % 60:02}" for n in (COUNT / rate_hz).astype(int)]
    got = read(write(table(None, [times], hops(PULSES))))
    assert (got.numbers, got.rate_hz) == (list(COUNT), pytest.approx(rate_hz, rel=0.1))


@pytest.mark.parametrize("averages", [1, 4, 100])
@pytest.mark.parametrize("duty", [0.0, 0.2, 0.85])
def test_the_threshold_follows_the_noise_not_the_interference(read, write, averages, duty):
    rng = np.random.default_rng(averages)
    busy = rng.random((3000, 8)) < duty
    power = 1e-9 * (rng.gamma(averages, 1 / averages, busy.shape) + 300 * busy)
    got = read(write(power, "w.npy"))
    assert got.noise_db == pytest.approx(-90.5, abs=1.5)
    assert got.busy[busy].all()
    assert got.busy[~busy].mean() < 1e-3  # the default false-alarm rate is 1e-4


def test_a_recording_that_starts_under_barrage_says_so(read, write, hops, in_db):
    busy = np.vstack([np.ones((1100, 5), int), hops(1000)])
    got = read(write(in_db(busy), "w.npy"))
    np.testing.assert_array_equal(got.busy[1200:], busy[1200:])
    assert "--threshold-db" in got.said
    np.testing.assert_array_equal(read(write(in_db(busy)), threshold_db=-80).busy, busy)


def test_a_rise_that_is_taken_for_noise_is_noted(read, write):
    power = np.random.default_rng(6).gamma(4, 1 / 4, (1200, 256))
    assert "taken for noise" not in read(write(power, "w.npy")).said
    power[400:] *= 3
    assert "taken for noise" in read(write(power, "w.npy")).said


def test_sub_channels_may_be_fewer_or_more_than_the_bins(read, write):
    path = write("0,0,1,0,0,1\n1,0,0,,,0\n")
    assert read(path, channels=3).busy.tolist() == [[0, 1, 1], [1, 0, 0]]
    assert read(path, channels=12).busy[1].tolist() == [1, 1, 0, 0, 0, 0, -1, -1, -1, -1, 0, 0]


def test_arrays_in_any_layout(read, write, hops, in_db):
    levels = np.column_stack([COUNT / 8, in_db(hops(PULSES))])
    for array in (np.asfortranarray(levels), levels.astype(">f4"), hops(PULSES).astype(bool)):
        np.testing.assert_array_equal(read(write(array, "w.npy")).busy, hops(PULSES))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a,b\n-1.5,-2\n-3,x\n-2,-2\n", "w.csv", "line 3: 'x' in column 2"),
        ("1,0\n0,1\n" * 9000 + "0,7\n", "w.csv", "line 18001: 7 is not 0 or 1"),
        ("t,a,b\n3,0,1\n2,1,0\n1,0,1\n", "w.csv", "time runs backwards"),
        ("t,freq,db\n0,1,-3\n0,2,-4\n1,1,-5\n", "w.csv", "'freq' runs down the rows"),
        ("12.5\n13.5\n11.0\n", "w.csv", "bearings or a power"),
        (np.zeros((2, 3, 4)), "w.npy", r"shape is \(2, 3, 4\)"),
        (np.zeros((4, 4), complex), "w.npy", "holds complex128"),
        (np.array([[None]]), "w.npy", "not an array of numbers"),
        (b"\x93NUMPY\x01\x00v\x00{'descr'", "w.npy", "cut short"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_explained(read, write, content, name, message):
    with pytest.raises(InputError, match=message):
        read(write(content, name))


@pytest.mark.parametrize(
    ("text", "busy"),
    [
        ("-96,-50,-95\n-95,-96,-50\n-50,-95,-96\n", "010 001 100"),  # a bin that happens to rise
        ("-97,-96,-95\n-98,-96,-50\n-97,-50,-96\n", "000 001 010"),  # a row that happens to
        ("0,1,0\n1,0,1\n3,1,0\n", "10 01 10"),
        ("0.0,1,0\n0.011,0,1\n0.02,1,0\n", "10 01 10"),
        ("100,-50,-90\n100,-90,-50\n101,-50,-90\n", "10 01 10"),
        ("0,-50,-90\n1,-90,-50\n", "10 01"),
        ("0,1\n-50,-90\n-90,-50\n", "10 01"),
        ("2.4e9,2.5e9\n-50,-90\n-90,-50\n", "10 01"),
        ("a,b\nTrue,False\nFalse,TRUE\n", "10 01"),
        ("-50.00,-90.00\n-90.00,-50.00\n-90.00,-9", "10 01"),
        ("-50.25,-90.5\n-90.5,-50.25\n" * 4 + "-90.5,-9", "10 01 " * 4),
        ("1,3,3,3,1\n" * 3, "00000 " * 3),  # a receiver's dome
    ],
)
def test_a_few_rows_are_read_as_many_would_be(read, write, text, busy):
    assert ["".join(map(str, row)) for row in read(write(text)).busy] == busy.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Sweep,Time,900,901,902\n", "no rows"),
        ("0,1,1,x\n1,0,0,1\n0,0,1,0\n", "line 1: 'x'"),
        ("x,-50,-90\n-50,-90,-90\n-90,-90,-50\n", "line 1: 'x'"),
        ("freq,t0,t1\n100,-90,-50\n101,-50,-90\n102,-90,-50\n", "runs down the rows"),
    ],
)
def test_what_only_looks_like_a_waterfall_is_refused(read, write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


def test_a_few_noisy_rows_raise_few_false_alarms(read, write, hops):
    rng, busy = np.random.default_rng(0), hops(3)
    found = [read(write(30.0 * busy + rng.normal(-95, 2, busy.shape))).busy for _ in range(40)]
    assert np.mean(np.array(found) != busy) < 0.01


@pytest.mark.parametrize(
    ("floor_db", "bins_each", "always", "noted"),
    [
        ([-8, -2, 0, 0, 0, 0, -2, -8], 1, [], True),  # a receiver's filter
        ([0, 1, 2, 3, 4, 5, 6, 7], 1, [], False),
        ([0, 0, 20, 20, 20, 20, 20, 20], 1, range(2, 8), False),
        ([0, 0, 7, 7, 7, 7, 7, 7], 32, range(2, 8), False),
    ],
)
def test_an_uneven_floor_is_not_interference(
    read, write, hops, in_db, floor_db, bins_each, always, noted
):
    busy = hops(200, 8)
    found = read(write(in_db(busy, bins_each) + np.repeat(floor_db, bins_each)), channels=8)
    busy[:, always] = 1
    np.testing.assert_array_equal(found.busy, busy)
    assert ("always busy" in found.said) == bool(always)
    assert ("receiver's filter" in found.said) == noted


@pytest.mark.parametrize("steady_db", [[0, 20, 20, 20, 20, 20, 20, 0], [0, 0, 7, 7, 7, 7, 7, 7]])
def test_a_steady_emitter_that_could_be_a_filter_is_noted(read, write, hops, in_db, steady_db):
    busy = hops(200, 8)
    path = write(in_db(busy) + steady_db)
    (advice,) = re.findall(r"receiver's filter.* --threshold-db (\S+)\.", read(path).said)
    found = read(path, threshold_db=float(advice))
    np.testing.assert_array_equal(found.busy, busy | (np.array(steady_db) > 0))
