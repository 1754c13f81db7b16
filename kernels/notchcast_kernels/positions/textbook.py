"""The textbook IMM of linear Kalman filters, as a yardstick. With one mode it is a Kalman filter.

The state is x, y, z, then their velocities, then their accelerations; the position is measured.
"""

import math

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel

SIZE = 9


@kernel
def run_textbook(
    positions: F64,
    kinds: I64,
    transitions: F64,
    process_noises: F64,
    noise: F64,
    switch: F64,
    start: F64,
) -> tuple[F64, F64]:
    """Each mode's state (N, modes, 9) and probability (N, modes) after every position.

    F and Q on the way to position n are at `[kinds[n], mode]`. The filter
    starts afresh, with variances `start`, where `kinds[n]` is negative.
    """
    count, modes = len(positions), len(switch)
    states, chances = np.zeros((count, modes, SIZE)), np.zeros((count, modes))
    cov, mixed = np.zeros((modes, SIZE, SIZE)), np.zeros((modes, SIZE, SIZE))
    work, share = np.zeros((SIZE, SIZE)), np.zeros(modes)
    for n in range(count):
        total = 0.0
        for mode in range(modes):
            state = states[n, mode]
            if kinds[n] < 0:
                _start(state, mixed[mode], positions[n], start)
                chances[n, mode] = 1.0
            else:
                prior = 0.0
                for source in range(modes):
                    share[source] = chances[n - 1, source] * switch[source, mode]
                    prior += share[source]
                _mix(states[n - 1], cov, share, prior, state, mixed[mode])
                _predict(
                    state,
                    mixed[mode],
                    transitions[kinds[n], mode],
                    process_noises[kinds[n], mode],
                    work,
                )
                likelihood = _update(state, mixed[mode], positions[n], noise, work)
                chances[n, mode] = prior * max(likelihood, 1e-290)
            total += chances[n, mode]
        for mode in range(modes):
            chances[n, mode] /= total
        cov, mixed = mixed, cov
    return states, chances


@kernel
def _start(state: F64, cov: F64, position: F64, variances: F64) -> None:
    for i in range(SIZE):
        state[i] = position[i] if i < 3 else 0.0
        for j in range(SIZE):
            cov[i, j] = variances[i] if i == j else 0.0


@kernel
def _mix(states: F64, covs: F64, share: F64, total: float, state: F64, cov: F64) -> None:
    for i in range(SIZE):
        for source in range(len(share)):
            state[i] += share[source] / total * states[source, i]
        for j in range(i + 1):
            value = 0.0
            for source in range(len(share)):
                spread = (states[source, i] - state[i]) * (states[source, j] - state[j])
                value += share[source] * (covs[source, i, j] + spread)
            cov[i, j] = cov[j, i] = value / total


@kernel
def _predict(state: F64, cov: F64, transition: F64, process_noise: F64, work: F64) -> None:
    """x ← F·x and P ← F·P·Fᵀ + Q. Most of F is zero."""
    for i in range(SIZE):
        work[0, i], state[i] = state[i], 0.0
    for i in range(SIZE):
        for k in range(SIZE):
            state[i] += transition[i, k] * work[0, k]
    for i in range(SIZE):
        for j in range(SIZE):
            work[i, j] = 0.0
        for k in range(SIZE):
            if transition[i, k] != 0.0:
                for j in range(SIZE):
                    work[i, j] += transition[i, k] * cov[k, j]
    for i in range(SIZE):
        for j in range(SIZE):
            cov[i, j] = process_noise[i, j]
        for k in range(SIZE):
            if transition[i, k] != 0.0:
                for j in range(SIZE):
                    cov[i, j] += transition[i, k] * work[j, k]


@kernel
def _update(state: F64, cov: F64, position: F64, noise: F64, work: F64) -> float:
    """One coordinate at a time, since their noises are independent. Returns the likelihood."""
    distance, volume = 0.0, 1.0
    for axis in range(3):
        miss, inverse = position[axis] - state[axis], 1.0 / (cov[axis, axis] + noise[axis])
        for i in range(SIZE):
            work[0, i] = cov[axis, i]
        for i in range(SIZE):
            state[i] += work[0, i] * inverse * miss
            for j in range(SIZE):
                cov[i, j] -= work[0, i] * inverse * work[0, j]
        distance += miss * miss * inverse
        volume *= inverse / (2 * math.pi)
    return math.exp(-distance / 2) * math.sqrt(abs(volume))
