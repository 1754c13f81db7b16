import numpy as np
import pytest
import scipy.io

from notchcast import Config, Engine, Observation, Parcel, prepare
from notchcast.engine import topics
from notchcast.errors import InputError
from notchcast.server.statistics import PulseStatistics
from notchcast.store.checkpoint import load_checkpoint, save_checkpoint
from notchcast.store.export import open_export
from notchcast_protocol import ObservationError

CENTER, WIDTH = 1e9, 12.5e6  # of 8 sub-channels
PROTECTED = CENTER + 21e6, CENTER + 27e6


def configure(reach=30e6, **tables):
    band = {"center_hz": CENTER, "channels": 8, "tuning_range_hz": [CENTER - reach, CENTER + reach]}
    base = {"band": band, "waveform": {"samples": 256}}
    return Config.parse(base | {k: base.get(k, {}) | v for k, v in tables.items()})


def touched(center_hz, low_hz, high_hz):
    edges_hz = center_hz + WIDTH * np.arange(-4, 5)
    return (edges_hz[:-1] < high_hz) & (edges_hz[1:] > low_hz)


def retunes(pulses, dwell, seed=0, reach=30e6):
    offsets = np.random.default_rng(seed).uniform(-reach, reach, pulses // dwell + 1)
    return CENTER + offsets.repeat(dwell)[: pulses + 1]


def drive(engine, carriers, busy_at, **keys):
    for n in range(len(carriers) - 1):
        hz = {"center_hz": carriers[n], "next_center_hz": carriers[n + 1]}
        yield engine.step(Observation(n, busy=busy_at(n), **hz, **keys))


@pytest.fixture(scope="module")
def shared():
    return Engine(configure(200e6))


@pytest.fixture
def engine(shared):
    shared.reset()
    return shared


@pytest.mark.parametrize("dwell", [1, 20])
@pytest.mark.parametrize("span", [(-7.3e6, -7.2e6), (3e6, 31e6), (55e6, 64e6)])
def test_a_fixed_emitter_is_notched_with_little_waste(engine, span, dwell):
    carriers = retunes(600, dwell)
    busy = np.array([touched(hz, *np.add(CENTER, span)) for hz in carriers])
    notched = np.array([d.notched for d in drive(engine, carriers, busy.__getitem__)], bool)
    seen = busy.any(axis=1).argmax()
    assert (busy[1:] & ~notched)[seen:].any(axis=1).mean() <= 0.005
    assert (notched & ~busy[1:])[seen:].sum(axis=1).mean() < 0.2


def drive_by_spectra(engine, carriers, spans_hz):
    rng, baseband_hz = np.random.default_rng(0), (np.arange(512) + 0.5 - 256) * WIDTH / 64
    for n, spans in enumerate(spans_hz):
        hz = carriers[n] + baseband_hz
        power = rng.exponential(1 + 100 * (np.searchsorted(spans, hz) % 2))
        told = {"center_hz": carriers[n], "next_center_hz": carriers[n + 1]}
        yield engine.step(Observation(n, spectrum=power, **told))


@pytest.mark.parametrize("span", [(-9e6, 14e6), (33e6, 61e6), (-58e6, -41e6)])
def test_a_sliver_that_the_detector_misses_is_notched(engine, span):
    carriers, span = retunes(900, 6), np.add(CENTER, span)
    due = np.array([touched(hz, *span) for hz in carriers])
    decisions = list(drive_by_spectra(engine, carriers, [span] * 900))[90:]
    assert (due[90:-1] & np.array([d.busy == 0 for d in decisions])).any(axis=1).mean() > 0.02
    notched = np.array([d.notched for d in decisions], bool)
    assert (due[91:] & ~notched).any(axis=1).mean() <= 0.005
    assert (notched & ~due[91:]).sum(axis=1).mean() < 0.5


@pytest.mark.parametrize("by_spectra", [False, True])
@pytest.mark.parametrize("offset", [0, 0.37])
def test_a_steady_carrier_loses_nothing_on_hops(engine, offset, by_spectra):
    hops, carriers = np.resize([0, 3, 4, 7, 1], 301), np.full(301, CENTER + offset * WIDTH)
    busy, spans_hz = np.eye(8, dtype=bool)[hops], carriers[0] + WIDTH * (hops[:, None] - [4, 3])
    if by_spectra:
        decisions = list(drive_by_spectra(engine, carriers, spans_hz[:-1]))
    else:
        decisions = list(drive(engine, carriers, busy.__getitem__))
    np.testing.assert_array_equal([d.notched for d in decisions[200:]], busy[201:])


@pytest.mark.parametrize("by_spectra", [False, True])
def test_off_the_grid_a_lone_idle_sub_channel_is_kept(engine, by_spectra):
    busy, carriers = np.isin(np.arange(8), [2, 4]), np.full(20, CENTER + 0.37 * WIDTH)
    if by_spectra:
        *_, last = drive_by_spectra(engine, carriers, [carriers[0] + WIDTH * np.arange(-2, 2)] * 19)
    else:
        *_, last = drive(engine, carriers, lambda _: busy)
    np.testing.assert_array_equal(last.notched, busy)


def test_an_emitter_stays_known_out_of_view_and_in_a_checkpoint(engine, tmp_path):
    carriers = CENTER + np.repeat([141e6, -150e6], [40, 3000])
    span = CENTER + 160e6, CENTER + 165e6
    list(drive(engine, carriers, lambda n: touched(carriers[n], *span)))
    save_checkpoint(tmp_path / "state.npz", engine.config, engine.snapshot())
    engine.reset()
    load_checkpoint(tmp_path / "state.npz", engine)
    away = {"busy": [0] * 8, "center_hz": carriers[-1]}
    back = engine.step(
        Observation(0, **away, next_center_hz=CENTER + 172e6, survey=True, horizon=2)
    )
    due = touched(back.center_hz, *span)
    assert back.notched[due].all() and back.notched.sum() <= 2
    assert (back.p_busy_ahead[:, due] > 0.5).all()
    cells = np.flatnonzero(np.array(topics.state(back)["p_busy_range"]) > 0.5)
    low_hz = engine.config.band.range_start_hz + WIDTH * cells
    assert low_hz[0] <= span[0] < span[1] <= low_hz[-1] + WIDTH and len(cells) <= 3
    with pytest.raises(InputError, match="tuning_range_hz"):
        load_checkpoint(tmp_path / "state.npz", Engine(configure(190e6)))


def test_a_follower_is_foreseen_in_radio_frequency(engine):
    carriers, rng, hits = (
        CENTER + WIDTH * np.random.default_rng(0).integers(-2, 3, 801),
        np.random.default_rng(1),
        [],
    )
    sent_hz = [0.0, 0.0]
    for n in range(800):
        busy, channel = touched(carriers[n], sent_hz[-2], sent_hz[-2] + 1), rng.integers(8)
        sent_hz.append(carriers[n] + WIDTH * (channel - 3.5))
        hz = {"center_hz": carriers[n], "next_center_hz": carriers[n + 1]}
        decision = engine.step(Observation(n, busy=busy, transmitted=np.arange(8) == channel, **hz))
        hits.append(
            (touched(carriers[n + 1], sent_hz[-2], sent_hz[-2] + 1) > decision.notched).any()
        )
    assert np.mean(hits[400:]) < 0.02


@pytest.mark.parametrize("key", ["center_hz", "next_center_hz"])
def test_a_carrier_outside_the_range_is_refused(engine, key):
    fixed = Engine(Config.parse({"waveform": {"samples": 256}}))
    for attempt in engine.step, engine.check, fixed.step:
        with pytest.raises(ObservationError, match=f"^{key} is 1200000001, outside"):
            attempt(Observation(0, **{key: CENTER + 200e6 + 1}))
    assert engine.step(Observation(0, **{key: CENTER + 200e6})).valid
    assert fixed.step(Observation(0, **{key: 10e9})).center_hz == 10e9


@pytest.mark.parametrize(
    ("ends", "message"),
    [([11e9, 12e9], "holds center_hz"), ([11e9, 9e9], "lowest"), ([1e9, 20e9], "limit is 1024")],
)
def test_a_bad_range_is_named(ends, message):
    with pytest.raises(InputError, match=message):
        Config.parse({"band": {"tuning_range_hz": ends}})


def protected_db(decision, matrix, rate_hz):
    power = (np.abs(np.fft.fft(matrix, 16 * matrix.shape[1])) ** 2).sum(axis=0)
    hz = np.fft.fftfreq(len(power), 1 / rate_hz)
    level = power[np.isin(np.floor(hz / WIDTH + 4), np.flatnonzero(decision.notched == 0))].mean()
    inside = (hz + decision.center_hz >= PROTECTED[0]) & (hz + decision.center_hz <= PROTECTED[1])
    return 10 * np.log10(level / power[inside].max(initial=1e-30))


@pytest.mark.parametrize("rate_hz", [100e6, 150e6])
@pytest.mark.parametrize("mode", ["designs", "backoff", "article", "modulus", "mimo", "tones"])
def test_a_protected_band_never_leaks(mode, rate_hz):
    notch = {"backoff": {"backoff_db": 6}, "article": {"method": "article"}}.get(mode, {})
    depth_db = 40 if mode == "modulus" else 60
    config = configure(
        60e6,
        band={"sample_rate_hz": rate_hz},
        array={"elements": 4},
        notch=notch | {"protected_bands_hz": [PROTECTED], "depth_db": depth_db},
        waveform={"constant_modulus": mode == "modulus"},
    )
    engine, rng = Engine(config), np.random.default_rng(3)
    own = {
        "mimo": np.exp(2j * np.pi * rng.random((4, 256))),
        "tones": np.exp(2j * np.pi * np.outer([-0.3, 0.07, 0.2], np.arange(256))).mean(axis=0),
    }
    if mode in own:
        engine.install(prepare(config, Parcel("waveform", {"samples": own[mode]})))
    carriers, valid, designed = np.tile(retunes(29, 3, reach=60e6), 3), 0, 0
    for n, hz in enumerate(carriers):
        busy = touched(hz, CENTER - 9e6, CENTER - 8e6)
        keys = {"center_hz": hz, "next_center_hz": hz, "hold_pulses": 7 * (n % 10 == 1)}
        decision = engine.step(Observation(n, busy=busy, **keys))
        assert decision.center_hz == hz
        counts = decision.matrix_int16 @ [1, 1j]
        for matrix, claims in (decision.matrix, decision), (counts, decision.as_int16()):
            if claims.valid:
                assert protected_db(claims, matrix, rate_hz) >= depth_db
            else:
                assert not matrix.any()
        valid += decision.valid
        designed += n >= 60 and "modulus_fallback" not in decision.flags
        if n % 30 == 29 and (wanted := engine.request()):
            engine.install(prepare(config, wanted))
    assert valid >= (0.5 if mode == "tones" else 0.9) * len(carriers)
    assert designed >= 20


@pytest.mark.parametrize("method", ["deep", "article"])
def test_the_beam_and_its_nulls_follow_the_carrier(method):
    sectors_deg = [[-52, -50]] if method == "deep" else []  # they spoil the article's own nulls
    notch = {"method": method, "protected_sectors_deg": sectors_deg}
    engine = Engine(configure(100e6, array={"look_deg": 20.0}, notch=notch))
    for n, hz in enumerate([CENTER] * 30 + [CENTER - 100e6, CENTER + 77e6]):
        decision = engine.step(Observation(n, doa_deg=[-15.0], next_center_hz=hz))
        if hz != CENTER:

            def field(angles_deg, at_hz, weights=decision.weights):
                sines = np.sin(np.radians(angles_deg)) * at_hz / CENTER
                return np.abs(np.exp(-1j * np.pi * np.outer(sines, np.arange(16))) @ weights)

            angles_deg, edges_hz = np.linspace(10, 30, 201), hz + np.array([-50e6, 0, 50e6])
            assert angles_deg[field(angles_deg, hz).argmax()] == pytest.approx(20, abs=0.5)
            allowed = 1e-3 * field(20, hz)
            assert field(-15, hz) < allowed
            if method == "deep":
                assert max(*field(-51, edges_hz), *field(-15, edges_hz)) < allowed


def test_a_retune_ends_a_hold(engine):
    first = engine.step(Observation(0, hold_pulses=9, next_center_hz=CENTER + 5e6))
    same = engine.step(Observation(1, next_center_hz=CENTER + 5e6))
    moved = engine.step(Observation(2))
    assert same.transmission is first.transmission
    assert (moved.covers, moved.center_hz, "held" in moved.flags) == ((3, 3), CENTER, False)


def test_scores_and_exports_follow_the_carrier(engine, tmp_path):
    carriers, statistics = (
        CENTER + WIDTH * np.resize([0, 2, -1], 31),
        PulseStatistics(engine.config),
    )
    with open_export(tmp_path / "out.mat", engine.config) as write:
        for decision in drive(
            engine, carriers, lambda n: touched(carriers[n], CENTER + 1, CENTER + 2)
        ):
            statistics.taken(decision)
            write(decision)
    for totals in statistics.status()["quality"].values():
        assert (totals["scored"], totals["collisions"]) == (29 * 8, 0)
    assert statistics.status()["quality"]["react"]["wasted"] == 0
    statistics.taken(engine.step(Observation(30, busy=[1] * 8, center_hz=CENTER + 3e6)))
    assert statistics.status()["quality"]["predict"]["scored"] == 29 * 8  # not the decided carrier
    assert scipy.io.loadmat(tmp_path / "out.mat")["center_hz"].ravel().tolist() == [*carriers[1:]]
