import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fmolib
from fmolib.measuring.court import COURTS, View
from fmolib.measuring.measures import measure
from fmolib.streaks import Streak, TrackPoint
from fmolib.synthesis.tennis import TennisRally

SIZE = (1280, 720)


def as_points(pixels, fps=30):
    return [TrackPoint(n, n / fps, 1, Streak(*[tuple(xy)] * 3, 2)) for n, xy in enumerate(pixels.tolist())]


def seen(rally, noise=0.6):
    camera = rally.camera
    pixels = camera.project(rally.flight.at((np.arange(rally.frames) + camera.shutter / 2) / rally.fps))[0]
    return pixels + np.random.default_rng(0).normal(0, noise, pixels.shape)


@pytest.mark.parametrize(("seed", "fps"), [(0, 30), (1, 25), (2, 120), (3, 60)])
def test_events_speeds_and_calls_match_the_flight(seed, fps):
    rally = TennisRally(seed, fps=fps)
    events = measure(as_points(seen(rally), fps), SIZE, "tennis", rally.corners).events
    assert events.kind.tolist() == ["bounce", "hit"] * 3 + ["bounce"]
    bounces, hits = events[::2], events[1::2]
    assert bounces.time_s.tolist() == pytest.approx([time for time, _ in rally.bounces], abs=0.4 / 30)
    assert (abs(bounces.inside_m - [inside for _, inside in rally.bounces]) < 1.5 * bounces.margin_m).all()
    errors = abs(hits.km_per_h - [speed for _, speed in rally.hits])
    assert (errors < 3 * hits.km_per_h_error).sum() == hits.km_per_h.count() > 0


def test_the_median_speed_error_is_under_five_percent():
    errors = []
    for rally in map(TennisRally, range(10, 18)):
        events = measure(as_points(seen(rally)), SIZE, "tennis", rally.corners).events
        errors += [events.km_per_h[abs(events.time_s - time).idxmin()] / speed - 1 for time, speed in rally.hits]
    assert np.median(np.nan_to_num(np.abs(errors), nan=1)) < 0.05


def test_repeated_frames_do_not_look_like_hits():
    pixels = seen(rally := TennisRally(4, fps=25))
    events = measure(as_points(pixels[np.arange(len(pixels) * 6 // 5) * 5 // 6]), SIZE).events
    assert events.time_s[events.kind == "bounce"].tolist() == pytest.approx([t for t, _ in rally.bounces], abs=0.04)
    assert len(events) == 7


def test_a_dropped_ball_bounces_when_and_as_fast_as_physics_says():
    times, fall_s = np.arange(45) / 30, 0.61
    heights = np.where(
        times < fall_s,
        1000 * (fall_s**2 - times**2),
        (times - fall_s) * (2000 * 0.8 * fall_s - 1000 * (times - fall_s)),
    )
    result = measure(as_points(np.column_stack([300 + 0 * times, 600 - heights])), SIZE)
    assert result.events.kind.tolist() == ["bounce"] and result.events.frame[0] == pytest.approx(18.3, abs=0.05)
    assert result.speeds.px_per_s[9] == pytest.approx(2000 * 0.3, rel=0.02) and result.speeds.km_per_h.isna().all()


def test_no_km_per_h_without_a_ballistic_path_or_a_camera_that_fits():
    rally, times = TennisRally(0), np.arange(40) / 30
    rising = np.column_stack([300 + 300 * times, 600 - 250 * times**2])
    assert measure(as_points(rising), SIZE, "tennis", rally.corners).speeds.km_per_h.isna().all()
    assert measure(as_points(seen(rally)), SIZE, "9x9", rally.corners).speeds.km_per_h.isna().all()


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1]])
def test_the_corners_give_the_true_camera_whichever_way_they_run(order):
    rally = TennisRally(1)
    view = View(COURTS["tennis"], rally.corners[order], SIZE)
    assert np.linalg.solve(view.matrix[:, :3], -view.matrix[:, 3])[2] == pytest.approx(rally.camera.height_m, rel=0.01)
    outside = view.project(np.array([[0, 23.77 / 2 + 0.5, 0.033]]))[0]
    assert view.call(outside, 1)[1] == pytest.approx(-0.5, abs=0.01)


@given(st.integers(0, 10**6), st.integers(0, 25))
def test_any_scribble_gives_ordered_events_and_finite_speeds(seed, count):
    rng = np.random.default_rng(seed)
    pixels = (
        rng.normal(0, 10 ** rng.uniform(-1, 2), (count, 2)).cumsum(axis=0).repeat(rng.integers(1, 3, count), axis=0)
    )
    result = measure(as_points(pixels + 400), SIZE, "badminton", [(450, 300), (830, 300), (1000, 650), (280, 650)])
    assert result.events.time_s.is_monotonic_increasing and np.isfinite(result.speeds.px_per_s.to_numpy(float)).all()
    assert "<img" in result._repr_html_() if seed % 10 == 0 else result.speeds.frame.is_unique


def test_the_command_measures_a_saved_track_as_it_does_the_video(fmo, tmp_path):
    fmo("track rally.mp4 --out t.csv")
    assert not fmo("measure rally.mp4 --out a.csv --speeds s.csv --plot p.png")[1]
    fmo("measure rally.mp4 --track t.csv --out b.csv")
    direct, saved = pd.read_csv("a.csv"), pd.read_csv("b.csv")
    assert direct.kind.tolist() == ["bounce"] and saved.frame.tolist() == pytest.approx(direct.frame.tolist(), abs=0.02)
    assert pd.read_csv("s.csv").px_per_s.median() == pytest.approx(18 * 30, rel=0.2)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert fmolib.load("t.csv", "rally.mp4").table.x.tolist() == pd.read_csv("t.csv").x.tolist()


def test_measures_never_replace_their_video(clip):
    with pytest.raises(fmolib.InputError, match="also an input"):
        fmolib.load(clip[1], clip[0]).measure().save(clip[0])
