"""What the improved genetic algorithm adds to gradient descent, and the model on real flights."""

import numpy as np
from scipy.stats import gmean

from bench.pages import main, table
from notchcast.trajectory.chaos import analyse
from notchcast.trajectory.chaos.systems import SYSTEMS
from notchcast.trajectory.evaluation import split
from notchcast.trajectory.files import read_track
from notchcast.trajectory.published import NetworkLearner, Scale
from notchcast.trajectory.published.comparison import compare
from notchcast.trajectory.published.forecaster import cc_embedding, examples
from notchcast.trajectory.published.genetic import IMPROVED, PLAIN
from notchcast.trajectory.published.learners import LEARNERS

SAMPLES, SEEDS = 4000, 5
FLIGHTS = ("napret.igc", "toulouse.json.gz", "belevingsvlucht.json.gz")
GA_PASSES = 40 * 101  # over the training data: one for each chromosome of each generation
STARTS = {
    "IGA": NetworkLearner(IMPROVED, goal=0),
    "plain GA": NetworkLearner(PLAIN, goal=0),
    "random": NetworkLearner(None, goal=0),
    "random, equal passes": NetworkLearner(None, goal=0, epochs=NetworkLearner.epochs + GA_PASSES),
}


def errors(series, embedding, learner, seed):
    """One-step RMSE: at the start and end of descent, and on the last quarter."""
    trained = len(series) * 3 // 4
    z = Scale(series[:trained].min(), series[:trained].max()).normalise(series)
    vectors, targets = examples(z[:trained], embedding)
    network = learner.start(vectors, targets, np.random.default_rng(seed))
    start, end = np.sqrt(2 * learner.train(network, vectors, targets)[[0, -1]] / len(targets))
    vectors, targets = examples(z[trained - embedding.span :], embedding)
    return start, end, np.sqrt(np.mean((network(vectors) - targets) ** 2))


def cases(tracks):
    for name in "Hénon map", "Lorenz, dt 0.05", "Mackey–Glass, dt 2":
        series = SYSTEMS[name].draw(SAMPLES, 0)
        yield name, [(series, analyse(series[: SAMPLES * 3 // 4]).embedding)]
    for path in tracks:
        axes = read_track(path).position_m[:SAMPLES].T
        yield path.name, [(x, cc_embedding(x[: len(x) * 3 // 4])) for x in axes]


def starts(data):
    rows = []
    for name, axes in cases(data / flight for flight in FLIGHTS[:2]):
        iga, *others = (
            gmean([errors(*axis, learner, seed) for axis in axes for seed in range(SEEDS)])
            for learner in STARTS.values()
        )
        rows.append([name, *(" / ".join(f"{r:.2f}" for r in iga / other) for other in others)])
    return table(["Series", *list(STARTS)[1:]], rows)


def flights(data):
    def row(name):
        track = read_track(data / name)
        methods = compare(track, split(track, 0.75), (1, 2, 4, 6))["methods"]
        rmse_m = {method: horizons[-1]["rmse_3d"] for method, horizons in methods.items()}
        return [name, *(f"{rmse_m[method] / rmse_m['IMM']:.2g}" for method in LEARNERS)]

    return table(["Flight", *LEARNERS], map(row, FLIGHTS))


if __name__ == "__main__":
    main("iga", starts, flights)
