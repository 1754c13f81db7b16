import json

import numpy as np
import pytest
from typer.testing import CliRunner

from notchcast.cli import build_app
from notchcast.errors import InputError
from notchcast.trajectory.chaos import read_series
from notchcast.trajectory.chaos.systems import SYSTEMS

HENON = SYSTEMS["Hénon map"].draw(1000, seed=0).round(6)


def run(*arguments):
    return CliRunner().invoke(build_app(), ["chaos", *map(str, arguments)], catch_exceptions=False)


def write(path, header, row):
    lines = [row(n, x) for n, x in enumerate(HENON)]
    path.write_text("\n".join([*header, *lines]) + "\n", encoding="utf-8")
    return path


def test_json_has_the_contracted_keys(tmp_path):
    result = json.loads(run(write(tmp_path / "a.csv", [], lambda n, x: f"{x}"), "--json").stdout)
    assert (result["delay"], result["dimension"], result["chaotic"]) == (1, 2, True)
    assert result["lyapunov"] == pytest.approx(0.419, rel=0.08)


def test_the_report_and_plot_take_any_file_name(tmp_path):
    path = write(tmp_path / r"$\bad{$ [red].csv", ["t,x"], lambda n, x: f"{n / 10},{x}")
    report = run(path, "--plot", tmp_path / "plot.png").stdout
    assert "The series is chaotic." in report
    assert "per time unit" in report
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("header", "row", "column", "step"),
    [
        (["x"], lambda n, x: f"{x}", None, None),
        (["\ufeffA title", "", "Value"], lambda n, x: f"{x}\r", None, None),
        (["x"], lambda n, x: f"{x}".replace(".", ","), None, None),
        (["x,remarks"], lambda n, x: f"{x},fine", None, None),
        ([",x"], lambda n, x: f"{n},{x}", None, None),
        ([], lambda n, x: f"{n * 0.5} {x}", None, None),
        (["Time (s);x"], lambda n, x: f"{n / 4};{x}".replace(".", ","), None, 0.25),
        (["time,x"], lambda n, x: f"12:{n // 60:02}:{n % 60:02},{x}", None, 1),
        (["t,x"], lambda n, x: f"{999 - n},{HENON[999 - n]}", None, 1),
        (["t,x,Y"], lambda n, x: f"{n},0,{x}", "y", 1),
        ([], lambda n, x: f"0,{x},1", "2", None),
    ],
)
def test_tables_as_people_save_them(tmp_path, header, row, column, step):
    series = read_series(write(tmp_path / "a.csv", header, row), column)
    assert series.values.tolist() == HENON.tolist()
    assert series.step == step


@pytest.mark.parametrize(
    ("array", "column"),
    [(HENON, None), (HENON[:, None], None), (HENON[None], None), (np.c_[-HENON, HENON], "2")],
)
def test_npy(tmp_path, array, column):
    np.save(tmp_path / "a.npy", array)
    assert read_series(tmp_path / "a.npy", column).values.tolist() == HENON.tolist()


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        (["x,y"], lambda n, x: f"{x},{x}", "2 columns of data; give --column one of 'x', 'y'"),
        (["x"], lambda n, x: "nan" if n == 7 else f"{x}", "line 9: no finite value"),
        (["t,x"], lambda n, x: f"{n + 5 * (n > 9)},{x}", "line 12: the time breaks its step"),
        (["time_s,x"], lambda n, x: f"{n if n != 7 else ''},{x}", "line 9: .* its step of 1;"),
        (["t,x"], lambda n, x: f"{45000 + n / 24},{x}", "count of days; give --time-unit d"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, header, row, cause):
    with pytest.raises(InputError, match=cause):
        read_series(write(tmp_path / "a.csv", header, row))


@pytest.mark.parametrize(
    ("title", "time", "unit", "step_s"),
    [
        ("time", lambda n: 45000 + n / 1440, "d", 60),
        ("time_ms", lambda n: 5 * n, None, 0.005),
        ("timestamp", lambda n: 17 * 10**11 + 250 * n, None, 0.25),
        ("time", lambda n: f"2024-10-27 02:{n // 10 % 60:02}:{n % 10 * 6:02}", None, 6),
        ("t", lambda n: n / 100, None, None),
    ],
)
def test_the_step_is_in_seconds_if_its_unit_is_known(tmp_path, title, time, unit, step_s):
    path = write(tmp_path / "a.csv", [f"{title},x"], lambda n, x: f"{time(n)},{x}")
    assert read_series(path, time_unit=unit).step_s == pytest.approx(step_s)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="not a readable"):
        read_series(tmp_path / "a.npy")


def test_the_plot_cannot_overwrite_the_input(tmp_path):
    path = write(tmp_path / "a.svg", [], lambda n, x: f"{x}")
    with pytest.raises(InputError, match="would overwrite"):
        run(path, "--plot", path)
    assert read_series(path).values.size == HENON.size


@pytest.mark.parametrize(
    ("top", "row", "said"),
    [
        ("x\nERR", "{1}", "'ERR' was taken as a name; values start on line 3"),
        ("0,about 1.5", "{0},{1}", "'about 1.5' was taken as a name"),
        ("0", "{1}", "left out"),
        (",0", "{0},{1}", "'0' was taken as a name"),
    ],
)
def test_no_first_row_is_dropped_in_silence(tmp_path, top, row, said):
    values, path = [1000.5, 1000.25, 1000.75, 1000.5], tmp_path / "series.csv"
    path.write_text("\n".join([top, *(row.format(*each) for each in enumerate(values)), ""]))
    series = read_series(path)
    assert series.values.tolist() == values
    assert said in " ".join(series.notes)


def test_a_first_value_with_a_unit_is_no_header(tmp_path):
    (path := tmp_path / "series.csv").write_text("x\n0.3 V\n0.84\n0.53\n0.99\n")
    with pytest.raises(InputError, match="line 2"):
        read_series(path)
