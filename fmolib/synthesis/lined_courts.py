"""A drawn court with a sport's real lines and net, for any camera."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels, Point, Size
from fmolib.synthesis.courts import FLOORS, SHIFT

Project = Callable[[Floats], Floats]  # (..., 3) metres from the court's middle, to (..., 2) pixels
PAINT, SKIN = (230, 230, 225), (205, 160, 130)
OVERSAMPLING = 2  # a far line is thinner than a pixel
PLAYER_M = 1.8


def empty_court(
    project: Project, size: Size, lines: Sequence[tuple[Point, Point]], net_m: float, seed: int, paint_m: float = 0.05
) -> Pixels:
    """An RGB picture of a floor with `lines`, each given by its middle, a net across y = 0, and a crowd around it."""
    rng = np.random.default_rng(seed)
    large = OVERSAMPLING * size[0], OVERSAMPLING * size[1]
    crowd = rng.normal(70, 26, (68, 120, 1)) + rng.normal(0, 12, (1, 120, 3))
    picture = cv2.resize(crowd.clip(0, 255).astype(np.uint8), large, interpolation=cv2.INTER_CUBIC)

    def fill(low: Floats, high: Floats, colour: Sequence[float]) -> None:
        """A level or upright rectangle. Its sides are drawn in pieces, since a lens may bend them."""
        corners = np.array([low, (high[0], low[1], low[2]), high, (low[0], high[1], high[2])])
        outline = np.linspace(corners, np.roll(corners, -1, axis=0), 24, axis=1).reshape(-1, 3)
        pixels = (project(outline) + 0.5) * OVERSAMPLING - 0.5
        cv2.fillPoly(picture, [(pixels.clip(-2e4, 2e4) * 2**SHIFT).round().astype(np.int32)], colour, shift=SHIFT)

    ends = np.pad(np.array(lines, float), ((0, 0), (0, 0), (0, 1)))
    half, spread = ends.max(axis=(0, 1)), np.array([paint_m, paint_m, 0]) / 2
    surround, floor = rng.permutation(FLOORS)[:2]
    fill(-half * (1.6, 1.35, 0), half * (1.6, 1.35, 0), (0.75 * surround).tolist())
    fill(-half, half, floor.tolist())
    for line in ends:
        fill(line.min(axis=0) - spread, line.max(axis=0) + spread, PAINT)
    reach, bare = 1.15 * half[0], picture.copy()
    fill(np.array([-reach, 0, 0]), np.array([reach, 0, net_m]), (20, 20, 20))
    cv2.addWeighted(picture, 0.35, bare, 0.65, 0, picture)
    fill(np.array([-reach, 0, net_m - paint_m]), np.array([reach, 0, net_m]), PAINT)
    texture = sum(cv2.resize(rng.normal(0, 3, (cells, 2 * cells)), size) for cells in (4, 24, 150))
    picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return np.clip(picture + np.asarray(texture)[..., None], 0, 255).astype(np.uint8)


def with_players(court: Pixels, project: Project, feet: Callable[[int], Floats], seed: int) -> Iterator[Pixels]:
    """Endless frames with sensor noise. `feet` gives, for a frame, the (N, 3) places where the players stand."""
    rng = np.random.default_rng(seed)
    height, width = court.shape[:2]
    grain = rng.normal(0, 2, (height + 32, width + 32, 3)).round().astype(np.int16)
    shirts = rng.integers(20, 256, (len(feet(0)), 3)).tolist()
    for frame in count():
        picture = court.copy()
        for place, shirt in zip(feet(frame), shirts):
            ground, top = project(np.array([place, place + (0, 0, PLAYER_M)]))
            tall = ground[1] - top[1]
            # Each limb: its ends to the right of and above the feet, and its thickness, in the player's heights.
            legs = [((0, 0.5), (side * 0.08, 0.03), 0.06, SKIN) for side in (-1, 1)]
            for *ends, thickness, colour in (
                *legs,
                ((0, 0.5), (0, 0.75), 0.17, shirt),
                ((0, 0.9), (0, 0.92), 0.12, SKIN),
            ):
                start, end = ((ground + tall * np.array(ends) * (1, -1)) * 2**SHIFT).round().astype(int).tolist()
                cv2.line(picture, start, end, colour, max(round(thickness * tall), 1), cv2.LINE_AA, SHIFT)
        x, y = rng.integers(32, size=2)
        yield cv2.add(picture, grain[y : y + height, x : x + width], dtype=cv2.CV_8U)
