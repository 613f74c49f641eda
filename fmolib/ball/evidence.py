"""What the judge is told about each node of a chain: how it looks, how it moves, and what its surroundings did."""

import math

import cv2
import numpy as np

from fmolib.ball.nodes import FRAME_S, Moment, Node
from fmolib.ball.patches import cut_patch
from fmolib.streaks import Floats, Point, warp_points

SIDE, REACH, REACH_RADII = (
    21,
    0.03,
    2.5,
)  # surroundings are compared in this many pixels, over this many heights and radii
TINY = 1e-3  # picture heights; it keeps ratios and logarithms finite
SCORE, CARRIED, LEFT_BEHIND = 0, slice(18, 20), slice(21, 23)  # columns
COLUMNS = 28
_DISTANCES = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE // 2))


def evidence(chain: list[Node]) -> Floats:
    """(N, COLUMNS) for a chain of at least two nodes. At its ends, the one neighbour stands for both."""
    rows = []
    for at, node in enumerate(chain):
        before, after = chain[abs(at - 1)], chain[at + 1 if at + 1 < len(chain) else at - 1]
        rows.append([*_looks(node, before), *_motion(before, node, after), *_surroundings(node, before)])
    return np.array(rows, np.float32)


def _looks(node: Node, other: Node) -> list[float]:
    rivals = [each for each in node.moment.nodes if each is not node and each.state == "seen"]
    return [
        node.logit / 4,
        math.log(node.radius / TINY) / 2,
        math.log1p(abs(node.axis) / node.radius),
        abs(math.log(node.radius / other.radius)) * 2,
        sum(each.streak.score / (1 + abs(each.position - node.position) / REACH) for each in rivals),
    ]


def _motion(before: Node, node: Node, after: Node) -> list[float]:
    """Steps are scaled to one frame at 30 fps."""
    into, out = before.velocity_to(node) * FRAME_S, node.velocity_to(after) * FRAME_S
    seconds = abs(node.moment.clock_s - before.moment.clock_s)
    pan = (node.moment.pan - before.moment.pan) / (node.moment.clock_s - before.moment.clock_s) * FRAME_S
    step, change = abs(into) + abs(out) + TINY, out - into
    along = node.axis * (into + out).conjugate()
    return [
        math.log1p(abs(into) / TINY) / 2,
        math.log1p(abs(into + pan) / TINY) / 2,  # in the picture: a caption stands still there
        math.log1p(abs(pan) / TINY) / 2,
        math.log1p(step / node.radius) / 2,
        math.log1p(abs(change) / TINY) / 2,
        abs(change) / step * 2,
        change.imag / (abs(change) + TINY),  # gravity pulls one way
        (along * along).real / (abs(along) + node.radius * step) ** 2,  # a streak lies along its flight
        math.log1p(abs(node.axis) / step) * 2,
        math.log(seconds / FRAME_S),
        float(before is after),
        float(node.moment.camera.shot != before.moment.camera.shot),
    ]


def _surroundings(node: Node, other: Node) -> list[float]:
    """Did the ring around it come along from the other node, as a limb does, or stay with the scene?"""
    here, there = node.moment, other.moment
    if node.surroundings and node.surroundings[0] == other.position:
        return node.surroundings[1]
    reach, motion = REACH + REACH_RADII * node.radius, here.camera.to(there.camera)
    scene = node.streak.centre if motion is None else warp_points([node.streak.centre], motion)[0]
    views = (here, node.streak.centre), (there, other.streak.centre), (there, scene)
    now, carried, left = (
        cut_patch(moment.planes[:1], here.size, centre, 2 * reach * min(here.size), SIDE)[..., 0].astype(np.float32)
        for moment, centre in views
    )
    # The ball itself is left out, in both pictures.
    per_height = SIDE / 2 / reach
    step, radius, free = (
        (other.position - node.position) * per_height,
        node.radius * per_height,
        np.ones((SIDE, SIDE), np.uint8),
    )
    ends = [(SIDE // 2 + round(share * step.real), SIDE // 2 + round(share * step.imag)) for share in (-0.5, 1.5)]
    cv2.line(free, *ends, 0, round(2 * radius) + 2)
    core, near = (radius + 0.5 >= _DISTANCES).view(np.uint8), free * (radius + SIDE / 4 > _DISTANCES)

    def level(picture: Floats, mask: np.ndarray) -> float:
        return math.log1p(cv2.norm(picture, cv2.NORM_L1, mask) / max(cv2.countNonZero(mask), 1)) / 2

    texture = now - cv2.mean(now, near)[0]
    found = [level(each, mask) for each in (now - carried, now - left, texture) for mask in (core, near, free)]
    colour, *others = (_colour(moment, centre) for moment, centre in views)
    node.surroundings = other.position, [*found, *(math.log1p(abs(colour - each)) / 2 for each in others)]
    return node.surroundings[1]


def _colour(moment: Moment, pixel: Point) -> complex:
    """U + iV."""
    blue, red = moment.planes[1:]
    x, y = (
        min(max(int(at * side / whole), 0), side - 1) for at, side, whole in zip(pixel, blue.shape[::-1], moment.size)
    )
    return complex(blue.item(y, x), red.item(y, x))
