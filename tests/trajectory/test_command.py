import json

import numpy as np
import pytest
from typer.testing import CliRunner

from notchcast.cli import build_app
from notchcast.errors import InputError


def run(*words):
    result = CliRunner().invoke(build_app(), ["forecast", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def write(path, samples, header="t,x,y,z"):
    np.savetxt(path, samples, delimiter=",", header=header, comments="")
    return path


def predict(path, *words):
    out = path.with_name("out.csv")
    run(path, "--predictions", out, *words)
    return np.loadtxt(out, delimiter=",", skiprows=1)


def test_the_contract(flight, tmp_path):
    samples, out = flight[:400].samples, tmp_path / "out.csv"
    samples[[10, 350], 1] = np.nan
    track = write(tmp_path / "$a_[b]$.csv", samples)
    options = ["--train", 0.75, "--horizons", "1,2,4,6", "--plot", tmp_path / "p.png", "--json"]
    result = run(track, "--predictions", out, *options)
    assert out.read_text().startswith("origin,horizon,x,y,z\n299,1,")
    table = np.loadtxt(out, delimiter=",", skiprows=1)
    origins = [row for row in range(299, 400) if row != 350]
    assert table[:, :2].tolist() == [[origin, h] for origin in origins for h in (1, 2, 4, 6)]
    misses = table[:-4:4, 2:] - samples[np.array(origins[:-1]) + 1, 1:]
    rmse = np.sqrt(np.nanmean((misses**2).sum(axis=1)))
    assert json.loads(result.stdout)["horizons"][0]["rmse_m"] == pytest.approx(rmse)
    assert rmse < 20
    assert "'x' is taken as m." in result.stderr
    assert (tmp_path / "p.png").stat().st_size > 10_000


@pytest.mark.parametrize("geodetic", [False, True])
@pytest.mark.parametrize("origin", [224, 260])
def test_samples_after_an_origin_cannot_change_its_forecast(flight, tmp_path, geodetic, origin):
    rng = np.random.default_rng(0)
    samples = flight[np.delete(np.arange(310), rng.choice(200, 10, replace=False))].samples
    samples[[100, origin - 2], 1:] = samples[[99, origin - 3], 1:]
    samples[origin, 1] += 1e5 * (origin == 260)  # a glitch, which later samples would give away
    if geodetic:
        samples[:, 1:3] = samples[:, 1:3] * 1e-5 + [50, 179.9]
    header = "t,lat,lon,alt" if geodetic else "t,x,y,z"
    before = predict(write(tmp_path / "a.csv", samples, header), "--bounds")

    later = samples[origin + 1 :]
    later[:, 0] += np.arange(len(later)) * 7.3
    later[:, 1:] += rng.normal(0, 1, (len(later), 3)) * [1, 1, 500]
    later[::3, 2] = np.nan
    after = predict(write(tmp_path / "b.csv", samples, header), "--bounds")
    kept = (before[:, 0] <= origin).sum()
    assert kept == 4 * (origin - 223)
    np.testing.assert_array_equal(before[:kept], after[:kept])
    assert not np.array_equal(before[-1, 2:], after[-1, 2:])


def test_deleting_later_rows_changes_no_forecast(flight, tmp_path):
    whole = predict(write(tmp_path / "a.csv", flight[:300].samples), "--train", 0.75)
    cut = predict(write(tmp_path / "b.csv", flight[:250].samples), "--train", 0.9)
    np.testing.assert_array_equal(whole[: 4 * 26], cut)


@pytest.mark.parametrize("missing", [[], [90, 91]])
def test_a_horizon_is_a_time_and_an_uneven_file_is_told_so(tmp_path, missing):
    time_s, out = np.delete(np.arange(100.0), missing), tmp_path / "out.csv"
    shown = run(write(tmp_path / "a.csv", time_s[:, None] * [1, 10, 0, 1]), "--predictions", out)
    assert ("uneven in time" in shown.stdout) == bool(missing)
    origin, horizon, x = np.loadtxt(out, delimiter=",", skiprows=1).T[:3]
    np.testing.assert_allclose(x, 10 * (time_s[origin.astype(int)] + horizon), atol=1e-3)


def test_a_saved_model_gives_the_same_predictions(flight, tmp_path):
    track, saved = write(tmp_path / "a.csv", flight[:250].samples), tmp_path / "m.npz"
    trained = predict(track, "--save", saved, "--horizons", "3,10")
    np.testing.assert_array_equal(predict(track, "--model", saved, "--train", 0.75), trained)
    first = predict(track, "--model", saved, "--bounds", "--plot", tmp_path / "p.png")[0]
    assert first[[0, 1, 5]].tolist() == [0, 3, np.inf]
    with pytest.raises(InputError, match="horizons 3,10 only"):
        run(track, "--model", saved, "--horizons", "1")
    with pytest.raises(InputError, match="2 s apart"):
        run(write(tmp_path / "b.csv", flight[::2].samples), "--model", saved)


def test_training_on_everything_forecasts_past_the_end(tmp_path):
    track = write(tmp_path / "a.csv", np.arange(40.0)[:, None] * [1, 10, 0, 1])
    shown = run(track, "--train", 1, "--plot", tmp_path / "p.svg").stdout
    assert "6 s after the last sample: x, y, z = 450.0, 0.0, 45.0 m" in shown


@pytest.mark.parametrize(
    ("rows", "speed", "words", "cause"),
    [
        (20, 1, [], "too short: 15 samples"),
        (100, 0, [], "constant"),
        (100, 1, ["--train", 75], "from 0 to 1"),
        (100, 1, ["--horizons", "0,1"], "from 1 to"),
        (100, 1, ["--horizons", "1.5"], "whole numbers"),
        (100, 1, ["--predictions", "a.csv"], "would overwrite"),
        (100, 1, ["--predictions", "b", "--save", "b"], "would overwrite"),
        (100, 1, ["--save", "nowhere/b"], "no folder"),
        (100, 1, ["--plot", "b.txt"], ".png"),
    ],
)
def test_refusals_name_their_cause(tmp_path, monkeypatch, rows, speed, words, cause):
    monkeypatch.chdir(tmp_path)
    track = write(tmp_path / "a.csv", np.arange(rows)[:, None] * [1, speed, 0, 0])
    before = track.read_bytes()
    with pytest.raises(InputError, match=cause):
        run(track, *words)
    assert track.read_bytes() == before
