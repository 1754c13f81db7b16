"""Over random configs, each claim is measured from the samples, with none of the product's code."""

import msgpack
import numpy as np
import pytest

import notchcast_protocol
from notchcast import Config, Engine, Observation
from notchcast.engine.topics import messages
from notchcast.errors import InputError

CARRIER_HZ, BAND_HZ = 10e9, 100e6


def draw_waveform(rng, kind, rows, samples):
    time = np.arange(samples)
    tones = np.exp(2j * np.pi * np.outer(rng.integers(-16, 16, rows) / 32, time))
    code = np.exp(2j * np.pi * rng.random((rows, samples)))
    steered = np.exp(1j * np.pi * rng.uniform(-1, 1) * np.arange(rows))[:, None]
    return {
        "code": code,
        "tone": tones,
        "offset tone": tones * np.exp(2j * np.pi * rng.random() / 32 * time),
        "shaped tone": tones * np.hanning(samples),
        "chirp": np.exp(1j * np.pi * (time - samples / 2) ** 2 / samples) * tones,
        "narrow chirp": np.exp(0.1j * np.pi * (time - samples / 2) ** 2 / samples)
        * tones[:1]
        * steered
        + 0.02 * code,
        "beam": steered * code[0] + 0.03 * code,
    }[kind] * rng.choice([1, 1, 0.3, 0.01, 1e-5])


def draw_layout(rng):
    rows, columns = [(8, 8), (4, 6), (2, 12), (12, 1), (6, 10)][rng.integers(5)]
    z, x = np.divmod(np.arange(rows * columns), columns)
    staggered = x + z % 2 * rng.choice([0, 0.5]) * (columns > 1)
    places = rng.choice([0.5, 0.6]) * np.column_stack([staggered, z])
    return rng.normal(places, rng.choice([0, 0, 0.1])).tolist()


def cap(bearing_deg, up_deg, radius_deg):
    """Bearings and elevations all over the circle of this radius."""
    off, way = np.meshgrid(np.radians(np.linspace(0, radius_deg, 6)), np.linspace(0, 6.28, 33))
    up = np.radians(up_deg)
    z = np.sin(up) * np.cos(off) + np.cos(up) * np.sin(off) * np.cos(way)
    aside = np.arctan2(np.sin(way) * np.sin(off) * np.cos(up), np.cos(off) - np.sin(up) * z)
    return bearing_deg + np.degrees(aside), np.degrees(np.arcsin(z))


def draw_rig(bench, rng, sky):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    size = pick((4, 8, 256), (8, 4, 256), (8, 16, 512), (16, 8, 1024), (5, 12, 300), (4, 24, 2048))
    notch = {
        "method": pick(*["deep"] * 5, "article"),
        "depth_db": pick(30, 45, 60, 60, 75, 90),
        "backoff_db": pick(None, None, 6, 30, 60),
        "max_look_loss_db": pick(1, 3, 3, 10, 20),
    }
    if rng.random() < 0.5:
        low_hz = CARRIER_HZ + BAND_HZ * rng.uniform(-0.5, 0.45)
        notch["protected_bands_hz"] = [[low_hz, low_hz + 0.04 * BAND_HZ]]
    if rng.random() < 0.4:
        low_deg = pick(-1, 1) * rng.uniform(30, 60)
        heights_deg = pick([], [-2, 4], [30, 50]) if sky != "level" else []
        notch["protected_sectors_deg"] = [[low_deg, low_deg + 3, *heights_deg]]
    band = {"sample_rate_hz": BAND_HZ * pick(1, 1, 1.25, 2)}
    array = {"taper": pick("uniform", "uniform", "hamming", "hann")}
    if sky == "plane":
        array["positions_wavelengths"] = places = draw_layout(rng)
        size = 4, len(places), 256
    kind = pick(
        None,
        None,
        None,
        "modulus",
        "code",
        "tone",
        "offset tone",
        "shaped tone",
        "chirp",
        "narrow chirp",
        "beam",
    )
    waveform = {"constant_modulus": kind == "modulus" and size[2] <= 300}
    rig = bench(size, notch=notch, band=band, array=array, waveform=waveform)
    if kind not in (None, "modulus"):
        rig.install(draw_waveform(rng, kind, pick(1, size[1]), size[2]))
    return rig


def measure(rig, claims, matrix, tracks_deg, sigma_deg, look_deg):
    """For each claim: the depth that it promises, and the depth that the samples have."""
    notch, band, matrix = rig.config.notch, rig.config.band, matrix.astype(complex)
    place = rig.spectrum(matrix[0])[0]
    power = sum(rig.spectrum(row)[1] for row in matrix)
    level = power[np.isin(np.floor(place), np.flatnonzero(claims.notched == 0))].mean()

    def below_passband(points):
        return 10 * np.log10(level / power[points].max(initial=1e-100))

    def below_look(angles_deg, up_deg):
        edges = 1 + np.array([-0.5, 0, 0.5]) * band.bandwidth_hz / band.center_hz
        across = edges if np.size(angles_deg) > 1 else [1]
        worst = max(rig.field(matrix, angles_deg, f, up_deg).max(initial=1e-150) for f in across)
        return 20 * np.log10(rig.field(matrix, look_deg[0], 1, look_deg[1])[0] / worst)

    if claims.depth_db > 0:
        notches = np.isin(np.floor(place), np.flatnonzero(claims.notched))
        yield "notch", claims.depth_db, below_passband(notches)
        for track_deg in tracks_deg[claims.nulled == 1]:
            narrowed = "null_narrowed" in rig.flags(claims)
            spared_deg = track_deg if narrowed else cap(*track_deg, 2 * sigma_deg)
            yield "null", min(claims.depth_db, notch.depth_db), below_look(*spared_deg)
    hz = CARRIER_HZ + (place / rig.channels - 0.5) * BAND_HZ
    for low, high in notch.protected_bands_hz:
        yield "band", notch.depth_db, below_passband((hz >= low) & (hz <= high))
    for low, high, *heights in notch.protected_sectors_deg:
        heights = heights or ([-90, 90] if np.any(rig.places, axis=0)[1] else [0, 0])
        box_deg = np.meshgrid(np.linspace(low, high, 13), np.linspace(*heights, 41))
        yield "sector", notch.depth_db, below_look(*box_deg)


def trial(bench, seed, sky):
    """Yields (topic, claim, promised, measured)."""
    rng = np.random.default_rng(seed)
    try:
        rig = draw_rig(bench, rng, sky)
    except InputError:  # too few samples for the depth
        return
    for pulse in range(5):
        busy = np.flatnonzero(rng.random(rig.channels) < rng.choice([0.1, 0.3, 0.7]))
        if sky != "plane" or pulse in (0, 3):
            heights = [1, sky != "level"]
            tracks_deg = rng.uniform([-70, -85], [70, 85], (rng.integers(4), 2)) * heights
            look_deg, sigma_deg = rng.uniform(-20, 20, 2) * heights, rng.choice([0.02, 0.25, 1.5])
        else:  # a small step, for which a plane may keep its weights
            tracks_deg = tracks_deg + rng.normal(0, sigma_deg / 2, tracks_deg.shape)
        if pulse % 2:  # a mask that recurs, and so may have a design
            rig.send(busy), rig.send(busy), rig.serve()
        bearings, up = tracks_deg.T
        sent = rig.send(busy, bearings, sigma_deg, look=look_deg[0], up=up, look_up=look_deg[1])
        topics = {"matrix": (sent, sent.matrix())}
        topics["int16"] = sent.as_int16(), sent.matrix_int16() @ [1, 1j]
        for topic, (claims, matrix) in topics.items():
            if claims.valid and not claims.notched.all():
                assert matrix.any()
                for found in measure(rig, claims, matrix, tracks_deg, sigma_deg, look_deg):
                    yield topic, *found


@pytest.mark.parametrize(
    ("sky", "first_seed"),
    [("level", 0), ("level", 10), ("level", 20), ("cone", 30), ("plane", 40), ("plane", 50)],
)
def test_every_claim_is_true_of_its_own_samples(bench, sky, first_seed):
    checks = [
        (seed, *found)
        for seed in range(first_seed, first_seed + 10)
        for found in trial(bench, seed, sky)
    ]
    assert len(checks) > 80
    assert [check for check in checks if not check[-1] >= check[-2]] == []


def published(**sections):
    """A decision, and a client's view of each of its topics alone and of two together."""
    engine = Engine(Config.parse(sections))
    decision = engine.step(Observation(0, busy=np.arange(16) == 3, doa_deg=[30]))
    views = {}
    for wanted in ("matrix",), ("int16",), ("state", "int16"):
        view = views["+".join(wanted)] = notchcast_protocol.Decision()
        for topic, keys, *frames in messages(decision, wanted, lambda _, make: make()):
            view.add(topic.decode(), msgpack.unpackb(keys), frames)
    return decision, views


def test_int16_says_what_a_deep_backoff_leaves(shared):
    decision, views = published(notch={"backoff_db": 60})
    assert (views["matrix"].depth_db, "shallow" in views["matrix"].flags) == (60, False)
    measured = shared().depth_db(decision.matrix_int16[5] @ [1, 1j], decision.notched)
    for claims in views["int16"], views["state+int16"], decision.as_int16():
        assert claims.valid
        assert "shallow" in claims.flags
        assert claims.depth_db == pytest.approx(measured, abs=8)  # one element is not them all


def test_int16_is_zeros_rather_than_leak_into_a_protected_band():
    notch = {"backoff_db": 60, "protected_bands_hz": [[10.007e9, 10.012e9]]}
    decision, views = published(notch=notch)
    assert views["matrix"].valid
    assert not decision.matrix_int16.any()
    for claims in views["int16"], views["state+int16"], decision.as_int16():
        assert (claims.valid, "protection_unmet" in claims.flags) == (False, True)
        assert not claims.matrix_int16.any()


def test_a_pulse_that_rounds_to_nothing_is_not_valid(bench, code):
    rig = bench("small").install(1e-5 * code(256))
    sent = rig.send()
    assert (sent.valid, sent.as_int16().valid) == (True, False)
    assert rig.flags(sent.as_int16()) == {"rounded_away"}


def test_the_defaults_lose_nothing_to_rounding(shared):
    rig, rng = shared(), np.random.default_rng(0)
    for busy in range(1, 16):
        sent = rig.send(rng.permutation(16)[:busy], rng.uniform(10, 60, 2))
        assert sent.as_int16() is sent
        assert rig.depth_db(sent.matrix_int16()[8] @ [1, 1j], sent.notched) >= 60


def test_a_mimo_matrix_that_beams_elsewhere_does_not_pass_for_protected(bench, code):
    rig = bench("small", notch={"protected_sectors_deg": [[38, 42]]})
    beam = np.exp(1j * np.pi * np.sin(np.radians(30)) * np.arange(8))[:, None] * code(256)
    rig.install(beam)
    sent = [(look, rig.send(look=look)) for look in np.linspace(-60, 15, 76)]
    depths = [rig.null_db(s, np.linspace(38, 42, 21), look) for look, s in sent if s.valid]
    assert depths
    assert min(depths) >= 60
