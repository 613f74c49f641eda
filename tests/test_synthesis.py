import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import convolve2d

from fmolib.ball.labels import CENTRE, CERTAINTY, RADIUS
from fmolib.ball.learning.footage import Footage
from fmolib.ball.learning.samples import BallGenerator, BallSettings
from fmolib.ball.learning.spheres import spheres, spinning
from fmolib.ball.learning.swings import paint_swing, random_implement
from fmolib.streaks import Streak
from fmolib.synthesis.backgrounds import Background, drawn_backgrounds, running_median
from fmolib.synthesis.blur import paint_streaks, path_psf, streak_mask
from fmolib.synthesis.samples import Generator
from fmolib.synthesis.settings import Settings
from fmolib.synthesis.sprites import SIDE, draw_template, make_sprite, read_templates

DISC = np.dstack([np.hypot(*(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)) < SIDE / 2] * 4).astype(np.float32)
CLEAN = BallSettings(recolour_share=0, compression_share=0, sharpening_share=0, median_share=0, occlusion_share=0)


def line(start, end):
    return np.linspace(start, end, 301)[None]


@given(st.lists(st.tuples(st.floats(1, 28), st.floats(1, 18)), min_size=1, max_size=30))
def test_psf_sums_to_one_and_keeps_the_subpixel_mean(path):
    psf = path_psf(np.array([path]), (20, 30))[0]
    y, x = np.indices(psf.shape)
    assert (psf.sum(), (psf * x).sum(), (psf * y).sum()) == pytest.approx((1, *np.mean(path, axis=0)), abs=1e-4)


@pytest.mark.parametrize("length", [0, 15, 70])
def test_light_is_conserved_along_a_streak(length):
    frames = np.zeros((1, 60, 120, 3), np.uint8)
    paint_streaks(frames, line((20.3, 20), (20.3 + length, 31)), make_sprite(DISC, 6), brightness=0.9)
    assert frames[..., 0].sum() == pytest.approx(0.9 * 255 * math.pi * 36, rel=0.02)


def test_painting_equals_eq_1_convolved_over_the_whole_frame():
    rng = np.random.default_rng(0)
    background = rng.integers(256, size=(1, 40, 70, 3), dtype=np.uint8)
    sprite, path = make_sprite(draw_template("shuttlecock", rng), 6, (1, 0.8, 0.3), 0.7), line((3.2, 4.5), (15.7, 9))
    psf = path_psf(path, (40, 70))[0]
    *colour, cover = (convolve2d(psf, sprite.rgba[..., channel], "same") for channel in range(4))
    expected = 1.4 * 255 * np.dstack(colour) + (1 - cover[..., None]) * background[0]
    paint_streaks(background, path, sprite, brightness=1.4)
    assert expected.max() > 200 and np.abs(background[0] - expected.clip(0, 255)).max() <= 0.51


def test_overexposure_is_clipped_only_after_blurring():
    frames = np.zeros((2, 30, 100, 3), np.uint8)
    paint_streaks(frames, np.vstack([line((50, 15), (50, 15)), line((30, 15), (70, 15))]), make_sprite(DISC, 5), 1.4)
    assert frames[:, 15, 50, 0] == pytest.approx([255, 1.4 * 255 * 10 / 40], abs=2)


def test_both_kinds_of_mask_cover_a_rectangle_and_two_half_discs():
    start, end = (30.3, 20.6), (110.3, 80.6)
    stamped = streak_mask(line(start, end)[0], make_sprite(DISC, 6))
    swept = Streak(start, (70.3, 50.6), end, 6).mask((140, 100))
    assert (stamped.area, swept.area) == pytest.approx([2 * 6 * 100 + math.pi * 36] * 2, rel=0.035)
    assert stamped.iou(swept) > 0.95


@pytest.mark.parametrize("window", [1, 3, 5, 9])
def test_running_median_agrees_with_numpy(window):
    frames = np.random.default_rng(window).integers(256, size=(11, 4, 5, 3), dtype=np.uint8)
    expected = [np.median(frames[first : first + window], axis=0) for first in range(12 - window)]
    assert np.array_equal(running_median(frames, window), expected)


def test_a_seed_fixes_the_sample():
    generator = Generator(Settings(), drawn_backgrounds(320 * 180, [0]))
    assert np.array_equal(generator.sample(5).frames, generator.sample(5).frames)
    assert not np.array_equal(generator.sample(5).frames, generator.sample(6).frames)


BLACK = np.zeros((12, 200, 200, 3), np.uint8)
ONE_PLAIN_BALL = replace(
    CLEAN,
    balls=(1, 1),
    empty_share=0,
    hit_share=0,
    bounce_share=0,
    stop_share=0,
    linear_light_share=0,
    colour_shares=(1, 0, 0, 0),
    speed_px=(4, 10),
    brightness=(1, 1),
)


def test_the_mask_lies_on_the_light():
    generator = Generator(ONE_PLAIN_BALL, [Background(BLACK)], [DISC])
    for sample in map(generator.sample, range(30)):
        light = sample.frames[2].sum(axis=2)
        assert light[sample.mask].sum() > 0.6 * light.sum()


def test_labels_lie_on_the_light():
    generator = BallGenerator(ONE_PLAIN_BALL, [Footage(BLACK)], [DISC])
    inside = [s for s in map(generator.sample, range(40)) if np.abs(s.labels[2, 0, CENTRE] - 64).max() < 52]
    assert len(inside) > 20
    for sample in inside:
        light = sample.frames[2].sum(axis=2)
        y, x = np.indices(light.shape)
        assert (
            math.dist(sample.labels[2, 0, CENTRE], ((light * x).sum() / light.sum(), (light * y).sum() / light.sum()))
            < 0.5
        )


def test_a_sphere_that_comes_closer_has_its_size_in_each_label():
    settings = replace(
        ONE_PLAIN_BALL, large_share=1, sphere_share=1, large_radius_px=(8, 12), large_speed_px=(1, 2), slow_share=0
    )
    generator = BallGenerator(
        replace(settings, large_colour_shares=(1, 0, 0, 0), shade_share=0, softness_px=(0.2, 0.2), f_number=(99, 99)),
        [Footage(BLACK + 1)],
    )
    inside = [s for s in map(generator.sample, range(30)) if np.abs(s.labels[:, 0, CENTRE] - 64).max() < 42]
    radii = np.array([sample.labels[:, 0, RADIUS] for sample in inside])
    painted = np.array([np.sqrt((sample.frames != 1).any(axis=3).sum(axis=(1, 2)) / math.pi) for sample in inside])
    assert np.abs(painted - radii - 1).max() < 1.5 and (radii.max(axis=1) / radii.min(axis=1)).max() > 1.3


def test_a_sphere_shows_its_pattern_again_after_a_whole_turn():
    for sphere in spheres()[:5]:
        first, half, whole = spinning(sphere, 3, 0.5, 0, np.random.default_rng(0))
        assert np.array_equal(first, whole) and np.array_equal(first[..., 3], half[..., 3])
    assert np.abs(spheres()[:, 0] - spheres()[:, 3]).mean() > 0.02


def test_a_clubs_head_keeps_its_distance_from_the_pivot_and_is_painted_there():
    swing, frames = random_implement(48 + 48j, 3, np.random.default_rng(1)), np.zeros((3, 96, 96, 3), np.uint8)
    opacity = paint_swing(frames, replace(swing, turn=0.05), 0.01)
    pivot, tip = replace(swing, turn=0.05).at(1)
    assert abs(tip - pivot) == pytest.approx(abs(swing.arm)) and opacity[2, round(tip.imag), round(tip.real)] > 0.9


def test_a_real_ball_keeps_its_label_through_crops_pans_and_mirrors():
    frames, balls = np.zeros((20, 200, 300, 3), np.uint8), np.ones((20, 1, 8))
    for time in range(20):
        frames[time, 60 + time, 40 + 9 * time] = 255
        balls[time, 0, :6] = (40 + 9 * time, 60 + time) * 3
    generator = BallGenerator(
        replace(CLEAN, empty_share=1, real_ball_share=1, pan_share=0.5), [Footage(frames, 1, balls)]
    )
    checked = 0
    for seed in range(30):
        sample = generator.sample(seed)
        for time, y, x in np.argwhere(sample.frames[..., 0]):
            assert (*sample.labels[time, 0, CENTRE], sample.labels[time, 0, CERTAINTY]) == (x, y, 1)
            checked += 1
    assert checked > 100


def test_a_photo_is_cut_out_by_its_transparency(tmp_path):
    photo = np.zeros((100, 160, 4), np.uint8)
    cv2.circle(photo, (110, 50), 30, (0, 0, 255, 255), -1)
    cv2.imwrite(str(tmp_path / "Ball.PNG"), photo)
    (template,) = read_templates(tmp_path)
    assert template.mean(axis=(0, 1)) == pytest.approx([math.pi / 4, 0, 0, math.pi / 4], abs=0.03)
