"""Clubs, bats, arms and legs: things that swing about a pivot, whose far end is quick and small but no ball."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels
from fmolib.synthesis.chance import Rng, log_uniform

SHIFT = 4  # OpenCV draws at fractions of a pixel when given positions times 2**SHIFT
MAX_INSTANTS = 12
SKIN = np.array([225, 175, 145])


@dataclass(frozen=True)
class Swing:
    """A shaft with an oval head. Positions are complex numbers, x + iy, and sizes are in pixels.

    Attributes:
        tip, arm: Where the head is in the middle frame, and the way to it from the pivot.
        turn, drift: How far it swings, in radians, and how far the pivot moves, in each frame.
        sway: How quickly the swing reverses, in radians of phase a frame.
        head: The oval's half axes, across and along the shaft.
    """

    tip: complex
    arm: complex
    turn: float
    drift: complex
    sway: float
    width: float
    head: tuple[float, float]
    shaft_colour: Floats
    head_colour: Floats

    def at(self, time: float) -> tuple[complex, complex]:
        """The pivot and the tip, `time` frames after the middle one."""
        pivot = self.tip - self.arm + self.drift * time
        return pivot, pivot + self.arm * cmath.rect(1, self.turn * math.sin(self.sway * time) / self.sway)


def random_implement(tip: complex, size_px: float, rng: Rng) -> Swing:
    """A golf club, a bat or a paddle, whose head has about the radius `size_px`."""
    width, head, length = [(0.35, (1.3, 0.8), 22), (1.6, (0.9, 1.5), 16), (0.7, (1.2, 1.6), 6)][rng.integers(3)]
    arm = cmath.rect(length * size_px * rng.uniform(0.7, 1.4), rng.uniform(0, 2 * math.pi))
    turn = min(log_uniform((1.5, 35), rng) / abs(arm), 0.6) * (-1) ** rng.integers(2)
    shaft, colour = (np.clip(rng.choice([25, 110, 230]) + rng.normal(0, 20, 3), 0, 255) for _ in range(2))
    axes = head[0] * size_px, head[1] * size_px
    return Swing(tip, arm, turn, 0j, rng.uniform(0.01, 0.2), max(width * size_px, 1), axes, shaft, colour)


def random_arm(tip: complex, size_px: float, rng: Rng) -> Swing:
    """An arm that ends in a fist of about the radius `size_px`, bare or in a sleeve or a glove."""
    arm = cmath.rect(size_px * rng.uniform(6, 14), rng.uniform(0, 2 * math.pi))
    skin = SKIN * rng.uniform(0.3, 1.1)
    sleeve, fist = (skin if rng.random() < share else rng.uniform(0, 255, 3) for share in (0.6, 0.8))
    drift, head = size_px * complex(*rng.normal(0, 0.15, 2)), (size_px, size_px * rng.uniform(1, 1.25))
    return Swing(
        tip, arm, rng.normal(0, 0.06), drift, rng.uniform(0.2, 1.2), size_px * rng.uniform(1, 1.6), head, sleeve, fist
    )


def random_leg(tip: complex, size_px: float, drift: complex, rng: Rng) -> Swing:
    """A leg in a shoe, at the scale of a football with the radius `size_px`."""
    arm = cmath.rect(size_px * rng.uniform(6, 9), math.pi / 2 + rng.normal(0, 0.35))
    sock, shoe = (
        rng.uniform(190, 255) * np.ones(3) if rng.random() < 0.4 else rng.uniform(0, 255, 3) for _ in range(2)
    )
    leg = SKIN * rng.uniform(0.35, 1) if rng.random() < 0.5 else sock
    head = size_px * rng.uniform(0.7, 1.4), size_px * rng.uniform(0.4, 0.55)
    width = max(size_px * rng.uniform(0.6, 1.1), 1)
    return Swing(tip, arm, rng.normal(0, 0.12), drift, rng.uniform(0.2, 0.7), width, head, leg, shoe)


def paint_swing(frames: Pixels, swing: Swing, shutter: float) -> Floats:
    """Paint (T, H, W, 3) frames in place, with motion blur. Returns the (T, H, W) opacity."""

    def fixed(z: complex) -> tuple[int, int]:
        return round(z.real * 2**SHIFT), round(z.imag * 2**SHIFT)

    travel = (abs(swing.arm * swing.turn) + abs(swing.drift)) * shutter
    instants = np.linspace(-shutter / 2, shutter / 2, min(math.ceil(travel / 1.5), MAX_INSTANTS) + 1)
    opacity = np.zeros(frames.shape[:3], np.float32)
    for number, frame in enumerate(frames):
        total = np.zeros((*frame.shape[:2], 4), np.float32)
        for instant in instants:
            pivot, tip = swing.at(number - len(frames) // 2 + instant)
            layer, degrees = np.zeros(total.shape, np.uint8), math.degrees(cmath.phase(tip - pivot)) + 90
            cv2.line(layer, fixed(pivot), fixed(tip), (*swing.shaft_colour, 255), round(swing.width), cv2.LINE_8, SHIFT)
            axes = fixed(complex(*swing.head))
            cv2.ellipse(layer, fixed(tip), axes, degrees, 0, 360, (*swing.head_colour, 255), -1, cv2.LINE_8, SHIFT)
            cv2.accumulate(layer, total)
        total = cv2.GaussianBlur(total / len(instants), (3, 3), 0.7)
        opacity[number] = total[..., 3] / 255
        frame[:] = cv2.convertScaleAbs(total[..., :3] + (1 - opacity[number, ..., None]) * frame)
    return opacity
