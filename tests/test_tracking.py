import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmolib.ball.chains import LinkerSettings, best_chains, motion_cost
from fmolib.ball.linker import link
from fmolib.ball.nodes import moments_of
from fmolib.paper.kalman import KalmanTracker, follow_kalman
from fmolib.streaks import Detections, Streak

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


def test_a_jump_to_something_slow_starts_another_track_and_a_hit_does_not():
    def tracks(after_a_second):
        path = detections(lambda t: (100 + 200 * t, 600) if t < 1 else after_a_second(t - 1), seconds=1.4)
        return {point.track for point in link(path, SIZE)}

    assert tracks(lambda t: (360 + 200 * t, 560)) == {1, 2}
    assert tracks(lambda t: (300 + 2000 * t, 600 - 1000 * t)) == {1}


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


@pytest.mark.parametrize("fps", [15, 30, 60, 120, 240])
def test_a_ball_that_enters_fast_is_linked_at_any_rate(fps):
    def crossing(t):
        return 1200 * t, 330 + 120 * t**2

    points = list(link(detections(crossing, seconds=1, fps=fps), SIZE))
    assert [(p.track, p.streak.centre) for p in points] == [(1, crossing(frame / fps)) for frame in range(fps)]


def test_the_best_chain_is_the_best_of_all_that_could_be_made():
    """Against brute force, on cases small enough to try every choice of one node a frame."""
    settings = LinkerSettings()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        paths = [lambda t, rng=rng: (*(np.array(throw(t)) + rng.normal(0, 6, 2)), rng.uniform(0.9, 0.99))] * 2
        frames = [moment.nodes for moment in moments_of(detections(*paths, seconds=6 / 30), SIZE)]

        def total(chain):
            velocity, value = None, sum(node.logit for node in chain) - settings.start_cost
            for previous, node in itertools.pairwise(chain):
                cost, velocity = motion_cost(previous, velocity, node, settings)
                value -= cost
            return value

        (found,) = best_chains(frames, lambda node: node.logit, replace(settings, max_gain=9))
        assert total(found) == pytest.approx(max(map(total, itertools.product(*frames))))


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
