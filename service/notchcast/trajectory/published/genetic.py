"""The genetic algorithms that choose a network's starting weights. Genes lie in [−1, 1]."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from notchcast_kernels.arrays import F64

LOW, HIGH = -1.0, 1.0
CROSSOVER_RATE = 0.8


class Generation(NamedTuple):
    number: int  # g, from 1
    last: int  # G
    best: F64  # the fittest chromosome so far
    random: Generator

    @property
    def remaining(self) -> float:
        return 1 - self.number / self.last


class Operators(NamedTuple):
    cross: Callable[[F64, F64, Generation], tuple[F64, F64]]
    mutation_rate: Callable[[F64, Generation], F64]  # from each chromosome's fitness
    mutate: Callable[[F64, Generation], F64]  # what every gene would become


def evolve(
    error: Callable[[F64], float],
    genes: int,
    operators: Operators,
    random: Generator,
    size: int = 40,
    generations: int = 100,
) -> F64:
    """The best chromosome found. The best of each generation survives unchanged."""

    def fitness_of(population: F64) -> F64:
        return 1 / (np.array([error(each) for each in population]) + 1e-12)

    population = random.uniform(LOW, HIGH, (size, genes))
    fitness = fitness_of(population)
    for number in range(1, generations + 1):
        generation = Generation(number, generations, population[np.argmax(fitness)], random)
        parents = roulette(fitness, random)
        population = population[parents]
        for i in range(0, size - 1, 2):
            if random.random() < CROSSOVER_RATE:
                population[i : i + 2] = operators.cross(
                    population[i], population[i + 1], generation
                )
        # A child has no fitness yet, so its parent's sets the rate.
        rates = operators.mutation_rate(fitness[parents], generation)
        mutating = random.random(population.shape) < rates[:, None]
        mutants = operators.mutate(population, generation).clip(LOW, HIGH)
        population = np.where(mutating, mutants, population)
        population[0] = generation.best
        fitness = fitness_of(population)
    return population[np.argmax(fitness)]


def roulette(fitness: F64, random: Generator) -> np.ndarray:
    """As many indices as there are chromosomes, each with probability f / Σf."""
    return random.choice(fitness.size, fitness.size, p=fitness / fitness.sum())


def cross_where_different(first: F64, second: F64, generation: Generation) -> tuple[F64, F64]:
    """Blend one segment, placed in proportion to Σ|P − Q| over it.

    Its length is k·U·D, with k = 0.1 + 0.8·(1 − g/G)².
    """
    random = generation.random
    share = 0.1 + 0.8 * generation.remaining**2
    length = max(1, round(share * random.random() * first.size))
    differences = np.convolve(np.abs(first - second), np.ones(length), "valid") + 1e-300
    start = random.choice(differences.size, p=differences / differences.sum())
    shift = np.zeros_like(first)
    shift[start : start + length] = random.random() * (second - first)[start : start + length]
    return first + shift, second - shift


def adaptive_rate(fitness: F64, generation: Generation) -> F64:
    """p = 0.01 + 0.09·(1 − g/G)·min(1, f̄/f)"""
    return 0.01 + 0.09 * generation.remaining * np.minimum(1, fitness.mean() / fitness)


def shrinking_step(genes: F64, generation: Generation) -> F64:
    """Move the share 1 − |q|^((1 − g/G)²) of the way to the bound on q's side; q is in ±1."""
    q = generation.random.uniform(-1, 1, genes.shape)
    share = 1 - np.abs(q) ** (generation.remaining**2)
    return genes + share * (np.where(q > 0, HIGH, LOW) - genes)


def global_search(genes: F64, generation: Generation) -> F64:
    return genes + generation.random.standard_cauchy(genes.shape)


def local_search(genes: F64, generation: Generation) -> F64:
    return generation.random.normal(genes, np.abs(generation.best - genes))


def rotating_mutation(genes: F64, generation: Generation) -> F64:
    return (local_search, shrinking_step, global_search)[generation.number % 3](genes, generation)


def cross_at_random(first: F64, second: F64, generation: Generation) -> tuple[F64, F64]:
    head = np.arange(first.size) < generation.random.integers(1, first.size)
    return np.where(head, first, second), np.where(head, second, first)


def fixed_rate(fitness: F64, generation: Generation) -> F64:
    return np.full(fitness.size, 0.05)


def uniform_mutation(genes: F64, generation: Generation) -> F64:
    return generation.random.uniform(LOW, HIGH, genes.shape)


IMPROVED = Operators(cross_where_different, adaptive_rate, rotating_mutation)
PLAIN = Operators(cross_at_random, fixed_rate, uniform_mutation)
