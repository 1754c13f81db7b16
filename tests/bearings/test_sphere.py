"""Tracks in two angles. The truth is made from vectors, which know no pole."""

import numpy as np
import pytest

from notchcast import Config, Engine, Observation
from notchcast.engine.bearings import Tracker


def vectors(bearing_deg, elevation_deg):
    around, up = np.radians(bearing_deg), np.radians(elevation_deg)
    return np.stack([np.cos(up) * np.sin(around), np.cos(up) * np.cos(around), np.sin(up)], -1)


def angles(toward):
    x, y, z = np.moveaxis(toward, -1, 0)
    return np.degrees(np.arctan2(x, y)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def apart_deg(first, second):
    return np.degrees(np.linalg.norm(first - second, axis=-1))


def circle(through, heading_deg, rate_deg, pulses=400):
    """A great circle that passes `through` at half time."""
    start = vectors(*through)
    side, up = vectors(through[0] + 90, 0), vectors(through[0], through[1] + 90)
    way = np.sin(np.radians(heading_deg)) * side + np.cos(np.radians(heading_deg)) * up
    along = np.radians(rate_deg) * (np.arange(pulses) - pulses // 2)[:, None]
    return np.cos(along) * start + np.sin(along) * way


def follow(paths, random, noise_deg=0.05, p_miss=0.0, model="ensemble"):
    """For (emitters, pulses, 3): from the 20th pulse on, each one's id, error and sigma."""
    tracker, rows = Tracker(Config.parse({"bearings": {"model": model}})), []
    paths = np.swapaxes(paths, 0, 1)
    for pulse, true in enumerate(paths[:-1]):
        seen = random.permutation(true[(random.random(len(true)) >= p_miss) | (pulse < 5)])
        bearings, elevations = angles(random.normal(seen, np.radians(noise_deg)))
        table = tracker.track(1, bearings, None, None, elevations)
        np.testing.assert_allclose(tracker.tables(2)[0, :, [1, 4]], table[:, [1, 4]].T, atol=0.05)
        tracker.advance()
        if pulse >= 20:
            rows.append(table)
    tables = np.array(rows)
    predicted = vectors(tables[..., 1], tables[..., 4])
    order = apart_deg(paths[21][:, None], predicted[0]).argmin(axis=1)
    return tables[:, order, 0], apart_deg(predicted[:, order], paths[21:]), tables[:, order, 2]


@pytest.mark.parametrize("through", [(0, 90), (40, 89.5), (10, 80), (179, 45), (-60, -90), (20, 0)])
def test_tracks_cross_anywhere_without_swapping(through, random):
    paths = [circle(through, 0, 0.4), circle(through, 70, 0.3), circle(through, 200, 0.25)]
    ids, errors, sigmas = follow(paths, random, p_miss=0.05)
    assert (ids == ids[0]).all()
    assert errors.max() < 0.3
    assert np.sqrt(np.mean(errors**2)) < 0.05 * np.sqrt(2)  # better than one measurement
    assert np.mean(errors < 3 * sigmas) > 0.93


def test_emitters_at_one_azimuth_are_told_apart_by_elevation(random):
    paths = [vectors(30 + 0.05 * np.arange(200), np.full(200, up)) for up in (-3, 0, 2, 50)]
    ids, errors, _ = follow(paths, random)
    assert (ids == ids[0]).all()
    assert errors.max() < 0.25


def test_an_orbit_around_the_zenith_keeps_its_track(random):
    ids, errors, _ = follow([vectors(np.arange(800.0), np.full(800, 55))], random)
    assert (ids == 0).all()
    assert errors.max() < 0.35


@pytest.mark.parametrize("model", ["react", "oselm", "article"])
def test_the_baselines_follow_elevation_too(model, random):
    _, errors, _ = follow([circle((20, 60), 10, 0.05, 60)], random, 0.0, model=model)
    assert np.median(errors) < 0.1


def test_elevations_of_zero_are_the_same_as_none(random):
    level, bare = Engine(), Engine()
    for pulse, doa_deg in enumerate(random.normal([20, -35], 0.1, (50, 2))):
        given = level.step(Observation(pulse, doa_deg=doa_deg, doa_elevation_deg=[0, 0]))
        plain = bare.step(Observation(pulse, doa_deg=doa_deg))
        np.testing.assert_array_equal(given.tracks, plain.tracks)
    assert plain.doa_elevation_deg.tolist() == [0, 0]


def test_a_level_track_takes_off_and_coasts_over_the_zenith():
    engine, climb_deg = Engine(), np.maximum(0.5 * (np.arange(300) - 30), 0)
    for pulse, up in enumerate(climb_deg[:200]):
        engine.step(Observation(pulse, doa_deg=[25], doa_elevation_deg=[up]))
    coasted = [engine.step(Observation(pulse)) for pulse in range(200, 260)][-1]
    assert coasted.track_ids.tolist() == [0]
    assert [*coasted.doa_deg, *coasted.doa_elevation_deg] == pytest.approx([-155, 65], abs=0.1)
