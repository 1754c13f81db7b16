import numpy as np
import pytest
from typer.testing import CliRunner

from notchcast.article import notching, prediction
from notchcast.article.forecasters import ARTICLE, DEFAULT, LSTM, REACT, fit_gpr, new_forecaster
from notchcast.article.prediction import SCORED
from notchcast.cli import article as command
from notchcast.cli import build_app
from notchcast.errors import InputError


def test_the_command_prints_every_table_and_saves_both_figures(tmp_path):
    arguments = ["article", "--out", str(tmp_path / "new"), "--seeds", "1", "--lstm-seeds", "0"]
    result = CliRunner().invoke(build_app(), arguments)
    assert result.exit_code == 0, result.output
    assert all(f"[{figure}]" in result.stdout for figure in (13, 0.511, 0.134, -152.9, 36.8, 0.95))
    assert [path.read_bytes()[:4] for path in (tmp_path / "new").iterdir()] == [b"\x89PNG"] * 2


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
