import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmolib.ball.chains import LinkerSettings
from fmolib.ball.linker import link
from fmolib.paper.kalman import KalmanTracker, follow_kalman
from fmolib.streaks import CameraPose, Detections, Streak

SIZE = (1280, 720)
both = pytest.mark.parametrize("tracker", [follow_kalman, link])


def blob(x, y, score=0.95):
    return Streak((x + 3, y), (x, y), (x - 3, y), 4, score)  # its ends are in the wrong order for flying right


def throw(t):
    return 100 + 500 * t, 500 - 600 * t + 350 * t**2


def detections(*paths, seconds=1.5, fps=30, cut=None):
    for frame in range(round(seconds * fps)):
        places = [path(frame / fps) for path in paths]
        yield Detections(frame, frame / fps, [blob(*place) for place in places if place], frame == cut)


@both
@pytest.mark.parametrize("fps", [25, 240])
def test_a_short_gap_is_bridged_along_the_flight(tracker, fps):
    points = list(tracker(detections(lambda t: None if 0.7 < t < 0.85 else throw(t), fps=fps), SIZE))
    assert [p.frame for p in points] == list(range(round(1.5 * fps))) and {p.track for p in points} == {1}
    assert all((p.state == "bridged") == (0.7 < p.time_s < 0.85) for p in points)
    assert max(math.dist(p.streak.centre, throw(p.time_s)) for p in points) < 25
    assert all(p.streak.end[0] > p.streak.start[0] for p in points)


@both
def test_a_lost_ball_is_given_up_and_returns_as_a_new_track(tracker):
    points = list(tracker(detections(lambda t: None if 0.5 < t < 1.2 else throw(t), seconds=1.8), SIZE))
    assert {(p.track, p.time_s < 1, p.state) for p in points} == {(1, True, "seen"), (2, False, "seen")}


@both
def test_a_cut_ends_a_track(tracker):
    assert [p.track for p in tracker(detections(throw, cut=20), SIZE)] == [1] * 20 + [2] * 25


def test_the_kalman_update_matches_the_textbook_and_averages_noise():
    tracker, rng, errors = KalmanTracker(SIZE), np.random.default_rng(0), []
    for frame in range(200):
        truth = np.array([100 + 2.0 * frame, 300])
        measured = truth + rng.normal(0, 3, 2)
        tracker.update(Detections(frame, frame / 120, [blob(*measured)]))
        kalman = tracker.filter
        if frame:
            gain = kalman.P_prior[0, 0] / (kalman.P_prior[0, 0] + kalman.R[0, 0])
            assert kalman.x[0, 0] == pytest.approx(kalman.x_prior[0, 0] + gain * (measured[0] - kalman.x_prior[0, 0]))
            errors.append(kalman.x[::2, 0] - truth)
    assert np.std(errors) < 2.4


def test_kalman_prefers_the_large_elongated_blob():
    speck, streak = Streak((9, 9), (9, 9), (9, 9), 2, 0.9), Streak((480, 300), (500, 300), (520, 300), 4, 0.9)
    points = list(follow_kalman([Detections(frame, frame / 30, [speck, streak]) for frame in range(3)], SIZE))
    assert [p.streak.centre for p in points] == [(500, 300)] * 3


@pytest.mark.parametrize(("px_per_s", "is_flight"), [(120, False), (240, True)])
def test_a_brief_slow_drift_is_no_flight(px_per_s, is_flight):
    assert bool(list(link(detections(lambda t: (300, 100 + px_per_s * t), seconds=0.2), SIZE))) == is_flight


def test_the_linker_finds_the_corner_of_a_hidden_hit():
    def rebound(t):
        return 700 - 900 * abs(t - 0.6), 200 + 100 * t

    points = list(link(detections(lambda t: None if 0.52 < t < 0.68 else rebound(t), seconds=1.2), SIZE))
    assert len(points) == 36 and max(math.dist(p.streak.centre, rebound(p.time_s)) for p in points) < 1


@pytest.mark.parametrize("radius", [4, 30])
@pytest.mark.parametrize("step", [100, 150, 220])
def test_a_fast_ball_is_linked_even_if_a_short_shutter_leaves_no_streak(radius, step):
    places = [(100 + step * (5 - abs(frame % 10 - 5)), 200 + 6 * frame) for frame in range(21)]
    found = [Detections(n, n / 30, [Streak(place, place, place, radius, 0.97)]) for n, place in enumerate(places)]
    assert [p.streak.centre for p in link(found, SIZE)] == places


def test_the_linker_rejects_what_does_not_fly():
    rng = np.random.default_rng(0)
    clutter = [lambda t: (900, 50), lambda t: (300 + rng.normal(0, 3), 600), lambda t: (*rng.uniform(0, 700, 2), 0.4)]
    assert list(link(detections(*clutter), SIZE)) == []
    assert [p.streak.centre for p in link(detections(throw, *clutter), SIZE)] == [throw(f / 30) for f in range(45)]


def test_two_balls_get_two_tracks_and_the_one_in_play_comes_first():
    def circling(t):
        return 600 + 250 * math.cos(2 * t), 350 + 250 * math.sin(2 * t)

    points = list(link(detections(lambda t: (100 + 500 * min(t, 1), 680), circling, seconds=9), SIZE))
    assert len({p.track for p in points}) == 2
    assert len({p.track for p in points if p.streak.centre[1] == 680}) == 1
    assert next(p for p in points if p.frame == 90).streak.centre == circling(3)


def landing(draw, fps=30, seconds=3):
    """A ball that flies for 0.8 s to (400, 300). `draw` adds what is there afterwards, unseen by the detector."""
    for frame in range(seconds * fps):
        time_s, luma = frame / fps, np.full(SIZE[::-1], 60, np.uint8)
        luma[:, 415:418] = 220  # a line on the floor
        x = round(400 - 400 * (0.8 - time_s))
        cv2.circle(luma, (x, 300), 4, 200, -1) if time_s <= 0.8 else draw(luma, time_s)
        yield Detections(frame, time_s, [blob(x, 300)] * (time_s <= 0.8), luma=luma)


@pytest.mark.parametrize(("fps", "lag_s"), [(30, 2), (30, 0.1), (120, 2)])
def test_a_ball_rests_where_it_rolled_to_except_while_hidden_and_once_picked_up(fps, lag_s):
    def lying(luma, time_s):
        if not 1.3 < time_s < 1.6 and time_s < 2.2:
            cv2.circle(luma, (404, 310), 4, 200, -1)

    points = list(link(landing(lying, fps), SIZE, LinkerSettings(lag_s=lag_s)))
    resting = [p for p in points if p.time_s > 0.8]
    assert {(p.track, p.state) for p in resting} == {(1, "resting")}
    assert max(math.dist(p.streak.centre, (404, 310)) for p in resting) < 2.5
    assert len(resting) / fps == pytest.approx(0.5 + 0.6, abs=0.07)
    assert not any(1.35 < p.time_s < 1.6 or p.time_s > 2.25 for p in resting)


@pytest.mark.parametrize(
    "other",
    [
        lambda luma, _: None,
        lambda luma, _: cv2.line(luma, (400, 300), (400, 200), 200, 9),
        lambda luma, _: cv2.circle(luma, (400, 300), 25, 200, -1),
        lambda luma, _: cv2.circle(luma, (400, 300), 4, 0, -1),
    ],
    ids=["nothing", "a leg", "a shirt", "a dark spot"],
)
def test_what_is_not_the_ball_does_not_rest(other):
    assert {p.state for p in link(landing(other), SIZE)} == {"seen"}


def test_under_a_pan_a_ball_on_a_plain_floor_flies_and_a_mark_there_does_not_rest():
    scene = np.full((720, 1500), 60, np.uint8)
    scene[:250] = scene[470:] = np.kron(np.random.default_rng(0).integers(200, size=(10, 60)), np.ones((25, 25)))
    cv2.circle(scene, (460, 300), 4, 200, -1)

    def panning():
        for found in landing(lambda luma, time_s: None):
            found.luma[:] = np.maximum(found.luma * (found.luma == 200), scene[:, 2 * min(found.frame, 28) :][:, :1280])
            yield replace(
                found, camera=CameraPose(0, np.array([[1, 0, -2.0 * min(found.frame, 28)], [0, 1, 0], [0, 0, 1]]))
            )

    assert {p.state for p in link(panning(), SIZE)} == {"seen"}


def test_the_linker_streams_with_a_bounded_lag():
    newest = []

    def swinging(t):
        newest.append(t)
        return 600 + 400 * math.sin(2 * t), 300 + 200 * math.cos(2 * t)

    lags = [newest[-1] - p.time_s for p in link(detections(swinging, seconds=20), SIZE)]
    assert len(lags) == 600 and max(lags) <= 2 * LinkerSettings().lag_s + 0.04


@both
@given(st.integers(0, 10**6), st.sampled_from([2, 25, 120]))
def test_any_clutter_gives_ordered_finite_points_one_a_track_and_frame(tracker, seed, fps):
    rng = np.random.default_rng(seed)
    paths = [lambda t: (*rng.uniform(0, 200, 2), rng.random()) if rng.random() < 0.7 else None] * 3
    points = list(tracker(detections(*paths, seconds=40 / fps, fps=fps, cut=seed % 60), SIZE))
    assert [p.frame for p in points] == sorted(p.frame for p in points)
    assert len({(p.frame, p.track) for p in points}) == len(points)
    assert np.isfinite([p.streak.end for p in points]).all()
