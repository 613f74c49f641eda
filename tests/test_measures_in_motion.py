"""Measuring under a camera that moves, and across cuts."""

import math

import numpy as np
import pytest
from conditions import CONDITIONS

import fmolib
from fmolib.streaks import Streak, TrackPoint, warp_points
from fmolib.synthesis.tennis import TennisRally
from fmolib.video import Video

HAND = CONDITIONS["hand-held"]


@pytest.fixture(scope="module")
def tennis():
    rally = TennisRally(1, shots=2, size=(768, 432))
    return rally, *zip(*rally)


def measured(pictures, points, corners):
    """The events of a perfect track, so that only the camera's motion is on trial."""
    return fmolib.Track(points, Video(pictures), range(len(pictures)), 0).measure("tennis", corners).events


def at(frame, xy):
    return TrackPoint(frame, frame / 30, 1, Streak(xy, xy, xy, 2))


@pytest.mark.parametrize("name", ["hand-held", "panning", "zooming by 15%"])
def test_the_cameras_motion_is_neither_a_hit_nor_part_of_a_call(tennis, name):
    rally, frames, truth = tennis
    warps = CONDITIONS[name].warps(len(frames), (768, 432))
    pictures = [HAND.applied(frame, 0, warp) for frame, warp in zip(frames, warps)]
    points = [at(p.frame, warp_points([p.streak.centre], warps[p.frame])[0]) for p in truth]
    events = measured(pictures, points, rally.corners)
    assert events.kind.tolist() == ["bounce", "hit", "bounce"]
    assert (abs(events.inside_m[::2] - [inside for _, inside in rally.bounces]) < events.margin_m[::2]).all()
    assert events.km_per_h[1] == pytest.approx(rally.hits[0][1], rel=0.1)
    times = np.array([time for time, _ in rally.bounces]) + rally.camera.shutter / 60
    for event, spot in zip(events[::2].itertuples(), rally.camera.project(rally.flight.at(times))[0]):
        assert math.dist((event.x, event.y), warp_points([spot], warps[round(event.frame)])[0]) < 3


def test_only_the_main_camera_makes_calls_after_a_title_and_around_a_replay(tennis):
    rally, frames, truth = tennis
    ball = [point.streak.centre for point in truth]
    title = [(np.zeros_like(frames[0]), None)] * 8
    replay = [(np.ascontiguousarray(frame[::-1, ::-1]), xy) for frame, xy in zip(frames[:36], ball)]
    pictures, places = zip(*title, *zip(frames, ball), *replay, *zip(frames, ball))
    events = measured(list(pictures), [at(frame, xy) for frame, xy in enumerate(places) if xy], rally.corners)
    assert events.call[events.kind == "bounce"].notna().tolist() == [True, True, False, True, True]


@pytest.mark.parametrize("model", [None, "enet-small"])
def test_measuring_a_fresh_track_decodes_nothing(clip, monkeypatch, model):
    track = fmolib.track(clip[0], model)
    monkeypatch.delattr(Video, "__iter__")
    assert len(track.measure().speeds) > 10
