"""What the linker works on: moments, and the candidates in them.

A position is a complex number, x + iy, in picture heights (the shorter side), with the camera's pan taken out.
"""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from fmolib.streaks import NO_MOTION, CameraPose, Detections, Floats, Pixels, Point, Size, State, Streak, warp_points

FRAME_S = 1 / 30  # frames closer than this repeat each other's evidence
KEY_STEP_S = 1 / 40  # motion is judged, and pictures are kept, on frames at least this far apart
SCORE_MARGIN = 1e-3  # no score is taken as nearer than this to 0 or 1


class Appearance(NamedTuple):
    """What a ball looks like to the matcher, and when a flight last showed that.

    `elsewhere` is a moment of that flight, without its nodes, and where the ball then was. A look-alike that was
    already in its place at that moment is scenery.
    """

    vector: Floats
    clock_s: float
    elsewhere: tuple["Moment", complex]


@dataclass(eq=False, slots=True)
class Moment:
    """One distinct picture.

    Attributes:
        step: Its number among the distinct pictures.
        weight: Its duration over FRAME_S, at most 1.
        key: Whether it is one of the 30 or so a second that keep their `planes`.
        pan: How far the camera has shifted the picture so far.
        shown: The (index, time) of each frame that shows it.
    """

    step: int
    clock_s: float
    weight: float
    key: bool
    cut: bool
    size: Size
    camera: CameraPose
    pan: complex
    planes: Sequence[Pixels]
    shown: list[tuple[int, float]]
    nodes: list["Node"] = field(default_factory=list)

    def position_of(self, pixel: Point) -> complex:
        return complex(*pixel) / min(self.size) - self.pan

    def pixel_of(self, position: complex) -> Point:
        pixel = (position + self.pan) * min(self.size)
        return pixel.real, pixel.imag

    def shows(self, position: complex) -> bool:
        x, y = self.pixel_of(position)
        return 0 <= x < self.size[0] and 0 <= y < self.size[1]

    def add(self, streak: Streak, state: State = "seen") -> "Node":
        height, score = min(self.size), min(max(streak.score, SCORE_MARGIN), 1 - SCORE_MARGIN)
        axis, logit = (complex(*streak.end) - complex(*streak.start)) / height, math.log(score / (1 - score))
        self.nodes.append(
            Node(self, streak, state, self.position_of(streak.centre), axis, streak.radius / height, logit)
        )
        return self.nodes[-1]


@dataclass(eq=False, slots=True)
class Node:
    """One candidate.

    Attributes:
        axis: From one end of its streak to the other.
        logit, verdict: The log odds that it is a ball: its detector's, and the judge's, who also sees its chain.
        judged_from: The position of the node before it, in the chain that was judged.
        track: Set once it has been reported.
        named: Whether the user said that this, or what it was followed from, is the ball.
        appearance: For a followed one, what was looked for.
        searched: The directions in time, 1 and -1, in which following from here has ended.
        surroundings: The judge's comparison of pictures, after the place of the node that it was made with.
    """

    moment: Moment
    streak: Streak
    state: State
    position: complex
    axis: complex
    radius: float
    logit: float
    verdict: float = -math.inf
    judged_from: complex | None = None
    track: int = 0
    named: bool = False
    appearance: Appearance | None = None
    searched: tuple[int, ...] = ()
    surroundings: tuple[complex, list[float]] | None = None

    def covers(self, position: complex, spare: float = 0) -> bool:
        return abs(position - self.position) < self.radius + abs(self.axis) / 2 + spare

    def velocity_to(self, other: "Node") -> complex:
        return (other.position - self.position) / (other.moment.clock_s - self.moment.clock_s)


def usual_radius(nodes: Iterable[Node]) -> float:
    return median(node.radius for node in nodes)


def moments_of(detections: Iterable[Detections], size: Size, key_frames: Container[int] = ()) -> Iterator[Moment]:
    last: Moment | None = None
    key_s, pan, middle = -math.inf, 0j, (size[0] / 2, size[1] / 2)
    for step, found in enumerate(detections):
        clock_s = found.time_s if found.clock_s is None else found.clock_s
        weight = min((clock_s - last.clock_s) / FRAME_S, 1) if last else 1
        motion = last.camera.to(found.camera) if last else None
        if motion is not None and motion is not NO_MOTION:
            pan += (complex(*warp_points([middle], motion)[0]) - complex(*middle)) / min(size)
        shown = [(found.frame, found.time_s), *found.repeats]
        if key := clock_s - key_s >= KEY_STEP_S or any(frame in key_frames for frame, _ in shown):
            key_s = clock_s
        last = Moment(
            step, clock_s, weight, key, found.cut, size, found.camera, pan, found.planes if key else (), shown
        )
        for streak in found.streaks:
            last.add(streak)
        yield last
