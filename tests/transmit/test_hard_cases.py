import numpy as np
import pytest

from notchcast.errors import InputError

NO_TRACKS = np.zeros((0, 4))
PROTECT = {"protected_bands_hz": [[10.007e9, 10.0125e9]], "protected_sectors_deg": [[-41.5, -38.5]]}
MODES = {
    "deep": {},
    "article": {"notch": {"method": "article"}},
    "constant_modulus": {"waveform": {"constant_modulus": True}},
}


@pytest.mark.parametrize(("width", "kept"), [(1, [2]), (3, [9, 10, 11])])
def test_barrage_keeps_the_band_least_likely_to_be_hit(shared, width, kept):
    rig, p_busy = shared(notch={"min_free_channels": width}), np.full(16, 0.99)
    p_busy[2], p_busy[9:12] = 0.5, 0.7
    sent = rig.transmitter.decide(p_busy, NO_TRACKS, None)
    assert np.flatnonzero(sent.notched == 0).tolist() == kept
    assert (rig.flags(sent), sent.valid) == ({"barrage"}, True)
    assert sent.energy_kept > 0.5 * width / 16
    assert rig.depth_db(sent.waveform, sent.notched) >= 60


def test_barrage_keeps_a_band_that_the_waveform_lights(bench):
    tone = np.hanning(1024) * np.exp(2j * np.pi * (3.5 / 16 - 0.5) * np.arange(1024))
    rig = bench().install(tone)
    for busy in range(16), [3]:
        sent = rig.send(busy)
        assert (sent.notched[3], rig.flags(sent)) == (0, {"barrage"})
        assert sent.energy_kept > 0.9


def test_a_single_channel_is_never_silenced(bench):
    rig = bench((1, 1, 16))
    sent = rig.send([0], [30.0])
    assert (sent.notched[0], sent.nulled[0], sent.scale) == (0, 0, 1)


def test_muting_is_a_setting(shared):
    rig = shared(notch={"barrage": "mute"})
    sent = rig.send(range(16))
    assert (rig.flags(sent), sent.valid, sent.matrix().any()) == ({"barrage", "muted"}, True, False)
    assert rig.send(range(15)).matrix().any()


@pytest.mark.parametrize("mode", [*MODES, "mimo"])
def test_protection_outranks_every_rule_and_mode(bench, code, mode):
    sections = MODES.get(mode, {})
    rig = bench(**sections | {"notch": sections.get("notch", {}) | PROTECT})
    if mode == "mimo":
        rig.install(code(16, 1024))
    all_but_protected = [m for m in range(16) if m != 9]
    for busy, bearings in ([], []), ([3, 10], [20.0, -33.0]), (all_but_protected, [2.0]):
        sent = rig.send(busy, bearings)
        assert sent.valid
        assert sent.notched[9]
        assert np.abs(sent.matrix()).max() <= 1
        assert rig.depth_db(sent.matrix()[8], np.arange(16) == 9) >= 60
        for frequency in 0.995, 1, 1.005:
            assert rig.null_db(sent, np.linspace(-41.5, -38.5, 61), frequency=frequency) >= 60


def test_a_protected_band_spares_the_channels_that_it_only_borders(shared):
    assert np.flatnonzero(shared(notch=PROTECT).send().notched).tolist() == [9]


def test_a_protected_band_beside_an_oversampled_one(bench):
    rig = bench(band={"sample_rate_hz": 200e6}, notch={"protected_bands_hz": [[10.05e9, 10.06e9]]})
    sent = rig.send()
    place, power = rig.spectrum(sent.waveform)
    assert not sent.notched.any()
    assert power[place >= 16].max() < 1e-6 * power[(place > 0) & (place < 16)].mean()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "protect",
    [
        {"protected_bands_hz": [[9e9, 11e9]]},
        {"protected_sectors_deg": [[-3, 3]]},
        {"protected_sectors_deg": [[-180, 180]]},
    ],
)
def test_protection_that_cannot_be_met_gives_zeros(bench, mode, protect):
    rig = bench("small", **MODES[mode] | {"notch": MODES[mode].get("notch", {}) | protect})
    sent = rig.send([], [40.0])
    assert not sent.valid
    assert "protection_unmet" in rig.flags(sent)
    assert sent.matrix().shape == (8, 256)
    assert not sent.matrix().any()


def test_a_protected_sector_may_cost_more_than_the_budget(shared):
    rig = shared(notch=PROTECT)
    sent = rig.send(look=-27.0)
    assert (sent.valid, rig.flags(sent)) == (True, {"protection_costs_look"})
    assert rig.null_db(sent, np.linspace(-41.5, -38.5, 61), look=-27) >= 60


def test_a_protected_band_given_as_an_offset_is_refused(bench):
    with pytest.raises(InputError, match="carrier included"):
        bench(notch={"protected_bands_hz": [[10e6, 20e6]]})


@pytest.mark.parametrize("mimo", [False, True])
def test_a_fixed_backoff_gives_a_steady_gain_toward_the_look_direction(bench, code, mimo):
    backoff_db = 14 if mimo else 6
    rig, rng = bench(notch={"backoff_db": backoff_db}), np.random.default_rng(2)
    if mimo:
        rig.install(code(16, 1024))
    for _ in range(50):
        busy = rig.a_fifth(rng)
        plain, sent = rig.send(busy), rig.send(busy, rng.uniform(5, 60, 3))
        ours, theirs = sent.matrix().sum(axis=0), plain.matrix().sum(axis=0)
        assert (sent.scale, sent.look_gain) == (pytest.approx(10 ** (-backoff_db / 20)), 1)
        assert "backoff_exceeded" not in rig.flags(sent)
        gain = np.vdot(theirs, ours) / np.vdot(theirs, theirs)
        assert gain == pytest.approx(1, abs=0.03 if mimo else 1e-5)


def test_too_little_backoff_still_never_clips(shared):
    rig = shared(notch={"backoff_db": 0.01})
    sent = rig.send([4, 6], [20.0])
    assert rig.flags(sent) == {"backoff_exceeded"}
    assert 0.9 < rig.true_peak(sent.matrix()) <= 1


def test_a_hold_covers_the_whole_interval(shared):
    rig, p_busy = shared(), np.zeros((32, 16))
    p_busy[np.arange(32), np.arange(32) % 7] = 1
    path = np.linspace(30, 31, 32)
    sent = rig.transmitter.hold(p_busy, np.array([rig.tracks([b], 0.1) for b in path]), None)
    assert (np.flatnonzero(sent.notched).tolist(), sent.flags) == (list(range(7)), 0)
    assert rig.null_db(sent, np.linspace(29.8, 31.2, 57)) >= 60
    assert rig.null_db(sent, 30) >= 100


def test_a_hold_under_a_full_sweep_keeps_the_channel_hit_least(shared):
    p_busy = np.eye(16)[[*range(16), *range(1, 16)]]
    sent = shared().transmitter.hold(p_busy, np.zeros((31, 0, 5)), None)
    assert np.flatnonzero(sent.notched == 0).tolist() == [0]


def test_the_articles_formulas(bench):
    rig = bench("small", notch={"method": "article"})
    psi = (plain := rig.send()).matrix().astype(complex) / plain.scale
    a = np.exp(-1j * np.pi * np.outer(np.sin(np.radians([20, 23])), np.arange(8)))
    psi = psi - sum(np.outer(row.conj(), row @ psi / 8) for row in a)
    tones = np.exp(2j * np.pi * np.outer([-0.4, 0.2], np.arange(256)))
    psi = psi - sum(np.outer((psi * e.conj()).mean(axis=1), e) for e in tones)
    sent = rig.send([0, 3], [20.0, 23.0])
    np.testing.assert_allclose(sent.matrix(), psi * sent.scale, atol=1e-5)
    assert rig.send(range(5)).notched.all()
