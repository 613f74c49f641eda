import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fmolib
from fmolib.api.detection import StreakDetector
from fmolib.ball.preparing import distinct_pictures
from fmolib.ball.windows import windows
from fmolib.paper.blobs import blobs
from fmolib.paper.detector import centred_windows
from fmolib.streaks import Streak
from fmolib.video import Video
from fmolib.video.borders import without_bars
from fmolib.video.shots import with_camera


def test_windows_are_centred_and_mirrored():
    assert list(centred_windows("abcd", 5)) == [list(w) for w in ("cbabc", "babcd", "abcdc", "bcdcb")]
    assert list(centred_windows("a", 3)) == [list("aaa")]
    assert list(centred_windows("ab", 5)) == [list("ababa"), list("babab")]
    assert list(centred_windows("ab", 1)) == [["a"], ["b"]] and not list(centred_windows("", 5))


@given(st.lists(st.tuples(st.sampled_from([1 / 25, 1 / 60, 1 / 240]), st.integers(1, 90), st.booleans()), max_size=4))
def test_every_picture_gets_one_result_from_a_full_window_of_one_shot(stretches):
    pictures, clock_s, shot = [], 0.0, 0
    for seconds, count, cut in stretches:
        shot += cut
        for index in range(count):
            clock_s += seconds
            pictures.append(SimpleNamespace(clock_s=clock_s, cut=cut and index == 0, shot=shot))
    found = list(windows(pictures, 8))
    assert sorted(window[slot].clock_s for window, new in found for slot in new) == [p.clock_s for p in pictures]
    assert all(len(window) == 8 and len({p.shot for p in window}) == 1 for window, _ in found)


def test_a_blob_is_measured_in_source_pixels():
    probability = Streak((20, 10), (35, 20), (50, 30), 4).mask((80, 60)).within((0, 0, 80, 60)).astype(np.float32)
    (streak,) = blobs(probability, (240, 180))
    streak = streak.heading((1, 0))
    assert (*streak.start, *streak.end, streak.radius) == pytest.approx((61, 31, 151, 91, 12), abs=1.5)


def test_repeated_frames_and_cuts_are_noticed(rally):
    frames = [*rally[0][[0, 1, 2, 2, 3, 4, 5]], *(255 - rally[0][6:9])]
    found = list(StreakDetector("streaknet")(with_camera(Video(frames))))
    assert [(d.frame, [frame for frame, _ in d.repeats]) for d in found if d.repeats] == [(2, [3])]
    assert [d.frame for d in found if d.cut] == [7]


@pytest.mark.parametrize(
    ("model", "tracker", "radius", "speed", "protocol"),
    [
        ("enet-small", None, 2.5, 18, "strict"),
        ("enet-large", None, 18, 60, "mask"),
        ("difference", None, 4, 40, "mask"),
        (None, "kalman", 2.5, 18, "strict"),
        (None, None, 1.5, 25, "strict"),
        (None, None, 6, 30, "mask"),
        (None, None, 40, 70, "mask"),
    ],
)
def test_each_model_follows_the_balls_it_is_for(model, tracker, radius, speed, protocol):
    frames, truth = fmolib.Rally(seed=7, frames=16, radius_px=radius, speed_px=speed).clip()
    assert fmolib.track(frames, model, tracker).score(truth, protocol).f1 >= (60 if model == "difference" else 80)


def test_the_default_finds_ends_to_a_fraction_of_a_pixel(rally):
    frames, truth = rally
    found = {point.frame: point.streak for point in fmolib.track(frames).points}
    assert np.median([math.dist(found[p.frame].centre, p.streak.centre) for p in truth]) < 0.8
    assert np.median([math.dist(found[p.frame].end, p.streak.end) for p in truth]) < 1


@pytest.mark.parametrize(("fps", "stored_twice"), [(25, False), (30, True), (240, False)])
def test_the_frame_rate_does_not_matter(fps, stored_twice):
    frames, truth = fmolib.Rally(seed=2, frames=int(0.6 * fps), fps=fps, speed_px=540 / fps).clip()
    copies = 1 + stored_twice
    found = fmolib.track(frames.repeat(copies, axis=0), fps=fps * copies)
    ends = {point.frame: point.streak.end for point in found.points}
    errors = [math.dist(ends.get(copies * p.frame + copies - 1, (0, 0)), p.streak.end) for p in truth]
    assert np.mean(np.array(errors) < 6) > 0.9 and found.table.track.nunique() == 1


def test_players_without_a_ball_give_no_track():
    frames, _ = fmolib.Rally(seed=5, frames=45, hidden=((-1, 99),)).clip()
    assert fmolib.track(frames).points == []


@pytest.mark.parametrize("model", ["streaknet", "enet-large", "difference"])
@pytest.mark.parametrize("shape", [(1, 9, 15, 3), (3, 301, 7, 3)])
def test_tiny_and_short_clips_work(model, shape):
    result = fmolib.track(np.zeros(shape, np.uint8), model)
    assert (len(result.frames), len(result.table)) == (shape[0], 0)


def test_a_streak_longer_than_a_look_is_one_ball():
    frames, truth = fmolib.Rally(seed=11, frames=24, speed_px=50, shutter=0.8, brightness=1.4).clip()
    track = fmolib.track(frames)
    lengths = [point.streak.length for point in track.points], [point.streak.length for point in truth]
    assert track.table.track.nunique() == 1 and np.median(np.divide(*lengths)) == pytest.approx(1, abs=0.1)


def test_a_ball_as_bright_as_its_background_is_no_repeat():
    frames = np.full((6, 216, 384, 3), (60, 150, 90), np.uint8)
    for number, frame in enumerate(frames):
        cv2.circle(frame, (50 + 30 * number, 100), 6, (240, 72, 20), -1)
    assert np.ptp(cv2.cvtColor(frames[0], cv2.COLOR_RGB2GRAY)) < 3
    assert [len(picture.shown) for picture in distinct_pictures(Video(frames[[0, 1, 2, 2, 3, 4, 5]]), 768 * 432)] == [
        1,
        1,
        2,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize(("rows", "columns"), [((600, 600), (0, 0)), ((0, 0), (300, 260))])
def test_black_bars_change_nothing_but_the_coordinates(rally, rows, columns):
    frames = rally[0][:16]
    plain, barred = fmolib.track(frames).table, fmolib.track(np.pad(frames, ((0, 0), rows, columns, (0, 0)))).table
    assert len(plain) == 16 and np.abs(barred[["x", "y"]] - plain[["x", "y"]] - [columns[0], rows[0]]).max().max() < 0.5


def test_a_black_sky_or_backdrop_is_no_bar_and_bars_may_end(rally):
    night, backdrop = rally[0][0].copy(), np.zeros_like(rally[0][0])
    night[:150], backdrop[200:230, 300:330] = 0, 255
    barred = rally[0][0].copy()
    barred[:50] = barred[-50:] = 0
    boxes = [
        box
        for box, _ in without_bars(Video([night] * 30 + [backdrop] * 30 + [barred] * 30 + [0 * night] * 30 + [night]))
    ]
    assert boxes == [(0, 0, 768, 432), (0, 50, 768, 332), (0, 0, 768, 432)]
