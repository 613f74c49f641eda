"""A ball that rolls, rests or never flies; hints and regions; clubs; and other detectors' tables."""

import math
from itertools import islice

import cv2
import numpy as np
import pandas as pd
import pytest

import fmolib
from fmolib.ball.learning.swings import Swing, paint_swing
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.courts import drawn_court

SIZE = 768, 432
WHITE, ORANGE = (240, 240, 235), (250, 130, 30)


def filmed(*balls, frames=60, fps=30):
    """A drawn court with OpenCV's discs, each a path from seconds to a pixel or None, a radius and a colour."""
    pictures = np.stack(list(islice(drawn_court(Camera(SIZE, pitch_deg=20, height_m=5, fps=fps), 1003), frames)))
    for number, picture in enumerate(pictures):
        for path, radius, colour in balls:
            if place := path(number / fps):
                cv2.circle(
                    picture, tuple(round(16 * value) for value in place), 16 * radius, colour, -1, cv2.LINE_AA, 4
                )
    return pictures


def errors(track, path, frames, fps=30):
    first = {point.frame: point.streak.centre for point in reversed(track.points)}
    return np.array([math.dist(first.get(frame, (1e4, 0)), path(frame / fps)) for frame in frames])


def kicked(t):
    """It lies for a second, is kicked, and rolls to a stop."""
    travelled = 1 - math.exp(-3 * max(t - 1, 0))
    return 130 + 330 * travelled, 385 + 12 * travelled


@pytest.mark.parametrize(("radius", "fps"), [(3, 30), (12, 30), (5, 120)])
def test_a_ball_is_followed_before_its_kick_and_after_it_stops(radius, fps):
    track = fmolib.track(filmed((kicked, radius, WHITE), frames=4 * fps, fps=fps), fps=fps)
    assert np.mean(errors(track, kicked, range(4 * fps), fps) < max(radius / 2, 2)) > 0.95
    states = track.table.groupby("frame").state.first()
    assert (states[fps // 3], states[fps + fps // 6], states[4 * fps - fps // 3]) == ("resting", "seen", "resting")
    assert track.table.track.nunique() == 1


def test_following_stops_when_the_ball_is_taken_away_and_takes_no_mark_for_it():
    def taken(t):
        return kicked(t + 0.9) if t < 1.5 else None

    track = fmolib.track(filmed((taken, 4, WHITE), (lambda t: (470, 410), 4, WHITE), frames=80))
    assert track.table.frame.max() == pytest.approx(44, abs=1)


def test_live_follows_a_resting_ball_within_its_lag():
    taken = []
    camera = (
        taken.append(n) or frame for n, frame in enumerate(filmed((lambda t: kicked(t + 0.9), 5, WHITE), frames=100))
    )
    results = [(taken[-1] - point.frame, point) for point in fmolib.live(camera, lag_s=0.5)]
    assert max(lag for lag, _ in results) <= 0.5 * 30 + 9 and len(results) > 92 and results[-1][1].state == "resting"


def lob(t):
    return 80 + 300 * t, 260 - 380 * t + 190 * t**2


def nudged(t):
    return 520 + 8 * t, 392


@pytest.mark.parametrize("radius", [3, 7, 16])
def test_a_named_ball_comes_first_although_it_never_flies(radius):
    frames = filmed((lob, 3, WHITE), (nudged, radius, ORANGE), frames=45)
    assert np.median(errors(fmolib.track(frames), lob, range(45))) < 1
    x, y = nudged(1)
    track = fmolib.track(frames, at=[(30, x + radius / 3, y - radius / 3)])
    assert errors(track, nudged, range(45)).max() < max(radius / 2, 2)
    assert track.table.groupby("frame").radius.first().median() == pytest.approx(radius, rel=0.3)


def near(t):
    return 700 - 330 * t, 330 - 300 * t + 170 * t**2


def far(t):
    return 60 + 110 * t, 150 - 130 * t + 70 * t**2


def test_the_nearer_game_comes_first_unless_a_hint_or_a_region_says_otherwise():
    frames = filmed((near, 5, ORANGE), (far, 2, WHITE), frames=45)
    assert errors(fmolib.track(frames), near, range(45)).max() < 3
    assert errors(fmolib.track(frames, at=[(20, *far(20 / 30))]), far, range(45)).max() < 3
    inside = fmolib.track(frames, region=(0, 0, 300, 180))
    assert errors(inside, far, range(45)).max() < 3 and inside.table.track.nunique() == 1


def test_a_swinging_club_is_no_ball_but_the_ball_that_it_drives_is():
    def driven(t):
        return (400 + 900 * (t - 0.5), 380 - 500 * (t - 0.5)) if 0.5 < t < 0.9 else None

    club = Swing(392 + 380j, 130j, -0.2, 0j, 0.08, 2, (6, 4), np.full(3, 200.0), np.full(3, 40.0))
    alone, striking = filmed(frames=30), filmed((driven, 3, WHITE), frames=30)
    for frames in (alone, striking):
        paint_swing(frames, club, 0.15)
    assert fmolib.track(alone).points == []
    assert errors(fmolib.track(striking), driven, range(17, 27)).max() < 3


def test_nothing_found_names_the_remedy():
    assert "--at" in repr(fmolib.track(filmed(frames=10)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--at 3,100", "3 numbers"),
        ("--at 3.5,100,100", "whole number"),
        ("--at 24,100,100", "not among frames 0 to 23"),
        ("--at 20,100,100 --end 0.3", "not among frames 0 to 8"),
        ("--at 3,900,100", "outside the 768x432"),
        ("--at 3,9,9 --at 3,90,90", "two hints"),
        ("--at 3,9,9 --region 50,50,99,99", "outside the region"),
        ("--at 3,9,9 --model enet-small", "default tracker"),
        ("--region 800,0,50,50", "outside the 768x432"),
        ("--region 0,0,0,50", "no area"),
    ],
)
def test_a_bad_hint_or_region_is_one_line(fmo, tmp_path, options, cause):
    printed, error = fmo(f"track rally.mp4 --out t.csv {options}")
    assert cause in error and "\n" not in error and not printed and not (tmp_path / "t.csv").exists()


def test_the_command_passes_hints_and_region_on(fmo):
    ball = pd.read_csv("rally_gt.csv").iloc[3]
    assert not fmo(f"track rally.mp4 --out t.csv --at 3,{ball.x},{ball.y} --region 0,0,384,432")[1]
    table = pd.read_csv("t.csv")
    assert 5 < len(table) < 20 and table.x.max() < 384


@pytest.mark.parametrize("score", [0.05, 0.4, 1])
@pytest.mark.parametrize("fps", [15, 30, 240])
def test_another_detectors_table_is_linked_whatever_its_scale(score, fps):
    rng, frames = np.random.default_rng(0), range(2 * fps)
    rows = [(frame, *lob(frame / fps), score) for frame in frames if not 0.9 < frame / fps < 1.05]
    rows += [(frame, *rng.uniform(0, 400, 2), score * rng.random()) for frame in frames]
    rows += [(frame, 700, 40, score) for frame in frames]  # a logo
    track = fmolib.link(pd.DataFrame(rows, columns=["frame", "x", "y", "score"]), size=SIZE, fps=fps)
    assert errors(track, lob, frames, fps).max() < 2 and len(track.points) == len(frames)
