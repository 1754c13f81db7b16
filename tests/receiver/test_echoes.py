import numpy as np
import pytest

from notchcast.config.band import Band
from notchcast.rig.echoes import Scene, Target, amplified, interference, quantised

CHIRPS = np.tile(np.exp(1j * np.pi * (np.arange(256) - 128) ** 2 / 256), (32, 1))


def test_clutter_has_its_power_up_to_the_windows_ends_and_its_spread():
    echoes = Scene(4096, clutter_db=50, clutter_spread=0.01).echoes(
        CHIRPS, np.random.default_rng(0)
    )
    for part in echoes[:, :128], echoes[:, -128:], echoes:
        assert np.mean(np.abs(part) ** 2) == pytest.approx(1e5, rel=0.25)
    correlation = np.vdot(echoes[0], echoes[16]) / np.vdot(echoes[0], echoes[0])
    assert correlation == pytest.approx(np.exp(-2 * (np.pi * 0.01 * 16) ** 2), abs=0.05)


def test_a_target_is_a_delayed_copy_that_turns():
    echoes = Scene(512, [Target(100, 0.25, 60)]).echoes(CHIRPS, np.random.default_rng(0))
    expected = np.pad(1000 * CHIRPS * 1j ** np.arange(32)[:, None], ((0, 0), (100, 156)))
    assert np.mean(np.abs(echoes - expected) ** 2) == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("signal", ["tones", "noise", "ofdm"])
def test_interference_lies_in_its_sub_channel(signal):
    band, busy = Band(sample_rate_hz=200e6, channels=4), np.tile([0, 0, 0, 1], (32, 1))
    samples = interference(busy, 2048, band, signal, 30, np.random.default_rng(0))
    by_eighth = np.mean(np.abs(np.fft.fft(samples)) ** 2, axis=0).reshape(8, -1).mean(axis=1) / 2048
    assert by_eighth[1] / 8 == pytest.approx(1000, rel=0.1)
    assert by_eighth[1] > 0.98 * by_eighth.sum()


def test_the_amplifier_passes_a_weak_pulse_and_clips_a_strong_one():
    tone = np.exp(0.2j * np.arange(512)) * np.hanning(512)
    assert amplified(tone, -6) == pytest.approx(tone * 10**-0.3, abs=1e-4)
    assert np.abs(amplified(tone, 6)).max() == pytest.approx(1, abs=0.01)


def test_the_converter_rounds_and_clips():
    assert quantised(np.array([0.3 + 5j, -0.1 - 0.9j]), 3) == pytest.approx([1 / 3 + 1j, -1j])
