"""Large balls, drawn as lit spheres whose pattern turns under the light."""

import colorsys
import math
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from fmolib.streaks import Floats
from fmolib.synthesis.chance import Rng
from fmolib.synthesis.sprites import SIDE

SPHERES, PHASES = 96, 12  # how many are drawn, and in how many steps of one turn
GOLDEN = (1 + 5**0.5) / 2
# Half of an icosahedron's corners; a football has a patch at each, and opposite each.
PATCH_AXES = np.array([np.roll((0, 1, sign * GOLDEN), n) for n in range(3) for sign in (1, -1)]) / math.hypot(1, GOLDEN)


@cache
def spheres() -> Floats:
    """(SPHERES, PHASES, SIDE, SIDE, 4) whitish templates."""
    rng = np.random.default_rng(0)
    return np.stack([_draw_sphere(rng) for _ in range(SPHERES)]).astype(np.float32)


def spinning(sphere: Floats, frames: int, turns_per_frame: float, shutter: float, rng: Rng) -> list[Floats]:
    """A template for each frame: the mean of the phases that pass while the shutter is open."""
    first, step = rng.uniform(0, PHASES), turns_per_frame * PHASES
    blurred = np.arange(min(round(step * shutter), PHASES - 1) + 1)
    return [sphere[(round(first + frame * step) + blurred) % PHASES].mean(axis=0) for frame in range(frames)]


def _draw_sphere(rng: Rng) -> Floats:
    y, x = (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2) / (SIDE / 2)
    inside = (np.hypot(x, y) < 1)[..., None]
    normals = np.dstack([x, y, np.sqrt(np.maximum(1 - x**2 - y**2, 0))])  # (SIDE, SIDE, 3); y is down
    sun = np.array([rng.normal(0, 0.6), -1, rng.uniform(-0.1, 1.5)])
    ambient = rng.uniform(0.35, 0.9)
    light = ambient + (1.1 - ambient) * np.maximum(normals @ sun / np.linalg.norm(sun), 0)

    turns = Rotation.from_euler("x", np.arange(PHASES)[:, None] * 2 * math.pi / PHASES)
    poses = Rotation.from_quat(rng.normal(size=4)) * turns * Rotation.from_quat(rng.normal(size=4))
    colour = _pattern(normals @ poses.as_matrix().transpose(0, 2, 1)[:, None], rng) * light[..., None]
    return np.concatenate([colour, np.ones_like(colour[..., :1])], axis=-1) * inside


def _pattern(points: Floats, rng: Rng) -> Floats:
    """The colour at each of (..., 3) points of the unit sphere."""
    dark = rng.uniform(0, 0.45, 1) * np.ones(3)
    inks = [dark if rng.random() < 0.55 else colorsys.hsv_to_rgb(*rng.uniform((0, 0.5, 0.3), 1)) for _ in range(2)]
    colour = np.ones(points.shape)
    waves = np.sin(points @ rng.normal(0, 2.5, (3, 3)) + rng.uniform(0, 6, 3))
    match rng.integers(5):
        case 0:  # patches, as on a football
            colour[np.abs(points @ PATCH_AXES.T).max(axis=-1) > rng.uniform(0.92, 0.97)] = inks[0]
        case 1:  # broad stripes, as on a volleyball
            colour[waves[..., 0] > rng.uniform(0, 0.6)] = inks[0]
            colour[waves[..., 1] > rng.uniform(0.4, 1.2)] = inks[1]
        case 2:  # seams, as on a basketball
            colour[np.abs(points).min(axis=-1) < rng.uniform(0.02, 0.07)] = dark
        case 3:  # printed curves and flecks
            colour[np.abs(waves.sum(axis=-1) - rng.uniform(0, 1.2)) < rng.uniform(0.1, 0.4)] = inks[0]
            colour[waves.prod(axis=-1) > rng.uniform(0.3, 0.8)] = inks[1]
    return colour
