import numpy as np
import pytest
from typer.testing import CliRunner

from notchcast.article import notching, prediction
from notchcast.article.forecasters import ARTICLE, DEFAULT, LSTM, REACT, fit_gpr, new_forecaster
from notchcast.article.prediction import COASTED, SCORED, SENSED
from notchcast.cli import article as command
from notchcast.cli import build_app
from notchcast.errors import InputError
from notchcast.rig.scenarios.paths import Ship


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("article") / "new"


@pytest.fixture(scope="module")
def printed(out):
    """The command's six tables, each as the cells of each named row."""
    arguments = ["article", "--out", str(out), "--seeds", "1", "--lstm-seeds", "0"]
    result = CliRunner().invoke(build_app(), arguments)
    assert result.exit_code == 0, result.output
    tables = [part.splitlines()[2:] for part in result.stdout.split("\n\n") if part.startswith("|")]
    rows = [[[cell.strip() for cell in row.split("|")[1:-1]] for row in table] for table in tables]
    names = ("one_step", "coasted", "angle", "null", "sir", "seconds")
    return {
        name: {row[0]: row[1:] for row in table} for name, table in zip(names, rows, strict=True)
    }


def ours(cell):
    """A cell's computed numbers, without the published one."""
    return [float(number) for number in cell.partition("[")[0].split("/")]


def test_both_figures_are_saved(printed, out):
    assert [path.read_bytes()[:4] for path in out.iterdir()] == [b"\x89PNG"] * 2


def test_published_figures_stand_in_their_own_cells(printed):
    assert printed["one_step"]["GPR"][2].endswith("[13]")
    assert printed["coasted"][ARTICLE][0].endswith("[0.511]")
    assert printed["angle"][ARTICLE][0].endswith("[0.134]")
    assert printed["null"][ARTICLE][0].endswith("[-152.9]")
    assert printed["sir"]["One tone, the article's notch"][2].endswith("[36.8]")
    assert printed["seconds"]["GPR"][1].endswith("[0.95]")


def test_the_printed_errors_in_frequency_follow_from_the_patterns(printed):
    one_step, coasted = printed["one_step"], printed["coasted"]
    # Reacting to a sweep gets two of five sub-channels wrong on every pulse.
    assert ours(one_step[REACT][1]) == [SCORED * 2 / 5, SCORED]
    # Held, it is right on two pulses of the triangle's eight.
    assert ours(coasted[REACT][1]) == pytest.approx([0.75 * 2 / 5, 0.75], abs=0.015)
    for table in one_step, coasted:
        assert ours(table[DEFAULT][1]) == [0, 0]
        assert [ours(cells[3]) for cells in table.values()] == [[0, 0]] * 5  # the barrage


def test_the_printed_errors_in_angle_follow_from_the_ships_path(printed):
    path_deg, angle = Ship().true_deg(SENSED + COASTED), printed["angle"]
    coasted, steps, one_step = (ours(cell)[0] for cell in angle[REACT][:3])
    assert coasted == pytest.approx(np.abs(path_deg[SENSED:] - path_deg[SENSED - 1]).mean(), 0.01)
    assert one_step == pytest.approx(np.abs(np.diff(path_deg[:SENSED]))[-SCORED:].mean(), 0.01)
    assert steps == 0
    assert ours(angle[DEFAULT][1]) == [COASTED]


def test_the_printed_gains_are_those_of_a_correct_notch(printed):
    assert -40 < ours(printed["null"][REACT][0])[0] < -30
    assert ours(printed["null"][DEFAULT][0])[0] < -100
    unnotched, reacting, _, predicting = (
        ours(cell)[1] for cell in printed["sir"]["Eight tones, notchcast's notch"]
    )
    assert max(unnotched, reacting) < 0
    # With the interferer gone, what is left is 10 dB of SNR on 1024 samples, less the notch.
    assert 35 < predicting < 10 + 10 * np.log10(1024)


def test_asking_for_the_lstm_without_pytorch_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"notchcast\[lstm\]"):
        command.article(tmp_path, lstm_seeds=1)


def test_predictions_line_up_with_the_pulses_that_they_are_for():
    runs = prediction.run(REACT, "markov", seeds=2)
    assert np.array_equal(runs.predicted[:, 1 : SCORED + 1] > 0.5, runs.true[:, :SCORED])
    assert runs.wrong.any()


@pytest.mark.parametrize("model", [DEFAULT, "GPR"])
def test_the_sweep_is_learned_and_coasted(model):
    assert not prediction.run(model, "sweep", seeds=1).wrong.any()


def test_the_articles_model_coasts_as_well_as_published():
    assert (
        np.median(prediction.run(ARTICLE, "clean", seeds=5).error_deg[:, SCORED:].mean(1)) < 0.134
    )


def test_the_gpr_is_the_formula():
    x, y = np.split(np.random.default_rng(0).normal(0, 4, (21, 2)), 2, axis=1)
    k = 3.5**2 * np.exp(-((x - x.T) ** 2) / (2 * 6.2**2))
    mean = y[:20].mean()
    expected = mean + k[20, :20] @ np.linalg.solve(k[:20, :20] + 0.04 * np.eye(20), y[:20] - mean)
    assert fit_gpr(x[:20], y[:20], 0)(x) == pytest.approx(expected)


def test_the_lstm_learns_an_alternation():
    pytest.importorskip("torch")
    forecaster, states = new_forecaster(LSTM, False, 0), np.eye(5)[[0, 3] * 12]
    for state in states[:20]:
        forecaster.observe(state)
    assert np.array_equal(forecaster.forecast(4) > 0.5, states[20:])


def test_a_predicted_null_is_far_deeper_than_a_sensed_one():
    nulls_deg = [notching.predicted_bearing_deg(model, 0) for model in (REACT, DEFAULT)]
    assert nulls_deg == pytest.approx([-4.2, -4.3], abs=1e-3)
    sensed_db, predicted_db = (notching.beam_db(null, np.array(-4.3)) for null in nulls_deg)
    assert -40 < sensed_db < -30
    assert predicted_db < -100


def test_the_articles_notch_stops_only_its_own_tone():
    centred, spread = (notching.sweep_figures(DEFAULT, "article", c).sinr_db for c in (True, False))
    assert centred > 36.8
    assert spread < 0
