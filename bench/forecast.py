"""The default track model against tuned filterpy Kalman and IMM filters.

Every track is trained or tuned on its first 75% and scored on the rest. Four filters are
tuned, each by least squares on the forecast errors that are scored, and filterpy then runs them.
They get the samples that the model did not reject as stale or wild, and the same truths. The
yardstick at each horizon is whichever filter turns out best on the scored quarter.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy.stats import gmean

from bench.pages import DOCS, main, table
from notchcast.trajectory import report
from notchcast.trajectory.baselines import IMM_FILTERS, KALMAN_FILTERS, Textbook, tune_textbook
from notchcast.trajectory.evaluation import Evaluation, rmse_m, split
from notchcast.trajectory.files import read_track
from notchcast.trajectory.model import HORIZONS, TrackModel
from notchcast.trajectory.track import Track
from notchcast_kernels.positions.platform import RESTART

FLIGHTS = ("napret.igc", "belevingsvlucht.json.gz", "toulouse.json.gz")
RATIOS = ["× Kalman", "× 2-mode IMM", "× turning IMM", "× own filter", "90% bounds cover"]
SETTLING = 300  # samples that filterpy runs before the first origin


def new_filterpy(peer: Textbook, position_m: np.ndarray) -> KalmanFilter | IMMEstimator:
    filters = [KalmanFilter(dim_x=9, dim_z=3) for _ in peer.modes]
    for each in filters:
        each.x, each.P = np.append(position_m, np.zeros(6)), np.diag(peer.start)
        each.H, each.R = np.eye(3, 9), np.diag(peer.noise)
    if len(filters) == 1:
        return filters[0]
    return IMMEstimator(filters, np.ones(len(filters)), peer.switch)


def run_filterpy(peer: Textbook, track: Track) -> np.ndarray:
    steps, kinds = peer.intervals(track)
    transitions, process_noises = peer.matrices(steps)
    states, chances = [], []
    for position_m, kind in zip(track.position_m, kinds, strict=True):
        if kind < 0:
            estimator = new_filterpy(peer, position_m)
            filters = getattr(estimator, "filters", [estimator])
        else:
            for each, move, process_noise in zip(
                filters, transitions[kind], process_noises[kind], strict=True
            ):
                each.F, each.Q = move, process_noise
            estimator.predict()
            estimator.update(position_m)
        states.append([each.x.copy() for each in filters])
        chances.append(np.array(getattr(estimator, "mu", [1.0])))
    return peer.extrapolate(np.array(states), np.array(chances), HORIZONS)


def peer_errors(evaluation: Evaluation) -> np.ndarray:
    """(filters, horizons) RMSE."""
    track, trained = evaluation.track, evaluation.trained
    usable = evaluation.model.forecast(track).statuses <= RESTART
    clean, scored = track[usable], int(evaluation.usable.sum())
    errors = []
    for modes in KALMAN_FILTERS + IMM_FILTERS:
        _, peer = tune_textbook(modes, clean[: usable[:trained].sum()], HORIZONS)
        forecasts = run_filterpy(peer, clean[-scored - SETTLING :])[-scored:]
        errors.append(rmse_m(forecasts, evaluation.truth_m[evaluation.usable]))
    return np.array(errors)


def compare(path: Path) -> tuple[Evaluation, np.ndarray, list[float], list[float]]:
    """Also the RMSE at each horizon, its ratio to each yardstick, and the bounds' coverage."""
    track = read_track(path)
    trained = split(track, 0.75)
    model = TrackModel.train(track[:trained])
    evaluation = Evaluation(track, trained, model)
    filter_only = TrackModel(model.step_s, model.weights._replace(largest_unit_m=np.zeros(2)))
    own, base = (
        rmse_m(each.forecast(track, trained - 1).position_m, evaluation.truth_m)
        for each in (model, filter_only)
    )
    peers = peer_errors(evaluation)
    covered = [row["coverage"] for row in evaluation.summary()["horizons"]]
    yardsticks = (peers[:2].min(axis=0), peers[:3].min(axis=0), peers.min(axis=0), base)
    return evaluation, own, [gmean(own / yardstick) for yardstick in yardsticks], covered


def cells(ratios, covered=None) -> list[str]:
    ends = dict.fromkeys(f"{100 * end(covered):.0f}" for end in (np.min, np.max)) if covered else ()
    spread = "–".join(ends) + "%" if ends else ""
    return [*(f"{ratio:.2f}" for ratio in ratios), spread]


def flights(data: Path) -> str:
    results, rows = [compare(data / name) for name in FLIGHTS], []
    for name, (evaluation, own, ratios, covered) in zip(FLIGHTS, results, strict=True):
        errors = " / ".join(f"{value:.3g}" for value in own)
        step = f"{evaluation.model.step_s:g} s"
        rows.append([name.partition(".")[0], step, errors, *cells(ratios, covered)])
    rows.append(["geometric mean", "", "", *cells(gmean([result[2] for result in results]))])
    report.plot(results[0][0], FLIGHTS[0]).savefig(DOCS / "images/forecast.png", dpi=80)
    return table(["Flight", "Step", "RMSE at 1 / 2 / 4 / 6 steps, m", *RATIOS], rows)


def other_flights(data: Path) -> str:
    """Every track in the folder `traffic` within the data."""
    _, _, ratios, covered = zip(*map(compare, sorted((data / "traffic").iterdir())), strict=True)
    rows = [
        ["geometric mean", *cells(gmean(ratios))],
        ["worst", *cells(np.max(ratios, 0), covered)],
    ]
    return table([f"{len(ratios)} flights", *RATIOS], rows)


def airliners(data: Path) -> str:
    """Each aircraft of Stone Soup's OpenSky sample with 15 minutes of reports."""
    ratios, covered = [], []
    with TemporaryDirectory() as folder:
        for name, reports in pd.read_csv(data / "OpenSky_Plane_States.csv").groupby("icao24"):
            if len(reports) < 90:
                continue
            reports.to_csv(path := Path(folder, f"{name}.csv"), index=False)
            track = read_track(path)
            trained = split(track, 0.75)
            summary = Evaluation(track, trained, TrackModel.train(track[:trained])).summary()
            scores = pd.DataFrame(summary["horizons"])
            if scores.scored.all():
                ratios.append(scores.rmse_m / scores.constant_velocity_rmse_m)
                covered.append(scores.coverage)
    rows = [
        ["× constant velocity, geometric mean", *(f"{ratio:.2f}" for ratio in gmean(ratios))],
        ["× constant velocity, worst", *(f"{ratio:.2f}" for ratio in np.max(ratios, 0))],
        ["Flights over 1.1 ×", *np.sum(np.array(ratios) > 1.1, 0)],
        ["90% bounds cover, mean", *(f"{share:.0%}" for share in np.mean(covered, 0))],
    ]
    return table([f"{len(ratios)} flights", *(f"{10 * steps} s ahead" for steps in HORIZONS)], rows)


if __name__ == "__main__":
    main("forecast", flights, other_flights, airliners)
