"""The default track model against tuned filterpy Kalman and IMM filters.

    python -m bench.forecast FOLDER [--figure docs/images/forecast.png]

Every track in FOLDER is trained or tuned on its first 75% and scored on the rest. Four filters are
tuned, each by least squares on the forecast errors that are scored, and filterpy then runs them.
They get the samples that the model did not reject as stale or wild, and the same truths. The
yardstick at each horizon is whichever filter turns out best on the scored quarter.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy.stats import gmean

from notchcast.errors import InputError
from notchcast.trajectory import report
from notchcast.trajectory.baselines import IMM_FILTERS, KALMAN_FILTERS, Textbook, tune_textbook
from notchcast.trajectory.evaluation import Evaluation, rmse_m, split
from notchcast.trajectory.files import read_track
from notchcast.trajectory.model import HORIZONS, TrackModel
from notchcast.trajectory.track import Track
from notchcast_kernels.positions.follower import RESTART

PATTERNS = ("*.igc", "*.json", "*.json.gz")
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
    moves, shakes = peer.matrices(steps)
    states, chances = [], []
    for position_m, kind in zip(track.position_m, kinds, strict=True):
        if kind < 0:
            estimator = new_filterpy(peer, position_m)
            filters = getattr(estimator, "filters", [estimator])
        else:
            for each, move, shake in zip(filters, moves[kind], shakes[kind], strict=True):
                each.F, each.Q = move, shake
            estimator.predict()
            estimator.update(position_m)
        states.append([each.x.copy() for each in filters])
        chances.append(np.array(getattr(estimator, "mu", [1.0])))
    return peer.extrapolate(np.array(states), np.array(chances), HORIZONS)


def peer_errors(evaluation: Evaluation) -> np.ndarray:
    """(filters, horizons) RMSE."""
    track, trained = evaluation.track, evaluation.trained
    usable = evaluation.model.forecast(track).fates <= RESTART
    clean, scored = track[usable], int(evaluation.usable.sum())
    errors = []
    for modes in KALMAN_FILTERS + IMM_FILTERS:
        _, peer = tune_textbook(modes, clean[: usable[:trained].sum()], HORIZONS)
        forecasts = run_filterpy(peer, clean[-scored - SETTLING :])[-scored:]
        errors.append(rmse_m(forecasts, evaluation.truth_m[evaluation.usable]))
    return np.array(errors)


def compare(path: Path) -> tuple[Evaluation, list[float]]:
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
    ratios = [gmean(own / yardstick) for yardstick in yardsticks]
    print(
        f"| {path.name.partition('.')[0]} | {len(track)} | {model.step_s:g} "
        f"| {' / '.join(f'{value:.1f}' for value in own)} "
        f"| {' | '.join(f'{ratio:.3f}' for ratio in ratios)} "
        f"| {100 * min(covered):.0f}–{max(covered):.0%} |",
        flush=True,
    )
    return evaluation, ratios


def training_time_s(track: Track) -> float:
    start = time.process_time()
    TrackModel.train(track[:4000])
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--figure", type=Path, help="draw the first flight")
    arguments = parser.parse_args()
    print(
        "| flight | samples | step, s | RMSE at 1 / 2 / 4 / 6 steps, m | × Kalman "
        "| × best with 2-mode IMM | × best with turning IMM | × own filter | bounds cover |"
    )
    print("|---" * 9 + "|")
    results = []
    for path in (path for pattern in PATTERNS for path in sorted(arguments.folder.glob(pattern))):
        try:
            results.append((path, *compare(path)))
        except InputError as error:
            print(f"| {path.name} | {error} |")
    means = gmean([ratios for *_, ratios in results])
    print(f"| geometric mean | | | | {' | '.join(f'{mean:.3f}' for mean in means)} | |")
    longest = max((evaluation.track for _, evaluation, _ in results), key=len)
    print(
        f"\nTraining on {min(len(longest), 4000)} samples: {training_time_s(longest):.1f} s of CPU"
    )
    if arguments.figure:
        path, evaluation, _ = results[0]
        report.plot(evaluation, path.name).savefig(arguments.figure, dpi=80)


if __name__ == "__main__":
    main()
