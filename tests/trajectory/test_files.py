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
        ("a.igc", "AXXX\nHFDTE010120\n", "no fixes"),
    ],
)
def test_an_unreadable_file_names_itself_and_the_cause(read, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(text, name)
