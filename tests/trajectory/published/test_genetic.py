import numpy as np
import pytest

from notchcast.trajectory.published import genetic
from notchcast.trajectory.published.genetic import IMPROVED, PLAIN, Generation, evolve


def generation(number, best=0.0):
    return Generation(number, 100, np.array(best), np.random.default_rng(0))


def test_roulette_draws_in_proportion_to_fitness():
    drawn = genetic.roulette(np.tile([1.0, 3.0], 5000), np.random.default_rng(0))
    assert (drawn % 2).mean() == pytest.approx(0.75, abs=0.02)


def test_crossover_blends_where_the_parents_differ():
    first, second, late = np.zeros(100), np.eye(100)[70], generation(100)
    for _ in range(50):
        left, right = genetic.cross_where_different(first, second, late)
        assert 0 < left[70] < 1
        np.testing.assert_allclose(left + right, second)


def test_equal_parents_cross_to_themselves():
    genes = np.linspace(-1, 1, 9)
    assert (np.array(genetic.cross_where_different(genes, genes, generation(1))) == genes).all()


@pytest.mark.parametrize(("number", "share"), [(0, 0.9), (50, 0.3), (100, 0.1)])
def test_segments_shorten(number, share):
    now = generation(number)
    children = [genetic.cross_where_different(np.zeros(200), np.ones(200), now) for _ in range(500)]
    assert np.mean([left != 0 for left, _ in children]) == pytest.approx(share / 2, rel=0.1)


def test_mutation_is_rarer_for_the_fit_and_the_late():
    fitness = np.array([1.0, 1.0, 4.0])
    assert genetic.adaptive_rate(fitness, generation(0)) == pytest.approx([0.1, 0.1, 0.055])
    assert genetic.adaptive_rate(fitness, generation(100)) == pytest.approx([0.01] * 3)


def test_mutations_rotate():
    genes = np.full(20_000, 0.5)
    local, shrinking, wide = (
        genetic.rotating_mutation(genes, generation(number, best=0.3)) for number in (3, 1, 2)
    )
    assert (local.mean(), local.std()) == pytest.approx((0.5, 0.2), abs=0.01)
    assert -1 <= shrinking.min() < -0.9 < 0.9 < shrinking.max() <= 1
    assert np.quantile(wide, [0.25, 0.75]) == pytest.approx([-0.5, 1.5], abs=0.06)  # Cauchy
    assert np.abs(genetic.rotating_mutation(genes, generation(97)) - 0.5).max() < 0.02


@pytest.mark.parametrize("operators", [IMPROVED, PLAIN])
def test_evolution_keeps_its_best_and_beats_as_many_random_draws(operators):
    seen = []

    def error(genes):
        assert np.abs(genes).max() <= 1
        seen.append(((genes - 0.3) ** 2).sum())
        return seen[-1]

    best = evolve(error, 12, operators, np.random.default_rng(0))
    drawn = np.random.default_rng(0).uniform(-1, 1, (len(seen), 12))
    assert min(seen) == error(best) < 0.5 * ((drawn - 0.3) ** 2).sum(axis=1).min()
