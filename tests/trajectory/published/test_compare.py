import json

import numpy as np
import pytest
from rich.console import Console
from typer.testing import CliRunner

from notchcast.cli import build_app
from notchcast.errors import InputError
from notchcast.trajectory.published.comparison import METHODS
from notchcast.trajectory.published.metrics import score
from notchcast.trajectory.published.report import describe

RADIUS_M, TURN = 1000.0, 0.1


def run(folder, samples, *options):
    """A level circle, whose z is a constant 0."""
    t = np.arange(samples)
    rows = np.column_stack([t, RADIUS_M * np.cos(TURN * t), RADIUS_M * np.sin(TURN * t), 0 * t])
    np.savetxt(folder / "a.csv", rows, "%.6f", ",", header="t,x,y,z", comments="")
    arguments = ["compare", str(folder / "a.csv"), *options]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    return json.loads(run(tmp_path_factory.mktemp("track"), 400, "--json"))


def test_scores_match_their_formulas():
    scores = score(np.array([2.0, 1, 1, 7, 9]), np.array([1.0, 0, 2, 4, np.nan]))
    assert scores == pytest.approx(
        {"rmse": 3**0.5, "mae": 1.5, "mape": 75, "correlation": 12.75 / (24.75 * 8.75) ** 0.5}
    )


def test_every_method_is_scored_against_the_right_samples(comparison):
    methods = comparison["methods"]
    assert tuple(methods) == METHODS
    assert comparison["horizons"] == [1, 2, 4, 6]
    second_difference_m = 2 * RADIUS_M * (1 - np.cos(TURN))
    assert methods["constant velocity"][0]["rmse_3d"] == pytest.approx(second_difference_m, 1e-4)
    step_m = RADIUS_M * TURN  # the error of scoring one sample out of line
    assert all(scores[0]["rmse_3d"] < step_m / 2 for scores in methods.values())
    assert methods["IGA-VNN"][0]["z"] == {"rmse": 0, "mae": 0, "mape": None, "correlation": None}


@pytest.mark.parametrize(("axis", "title"), [(None, "RMSE, m (3-D)"), ("z", "MAPE, % (z)")])
def test_the_tables(comparison, axis, title):
    console = Console(width=80, record=True)
    console.print(describe(comparison, axis))
    text = console.export_text()
    assert title in text
    assert all(text.count(f"\n{name} ") == 4 for name in METHODS)


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [(120, [], "too short"), (300, ["--train=1"], "smaller share"), (300, ["--delay=2"], "both")],
)
def test_what_cannot_be_compared_is_refused(tmp_path, samples, options, cause):
    with pytest.raises(InputError, match=cause):
        run(tmp_path, samples, *options)
