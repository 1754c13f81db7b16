"""The filters against their formulas in plain NumPy."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import multivariate_normal

from notchcast.trajectory.baselines import IMM_FILTERS, KALMAN_FILTERS, Settings, Textbook
from notchcast_kernels.positions import imm
from notchcast_kernels.positions.features import FEATURES, MIRROR
from notchcast_kernels.positions.platform import new_platform
from notchcast_kernels.positions.replay import replay_filter, replay_plane
from notchcast_kernels.state import view


def kalman_step(x, cov, transition, process_noise, noise, fix):
    x, cov, size = transition @ x, transition @ cov @ transition.T + process_noise, len(fix)
    spread = cov[:size, :size] + noise
    gain = cov[:, :size] @ np.linalg.inv(spread)
    likelihood = multivariate_normal.pdf(fix, x[:size], spread)
    return x + gain @ (fix - x[:size]), cov - gain @ cov[:size], likelihood


@pytest.mark.parametrize("modes", KALMAN_FILTERS + IMM_FILTERS)
def test_the_textbook_filter_is_the_textbook_imm(flight, modes):
    track = flight[np.delete(np.arange(60), [20, 31, 32])]
    peer = Textbook(modes, Settings(9, 9, 1, 1, 4, 1, 0.1, 0.2, 5, 0.08, 0.03), 1.0)
    states = np.tile(np.append(track.position_m[0], np.zeros(6)), (len(modes), 1))
    covs, chances = np.array([np.diag(peer.start)] * len(modes)), np.ones(len(modes))
    for fix, *matrices in zip(
        track.position_m[1:], *peer.matrices(np.diff(track.time_s)), strict=True
    ):
        prior, results = chances @ peer.switch, []
        for mode, (transition, process_noise) in enumerate(zip(*matrices, strict=True)):
            share = chances * peer.switch[:, mode] / prior[mode]
            apart = states - share @ states
            cov = np.tensordot(share, covs, 1) + apart.T * share @ apart
            results.append(
                kalman_step(
                    share @ states, cov, transition, process_noise, np.diag(peer.noise), fix
                )
            )
        states, covs, likelihoods = map(np.array, zip(*results, strict=True))
        chances = prior * likelihoods / (prior @ likelihoods)
    expected = peer.extrapolate(states[None], chances[None], [1, 6])[0]
    np.testing.assert_allclose(peer.forecast(track, [1, 6])[-1], expected, rtol=1e-7)


def test_with_equal_modes_the_filter_is_a_kalman_filter(flight):
    jerk, drift, decay, noise = 0.2, 0.1, 0.3, 2.0
    tuning = imm.default_tuning()
    tuning[: imm.MODES, [imm.JERK, imm.DRIFT, imm.NOISE]] = jerk, drift, noise
    tuning[:, imm.DECAY] = decay
    heights, steps = flight.position_m[:50, 2], np.random.default_rng(0).uniform(0.3, 3, 50)
    out = np.empty((50, 1), complex)
    replay_plane(
        view(imm.new_imm(1)), tuning, heights + 0j, steps, np.arange(50), np.array([4.0]), out
    )

    rates = np.array([[0, 1, 0], [0, 0, 1], [0, 0, -decay]])
    x, cov = np.array([heights[0], 0, 0]), np.diag([1, 1e6, 0])
    for height, t in zip(heights[1:], steps[1:], strict=True):
        process_noise = jerk * t ** (5.0 - np.add.outer(range(3), range(3)))
        process_noise /= [[20, 8, 6], [8, 3, 2], [6, 2, 1]]
        process_noise[:2, :2] += drift * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
        x, cov, _ = kalman_step(x, cov, expm(rates * t), process_noise, noise, [height])
    assert out[-1, 0] == pytest.approx((expm(4 * rates) @ x)[0], abs=1e-4)


def test_mirroring_a_flight_mirrors_its_features(model, flight):
    def features(samples):
        seen, statuses = np.empty((300, FEATURES + 4)), np.empty(300, np.int64)
        replay_filter(
            view(new_platform(1.0)),
            view(model.weights),
            samples,
            statuses,
            np.empty((300, 4, 4)),
            seen,
        )
        return seen[5:, :FEATURES]

    samples = flight[:300].samples
    np.testing.assert_allclose(
        features(samples * [1, 1, -1, 1]), features(samples) * MIRROR, atol=1e-6
    )
