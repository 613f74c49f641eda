"""Guess where a court lies: match each painted quadrilateral to each rectangle of the sport's lines (after Farin)."""

from itertools import combinations, product

import cv2
import numpy as np

from fmolib.measuring.court import rough_camera
from fmolib.measuring.paint import Ridges, straight_lines
from fmolib.measuring.projection import BEND, LOG_FOCAL, Projection
from fmolib.measuring.sports import Sport
from fmolib.streaks import Floats, Size

LINES, QUADRILATERALS = 36, 300
LEAST_SIDE_PX, LEAST_PAINTED = 12, 0.3  # each side of a quadrilateral is this long in view, with this share painted
BIN_PX, REACH_PX, DIRECTIONS = 4, 3, 16
BARE_COST = 0.6  # a pixel of line with no paint under it counts this much against one with paint
MAX_SKEW = 0.2  # how far from square and equal a camera's view of the floor's axes may be
SAMPLES = 14  # on each line
UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)


def guesses(sport: Sport, ridges: Ridges, bend: float, count: int) -> list[Projection]:
    """The likeliest cameras, if the lens has that bend at a focal length of one picture width."""
    size, middle = ridges.size, (np.array(ridges.size) - 1) / 2

    def straightened(points: Floats) -> Floats:
        """From the picture's middle, as a straight lens would show them."""
        return (points - middle) / (1 + bend * (((points - middle) / max(size)) ** 2).sum(axis=1, keepdims=True))

    points = straightened(ridges.points)
    dx, dy = (straightened(ridges.points + ridges.normals[:, ::-1] * (-1, 1)) - points).T
    angles, half = np.arctan2(-dx, dy), np.abs(straightened(np.diag(middle) + middle)).max(axis=0)
    outlines = _quadrilaterals(straight_lines(points, angles, LINES), half)
    if not len(outlines):
        return []
    rectangles = _rectangles(sport)
    from_square = np.array([cv2.getPerspectiveTransform(UNIT_SQUARE, outline) for outline in outlines])
    to_square = np.array([cv2.getPerspectiveTransform(rectangle, UNIT_SQUARE) for rectangle in rectangles])
    homographies = (from_square[:, None] @ to_square).reshape(-1, 3, 3)
    plausible = np.flatnonzero(_skew(homographies, size) < MAX_SKEW)
    painted = _direction_map(points, angles, half)
    chunks = np.array_split(plausible, len(plausible) // 500 + 1)
    scores = np.concatenate([_scores(homographies[chunk], sport, painted, half) for chunk in chunks])

    cameras: list[Projection] = []
    tried = [np.full((4, 2), np.inf)]
    for at in plausible[np.argsort(-scores)[: 20 * count]]:
        corners = cv2.perspectiveTransform(sport.corners[None, :, :2] / 2, homographies[at])[0]
        if np.abs(np.array(tried) - corners).max(axis=(1, 2)).min() > REACH_PX and len(cameras) < count:
            tried += [corners, np.roll(corners, 2, axis=0)]
            floor = np.column_stack([rectangles[at % len(rectangles)], np.zeros(4)])
            camera = rough_camera(floor, outlines[at // len(rectangles)] + middle, size)
            camera.values[BEND] = max(bend * np.exp(2 * camera.values[LOG_FOCAL]), -1)
            cameras.append(camera)
    return cameras


def _quadrilaterals(lines: list[tuple[Floats, Floats]], half: Floats) -> Floats:
    """(Q, 4, 2) corners of those whose sides are painted, anticlockwise as seen, each from two starting corners."""
    count = len(lines)
    if count < 4:
        return np.zeros((0, 4, 2))
    equations = np.array([line for line, _ in lines])
    meets = np.cross(equations[:, None], equations)
    crossings = meets[..., :2] / np.where(np.abs(meets[..., 2:]) < 1e-3, 1e-3, meets[..., 2:])
    # side[a, b, c] is the part of line a between lines b and c.
    paint, in_view = np.zeros((2, count, count, count))
    edges = np.arange(-np.hypot(*half), np.hypot(*half), BIN_PX)
    for at, (line, points) in enumerate(lines):
        direction = np.array([-line[1], line[0]])
        inside = (np.abs(edges[1:, None] * direction - line[2] * line[:2]) < half).all(axis=1)
        for table, present in ((paint, np.histogram(points @ direction, edges)[0] > 0), (in_view, inside)):
            total = np.interp(crossings[at] @ direction, edges[1:], BIN_PX * np.cumsum(present))
            table[at] = np.abs(total[:, None] - total)
    good = (in_view > LEAST_SIDE_PX) & (paint > LEAST_PAINTED * in_view) & ~np.eye(count, dtype=bool)[..., None]
    good &= good.swapaxes(1, 2)
    a, b, c, d = np.ix_(*[np.arange(count)] * 4)
    closed = good[a, d, b] & good[b, a, c] & good[c, b, d] & good[d, c, a] & (a < b) & (a < c) & (a < d)
    sides = np.argwhere(closed)
    before, after = np.roll(sides, 1, axis=1), np.roll(sides, -1, axis=1)
    corners = crossings[sides, before]
    steps = np.roll(corners, -1, axis=1) - corners
    onward = np.roll(steps, -1, axis=1)
    convex = (steps[..., 0] * onward[..., 1] - steps[..., 1] * onward[..., 0] < 0).all(axis=1)
    worth = (paint - BARE_COST * (in_view - paint))[sides, before, after].sum(axis=1)
    best = corners[convex][np.argsort(-worth[convex])[:QUADRILATERALS]]
    return np.concatenate([best, np.roll(best, 1, axis=1)]).astype(np.float32)


def _rectangles(sport: Sport) -> Floats:
    """(R, 4, 2): every rectangle that two lines along and two across enclose, anticlockwise."""
    xs = sorted({start[0] for start, end in sport.lines if start[0] == end[0]})
    ys = sorted({start[1] for start, end in sport.lines if start[1] == end[1]})
    spans = product(combinations(xs, 2), combinations(ys, 2))
    return np.array([[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for (x0, x1), (y0, y1) in spans], np.float32)


def _skew(homographies: Floats, size: Size) -> Floats:
    """How far each is from what any real camera gives, in which the floor's axes are square and equally long."""
    focals = np.geomspace(0.3, 5, 16) * max(size)
    x, y = homographies[:, :, 0], homographies[:, :, 1]

    def dot(a: Floats, b: Floats) -> Floats:
        return (a[:, :2] * b[:, :2]).sum(axis=1, keepdims=True) + a[:, 2:] * b[:, 2:] * focals**2

    xx, xy, yy = dot(x, x), dot(x, y), dot(y, y)
    return (np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-12)).min(axis=1)


def _direction_map(points: Floats, angles: Floats, half: Floats) -> Floats:
    """(DIRECTIONS, H, W): 1 near paint whose normal has about that direction."""
    width, height = (2 * half).astype(int) + 1
    painted = np.zeros((DIRECTIONS, height, width), np.uint8)
    x, y = (points + half).astype(int).clip(0, (width - 1, height - 1)).T
    for shift in (-0.5, 0.5):
        painted[np.floor(angles / np.pi * DIRECTIONS + shift).astype(int) % DIRECTIONS, y, x] = 1
    return np.array([cv2.dilate(layer, np.ones((2 * REACH_PX + 1,) * 2, np.uint8)) for layer in painted])


def _scores(homographies: Floats, sport: Sport, painted: Floats, half: Floats) -> Floats:
    """The length of line that each puts on paint, less the cost of what it puts elsewhere in view."""
    starts, ends = np.array(sport.lines).swapaxes(0, 1)
    floor = np.linspace(starts, ends, SAMPLES, axis=1).reshape(-1, 2)
    seen: Floats = (homographies @ np.column_stack([floor, np.ones(len(floor))]).T).astype(np.float32)
    x, y, depth = seen.reshape(len(seen), 3, len(starts), SAMPLES).swapaxes(0, 1)
    x, y = x / np.maximum(depth, 1e-6), y / np.maximum(depth, 1e-6)
    dx, dy, x, y = np.diff(x), np.diff(y), (x[..., 1:] + x[..., :-1]) / 2, (y[..., 1:] + y[..., :-1]) / 2
    in_view = (np.abs(x) < half[0]) & (np.abs(y) < half[1]) & (depth[..., 1:] > 0) & (depth[..., :-1] > 0)
    direction = np.floor(np.arctan2(-dx, dy) / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
    on_paint = painted[direction, (y * in_view + half[1]).astype(int), (x * in_view + half[0]).astype(int)]
    lengths = np.minimum(np.hypot(dx, dy), half.max() / 4) * in_view
    return (lengths * np.where(on_paint, 1, -BARE_COST)).sum(axis=(1, 2))
