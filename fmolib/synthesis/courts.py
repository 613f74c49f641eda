"""Drawn courts: backgrounds that need no download."""

import math
from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels
from fmolib.synthesis.camera import Camera

FLOORS = [(52, 118, 84), (48, 88, 150), (176, 92, 56), (92, 72, 132), (168, 132, 84), (84, 96, 104)]
SHIFT = 4  # OpenCV draws at fractions of a pixel when given positions times 2**SHIFT


def drawn_court(
    camera: Camera, seed: int, shake_px: float = 0.3, noise: float = 2.0, corners: Floats | None = None
) -> Iterator[Pixels]:
    """Endless RGB frames of a textured court and its crowd, with players whose shoes and rackets distract.

    Unless its (4, 3) `corners` are given, the court's middle is where the camera's axis meets the floor.
    `noise` is in grey levels.
    """
    rng = np.random.default_rng(seed)
    distance = camera.height_m / math.tan(math.radians(max(camera.pitch_deg, 5)))
    half_width = 0.36 * distance * camera.size[0] / camera.focal_px
    middle, right, away = np.array([[0, distance, 0], [half_width, 0, 0], [0, distance / 4, 0]])
    if corners is not None:
        middle, right, away = corners.mean(axis=0), (corners[1] - corners[0]) / 2, (corners[2] - corners[1]) / 2

    def to_pixels(across: float, along: float) -> Floats:
        return camera.project(middle + across * right + along * away)[0]

    still = _empty_court(camera, [[to_pixels(x, y) for x in (-1, -0.5, 0, 0.5, 1)] for y in (-1, -0.7, 0.7, 1)], rng)
    grain = rng.normal(0, noise, (camera.size[1] + 32, camera.size[0] + 32, 3)).round().astype(np.int16)
    shirts, phases = rng.integers(20, 256, (3, 3)).tolist(), rng.uniform(0, 7, (3, 3))
    for frame in count():
        time, picture = frame / camera.fps, still.copy()
        for (across, along), shirt, phase in zip([(0.2, 1.3), (-1, 0), (1, -0.2)], shirts, phases):
            feet = to_pixels(across + 0.15 * math.sin(1.9 * time + phase[0]), along + 0.4 * math.sin(time + phase[1]))
            _draw_player(picture, feet, camera.size[1] * (0.2 - 0.04 * along), 9 * time + phase[2], shirt)
        shake = np.column_stack([np.eye(2), rng.normal(0, shake_px, 2)])
        picture = cv2.warpAffine(picture, shake, camera.size, borderMode=cv2.BORDER_REFLECT)
        x, y = rng.integers(32, size=2)
        yield cv2.add(picture, grain[y : y + camera.size[1], x : x + camera.size[0]], dtype=cv2.CV_8U)


def _fixed(point: Floats) -> tuple[int, int]:
    return round(point[0] * 2**SHIFT), round(point[1] * 2**SHIFT)


def _line(picture: Pixels, a: Floats, b: Floats, colour: list[int], width: float) -> None:
    cv2.line(picture, _fixed(a), _fixed(b), colour, max(round(width), 1), cv2.LINE_AA, SHIFT)


def _empty_court(camera: Camera, grid: list[list[Floats]], rng: np.random.Generator) -> Pixels:
    width, height = camera.size
    surround, floor = rng.permutation(FLOORS)[:2]
    picture = np.full((height, width, 3), 0.75 * surround, np.uint8)
    corners = [grid[0][0], grid[0][-1], grid[-1][-1], grid[-1][0]]
    cv2.fillConvexPoly(picture, np.array([_fixed(corner) for corner in corners]), floor.tolist(), cv2.LINE_AA, SHIFT)
    for a, b in [(row[0], row[-1]) for row in grid] + list(zip(grid[0], grid[-1])):
        _line(picture, a, b, [225, 225, 220], height / 400)
    stands = int(np.clip(min(y for _, y in corners) - 0.12 * height, 2, height))
    crowd = rng.normal(70, 26, (max(stands * 60 // height, 1), 120, 1)) + rng.normal(0, 12, (1, 120, 3))
    picture[:stands] = np.clip(cv2.resize(crowd, (width, stands), interpolation=cv2.INTER_CUBIC), 0, 255)
    texture = sum(cv2.resize(rng.normal(0, 3, (cells, 2 * cells)), camera.size) for cells in (4, 24, 150))
    return np.clip(picture + np.asarray(texture)[..., None], 0, 255).astype(np.uint8)


def _draw_player(picture: Pixels, feet: Floats, tall: float, stride: float, shirt: list[int]) -> None:
    def at(right: float, up: float) -> Floats:
        return feet + tall * np.array([right, -up])

    skin, swing = [205, 160, 130], 0.16 * math.sin(stride)
    for step in (swing, -swing):
        _line(picture, at(0, 0.48), at(step, 0.03), skin, 0.06 * tall)
        _line(picture, at(step, 0.02), at(step + 0.05, 0.02), [240, 240, 240], 0.045 * tall)
    reach = np.array([math.cos(0.6 * stride), 0.6 * math.sin(0.6 * stride)])
    _line(picture, at(0, 0.76), at(*(0.3 * reach + (0, 0.7))), skin, 0.045 * tall)
    racket = _fixed(at(*(0.4 * reach + (0, 0.7))))
    cv2.circle(picture, racket, round(0.08 * tall * 2**SHIFT), (210, 210, 210), 1, cv2.LINE_AA, SHIFT)
    _line(picture, at(0, 0.5), at(0, 0.75), shirt, 0.17 * tall)
    _line(picture, at(0, 0.9), at(0, 0.92), skin, 0.12 * tall)
