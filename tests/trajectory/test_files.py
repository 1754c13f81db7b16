import gzip
import json

import numpy as np
import pytest

from notchcast.errors import InputError
from notchcast.trajectory.evaluation import split
from notchcast.trajectory.files import read_track

RECORDS = [{"t": 0, "x": 1, "y": 2, "z": 3}, {"t": 2, "x": 4.5, "y": 5, "z": 6}]


@pytest.fixture
def read(tmp_path):
    def read(text, name="track.csv", **units):
        data = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return read_track(tmp_path / name, **units)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "t,x,y,z\n0,1,2,3\n2,4.5,5,6\n"),
        ("a.csv.gz", "0,1,2,3\n2,4.5,5,6\n"),
        ("a.csv", "\ufeffZ;Time (ms);X [km];y_m;note\r\n3;0;0,001;2;a\r\n6;2000;0,0045;5;b\r\n"),
        ("a.csv", "t,x,y,z\n(ms),(m),(m),(cm)\n0,1,2,300\n2000,4.5,5,600\n"),
        ("a.csv", "time,east,north,up\n23:59:59,1,2,3\n00:00:01,4.5,5,6\n"),
        ("a.csv", "t,x,y,z\n86399,1,2,3\n1,4.5,5,6\n"),
        ("a.csv", "date,time,x,y,z\n2024-02-29,23:59:59,1,2,3\n2024-03-01,00:00:01,4.5,5,6\n"),
        ("a.csv", "timestamp,x,y,z\n1700000000000,1,2,3\n1700000002000,4.5,5,6\n"),
        ("a.csv", "t,x,y,z\n2,4.5,5,6\n0,1,2,3\n"),
        ("a.json", json.dumps(RECORDS)),
        ("a.JSON.gz", json.dumps({"name": "a", "points": RECORDS})),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps({key: [r[key] for r in RECORDS] for key in "txyz"})),
        ("a.json", json.dumps({key: dict(enumerate(r[key] for r in RECORDS)) for key in "txyz"})),
        ("a.json", json.dumps([r | {"t": f"2024-01-01T00:00:0{r['t']}Z"} for r in RECORDS])),
    ],
)
def test_every_spelling_gives_the_same_track(read, name, text):
    track = read(text, name)
    assert track.step_s == 2
    np.testing.assert_allclose(track.position_m, [[1, 2, 3], [4.5, 5, 6]])


def test_rows_keep_their_numbers_when_others_are_left_out(read):
    track = read(
        "t,x,y,z\n0,0,0,0\n1,,0,0\n2,2,0,0\n2,9,0,0\n5,5,0,0\n4,4,0,0\n6,6,nan,0\n7,7,0,0\n"
    )
    assert track.rows.tolist() == [0, 2, 5, 4, 7]
    assert track.position_m[:, 0].tolist() == [0, 2, 4, 5, 7]
    assert split(track, 0.75) == 4
    assert "Rows left out for want of a time or a position: 2." in track.notes


def test_a_file_with_the_newest_row_first_trains_on_the_oldest(read):
    track = read("t,x,y,z\n" + "".join(f"{t},{t},0,0\n" for t in range(7, -1, -1)))
    assert track[: split(track, 0.75)].time_s.tolist() == [0, 1, 2, 3, 4, 5]


def test_rounded_times_do_not_bias_the_step(read):
    track = read("t,x,y,z\n" + "".join(f"{n / 30:.3f},{n},0,0\n" for n in range(91)))
    assert track.step_s == pytest.approx(1 / 30)


def test_the_date_line_is_no_jump(read):
    track = read("t,lat,lon,alt\n0,0,179.999,0\n1,0,0,0\n2,0,-179.999,0\n")
    np.testing.assert_allclose(track.position_m, [[0, 0, 0], [222.639, 0, 0]], atol=0.01)


@pytest.mark.parametrize(
    ("header", "units", "metres", "note"),
    [
        ("altitude,speed", {}, 1000, "'altitude' is taken as m."),
        ("altitude,icao24", {}, 304.8, "'altitude' is taken as ft."),
        ("geoaltitude,icao24", {}, 1000, "'geoaltitude' is taken as m."),
        ("Alt (feet MSL),speed", {}, 304.8, "'Alt (feet MSL)' is in ft."),
        ("altitude,icao24", {"altitude_unit": "m"}, 1000, "'altitude' is in m."),
    ],
)
def test_the_altitude_unit_is_stated(read, header, units, metres, note):
    track = read(f"time,lat,lon,{header}\n0,50,8,1000,7\n1,50,8,1000,7\n", **units)
    assert track.position_m[0, 2] == pytest.approx(metres)
    assert note in track.notes


FIXES = [(1700000000, 46.5, -7.25, 1000), (1700000002, 46.501, -7.252, 1025)]
GPX = "".join(
    f'<trkseg><trkpt lat="{lat}" lon="{lon}"><ele>{ft * 0.3048}</ele>'
    f"<time>2023-11-14T23:13:{20 + t % 10}+01:00</time></trkpt></trkseg>"
    for t, lat, lon, ft in FIXES
)


def lines(header, row):
    return header + "".join(row.format(*fix) + "\n" for fix in FIXES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gpx", f'<gpx version="1.1"><trk>{GPX}</trk></gpx>'),
        ("a.csv", lines("Timestamp,Callsign,Position,Altitude\n", '{},AB1,"{}, {}",{}')),
        ("a.csv", lines("time,lat_deg,lon_deg,height_amsl_ft\n", "{},{},{},{}")),
        ("a.jsonl", lines("", '{{"now": {}, "lat": {}, "lon": {}, "alt_baro": {}}}')),
        (
            "a.json",
            json.dumps({"timestamp": 17e8, "trace": [[t - 17e8, *rest, 0] for t, *rest in FIXES]}),
        ),
    ],
)
def test_every_recorder_gives_the_same_flight(read, name, text):
    expected = read(lines("t,lat,lon,alt_ft\n", "{},{},{},{}"))
    np.testing.assert_allclose(read(text, name).samples, expected.samples, rtol=0, atol=1e-6)


def test_a_first_row_with_words_is_no_header(read):
    rows = "".join(f"{9 + t},1,5.0{t},8,100\n" for t in range(1, 9))
    assert len(read("t,hex,lat,lon,alt_baro\n9,1,NaN,8,ground\n" + rows)) == 8


def test_the_ground_is_at_the_height_reported_next_to_it(read):
    heights = ["ground", 5400, "", 9000, 700, "Ground", "ground", 725]
    track = read("t,x,y,alt_baro\n" + "".join(f"{t},{t},0,{z}\n" for t, z in enumerate(heights)))
    assert track.position_m[:, 2] / 0.3048 == pytest.approx([5400, 5400, 9000, 700, 700, 700, 725])


@pytest.mark.parametrize("day", ["2024-11-03 ", ""])
@pytest.mark.parametrize("order", [1, -1])
def test_a_clock_set_back_an_hour_loses_nothing(read, day, order):
    rows = [f"{day}01:{n % 60:02}:30,{100 * n},0,0\n" for n in range(20, 110)]
    track = read("time,x,y,z\n" + "".join(rows[::order]))
    assert np.diff(track.samples, axis=0).tolist() == [[60, 100, 0, 0]] * 89


def test_shuffled_rows_are_no_change_of_the_clock(read):
    times = np.random.default_rng(0).permutation(400) * 30
    track = read("t,x,y,z\n" + "".join(f"{t},{t},0,0\n" for t in times))
    assert track.time_s.tolist() == track.position_m[:, 0].tolist() == sorted(times)


@pytest.mark.parametrize(
    ("start", "step", "move_m", "unit", "step_s"),
    [(7e6, 20000, 1, "us", 0.02), (0, 600, 4e6, None, 600), (17e8, 180, 1, None, 180)],
    ids=["drone", "satellite", "moored ship"],
)
def test_long_steps(read, start, step, move_m, unit, step_s):
    rows = "".join(f"{start + n * step},{n * move_m},0,0\n" for n in range(9))
    assert read("t,x,y,z\n" + rows, time_unit=unit).step_s == step_s


@pytest.mark.parametrize(
    ("pressure", "valid", "expected"),
    [
        (lambda n: -400, lambda n: True, lambda n: 200 + 3 * n),
        (lambda n: (170 + 3 * n) * (n < 60), lambda n: True, lambda n: 170 + 3 * n + 30 * (n > 59)),
        (lambda n: 170 + 3 * min(n, 20), lambda n: True, lambda n: 170 + 3 * n + 30 * (n >= 20)),
        (lambda n: 0, lambda n: n % 9, lambda n: 200 + 3 * n),
        (lambda n: 3 * n - 30, lambda n: n % 9, lambda n: 3 * n - 30),
    ],
    ids=["dead", "dies", "sticks", "no sensor, no fix", "through 0, no fix"],
)
def test_igc_takes_the_altitude_that_works(read, pressure, valid, expected):
    fixes = [
        f"B10{n // 60:02}{n % 60:02}4600000N00700000E{'A' if valid(n) else 'V'}"
        f"{pressure(n):05}{200 + 3 * n if valid(n) else 0:05}"
        for n in range(64)
    ]
    track = read("\n".join(fixes), "a.igc")
    assert track.position_m[:, 2] == pytest.approx([expected(n) for n in track.rows], abs=1e-3)
    assert len(track) == sum(bool(valid(n) or pressure(1)) for n in range(64))


@pytest.mark.parametrize(("pressure", "metres"), [("00500", 500), ("00000", 540)])
def test_igc_through_midnight_with_a_damaged_fix(read, pressure, metres):
    fixes = [
        f"B2359594600000S00700000WA{pressure}00540",
        "B00000046",
        f"B0000014600100S00700000WA{pressure}00540",
    ]
    track = read("\r\n".join(["AXXX", "HFDTE010120", *fixes, "G00"]), "a.igc.gz")
    assert (track.anchor, track.rows.tolist(), track.step_s) == ((-46, -7), [0, 2], 2)
    np.testing.assert_allclose(track.position_m[1], [0, -185.25, metres], atol=0.05)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "a,b,c,d\n1,2,3,4\n", "position columns not found among 'a'"),
        ("a.csv", "when,x,y,z\n1,2,3,4\n", "a time column not found"),
        ("a.csv", "t,x,y,depth\n1,2,3,4\n", "position columns not found"),
        ("a.csv", "1,2,3,4,5\n1,2,3,4,5\n", "no header"),
        ("a.csv", "t,x,y,z\n0,1,2,3\n1,one,2,3\n2,1,2,3\n", "line 3: 'one'"),
        ("a.csv", "t,x (furlongs),y,z\n0,1,2,3\n", "'furlongs'"),
        ("a.csv", "t,lat,lon,alt\n0,4612.5,1249.7,3\n", "decimal degrees"),
        ("a.csv", "t,x,y,z,icao24\n0,1,2,3,4\n0,1,2,3,5\n", "2 platforms"),
        ("a.json", '[{"t": 0, "x": 1', "not valid JSON"),
        ("a.json", "[1, 2]", "list of records"),
        ("a.json", '[{"t": 0, "x": "far", "y": 0, "z": 0}]', "record 0: 'x' = 'far'"),
        ("a.json", '[{"t": 0, "x": null, "y": 0, "z": 0}]', "'x' has no values"),
        ("a.csv", "t,x,y,z\n42902.30,1,2,3\n42902.30006,1,2,3\n", "count of days"),
        ("a.csv", "t,x,y,z\n42902.5,1,2,3\n42902.506944,9,2,3\n", "count of days"),
        ("a.csv", "t,x,y,z\n5000,0,0,0\n5020,1,0,0\n5040,2,0,0\n", "--time-unit us, ms"),
        ("a.csv", "t,x,y,z\n2000000000,0,0,0\n2000004000,1,0,0\n", "--time-unit us, ms"),
        ("a.csv", "t,lat,lon,altitude,icao24\n0,5,8,10972.8,7\n", "--altitude-unit m"),
        ("a.csv", "t,position,alt\n0,5,8\n", "not latitude,longitude"),
        ("a.csv", "t,x,y,z\n" + "".join(f"{n % 20},{n},0,0\n" for n in range(40)), "at row 20"),
        ("a.json", '{"timestamp": 0, "trace": [[1, 2]]}', "readsb trace"),
        ("a.csv", "t;x;y;z\n0;5;8;3.000\n1;6;8;3.025\n", "line 2: '3.000' may have a thousands"),
        ("a.gpx", "<gpx><trk>", "not valid GPX"),
        ("a.gpx", "<gpx></gpx>", "no track points"),
        ("a.igc", "AXXX\nHFDTE010120\n", "no fixes"),
    ],
)
def test_an_unreadable_file_names_itself_and_the_cause(read, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(text, name)
