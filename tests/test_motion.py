"""A camera that moves, and light that changes."""

import math

import cv2
import numpy as np
import pytest
from conditions import CONDITIONS, changed, strict

import fmolib
from fmolib.ball.preparing import distinct_pictures
from fmolib.ball.steadying import steadied
from fmolib.formats import Labels, labels_of
from fmolib.streaks import NO_MOTION, Mask, Streak, resized_homography, warp_points
from fmolib.video import Video
from fmolib.video.motion import camera_motion
from fmolib.video.shots import with_camera

HAND = CONDITIONS["hand-held"]
CORNERS = [(0, 0), (383, 0), (383, 215), (0, 215)]


def texture(seed):
    tiles = np.random.default_rng(seed).integers(40, 200, (27, 48), np.uint8)
    return cv2.blur(np.kron(tiles, np.ones((8, 8), np.uint8)), (2, 2))


@pytest.mark.parametrize("seed", range(5))
def test_a_known_turn_is_found_in_spite_of_a_player_and_a_change_of_light(seed):
    warp = HAND.warps(9, (384, 216), seed)[-1]
    after = cv2.convertScaleAbs(HAND.applied(texture(seed), 0, warp), alpha=1.15)
    after[60:, 150:220] = texture(99)[60:, 150:220]
    found = camera_motion(texture(seed), after)
    assert np.abs(np.subtract(warp_points(CORNERS, found), warp_points(CORNERS, warp))).max() < 0.5


def test_a_large_player_is_not_the_camera_and_a_cut_is_no_motion_at_all():
    before, after = texture(0), texture(0)
    before[:, 100:240], after[:, 106:246] = texture(1)[:, :140], texture(1)[:, :140]
    assert camera_motion(before, after) is NO_MOTION
    assert camera_motion(texture(0), texture(1)) is None


def test_a_turn_about_the_middle_stays_one_at_another_size():
    turn = np.vstack([cv2.getRotationMatrix2D((191.5, 107.5), 20, 1), (0, 0, 1)])
    expected = cv2.getRotationMatrix2D((959.5, 539.5), 20, 1)
    assert resized_homography(turn, (384, 216), (1920, 1080))[:2] == pytest.approx(expected)


@pytest.mark.parametrize("name", list(CONDITIONS)[1:])
def test_a_small_ball_is_followed_in_any_condition(name):
    frames, truth = fmolib.Rally(seed=4, frames=32, radius_px=1.3, speed_px=9).clip()
    assert strict(*changed(CONDITIONS[name], frames, labels_of(truth, None))).f1 > 90


def prepared(name, count=12):
    """What the network is given for a scene in which nothing moves."""
    scene = cv2.resize(np.dstack([texture(0)] * 3), (768, 432))
    return list(
        distinct_pictures(with_camera(Video(changed(CONDITIONS[name], [scene] * count, Labels({}))[0])), 768 * 432)
    )


@pytest.mark.parametrize("name", ["hand-held", "panning", "zooming by 15%"])
def test_a_steadied_scene_stands_still(name):
    window = prepared(name)
    middle = window[len(window) // 2].planes[0]
    raw, steady = (max(cv2.absdiff(each.planes[0], middle).mean() for each in w) for w in (window, steadied(window)))
    assert steady < cv2.absdiff(middle[1:], middle[:-1]).mean() < raw / 2  # less than a shift of one pixel


def test_flicker_is_evened_out():
    pictures = prepared("flicker of 10%", 20)
    assert np.ptp([picture.planes[0].mean() for picture in pictures]) < 3  # from 20


def test_a_dazzling_flash_is_no_cut_but_another_scene_is():
    frames = [
        texture(0),
        texture(0) // 8 + 200,
        texture(0),
        *(np.roll(texture(0), n, 1) for n in (1, 2, 3)),
        texture(1),
    ]
    pictures = with_camera(Video([np.dstack([frame] * 3) for frame in frames]))
    assert [picture.cut for picture in pictures] == [False] * 6 + [True]


def test_a_streak_moves_with_its_pixels_and_loses_those_outside():
    streak = Streak((3, 4), (5, 4), (7, 4), 1, segment=Mask(2, 3, np.ones((3, 7), bool)))
    moved = streak.warped(np.array([[1, 0, 10], [0, 1, -2], [0, 0, 1]], float), (16, 9))
    assert (moved.start, moved.end, moved.segment.box) == ((13, 2), (17, 2), (12, 1, 4, 3))


def test_a_traced_outline_lies_where_the_moving_camera_saw_it():
    frames, truth = fmolib.Rally(seed=7, frames=16, radius_px=18, speed_px=60).clip()
    warps = CONDITIONS["panning"].warps(16, (768, 432), seed=1)
    found = fmolib.track([HAND.applied(frame, 0, warp) for frame, warp in zip(frames, warps)]).points
    traced = [(point.streak.segment, point.frame) for point in found if point.streak.segment]
    assert len(traced) > 8
    for mask, frame in traced:
        middle = np.argwhere(mask.pixels).mean(axis=0)[::-1] + (mask.left, mask.top)
        assert math.dist(middle, warp_points([truth[frame].streak.centre], warps[frame])[0]) < 8
