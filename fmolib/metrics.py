"""Every scoring protocol, by name."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fmolib.errors import InputError
from fmolib.formats.labels import EVERY_FRAME, Corners, LabelledBall, Labels, corners_of
from fmolib.streaks import Floats, Mask, Point, Size

PROTOCOLS = ("mask", "mask-lenient", "strict", "tracknet", "fast", "centre", "box")
TRACKNET_SIZE, TRACKNET_TOLERANCE = (512, 288), 4
FAST_PX = 10
LEAST_IOU = 0.5
BOX_SPARE_PX = 2
CENTRE_TOLERANCE = 1 / 72  # of the picture's shorter side


@dataclass(frozen=True)
class Score:
    """Counts, which add up over clips, and the percentages that follow from them. An empty ratio is 0."""

    hits: int = 0
    false: int = 0
    misses: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(self.hits + other.hits, self.false + other.false, self.misses + other.misses)

    @property
    def precision(self) -> float:
        return 100 * self.hits / max(self.hits + self.false, 1)

    @property
    def recall(self) -> float:
        return 100 * self.hits / max(self.hits + self.misses, 1)

    @property
    def f1(self) -> float:
        return 200 * self.hits / max(2 * self.hits + self.false + self.misses, 1)

    def __str__(self) -> str:
        counts = f"{self.hits} hits, {self.false} false, {self.misses} missed"
        return f"precision {self.precision:.1f}  recall {self.recall:.1f}  F1 {self.f1:.1f}  ({counts})"


def natural_protocol(truth: Labels, found: Labels | None = None) -> str:
    """The one that suits what the files hold."""
    if any(labels and labels.points is None and labels.masks is None for labels in (truth, found)):
        return "box"
    if truth.marks_centres:
        return "centre"
    return "mask" if truth.points is None else "strict"


def score(found: Labels, truth: Labels, protocol: str, size: Size | None = None) -> Score:
    """Score one clip."""
    return sum(score_frames(found, truth, protocol, size).values(), Score())


def score_frames(found: Labels, truth: Labels, protocol: str, size: Size | None = None) -> dict[int, Score]:
    """The verdict on each frame that the protocol counts. Point protocols need the picture's `size`."""
    if protocol not in PROTOCOLS:
        raise InputError(f"protocol must be one of {', '.join(PROTOCOLS)}, got {protocol!r}")
    if protocol == "box":
        ours, true = _boxes(found), _boxes(truth)
        return {f: _score_boxes(ours.get(f, []), true.get(f, [])) for f in _judged(ours, true, truth.covered)}
    if protocol.startswith("mask"):
        if found.masks is None or truth.masks is None:
            raise InputError(
                f"{protocol} compares masks, but the {'labels have' if truth.masks is None else 'track has'} none"
            )
        lenient = protocol == "mask-lenient"
        frames = _judged(found.masks, truth.masks, range(0) if lenient else truth.covered or EVERY_FRAME)
        return {f: _score_masks(found.masks.get(f, []), truth.masks.get(f, []), lenient) for f in frames}
    if size is None:
        raise InputError(f"{protocol} needs the picture's size; give the video (--source)")
    if protocol == "centre":
        paths, balls = _paths(found), truth.balls()
        return {f: _score_centre(paths.get(f), balls.get(f), size) for f in _judged(paths, balls, truth.covered)}
    if found.points is None or truth.points is None:
        raise InputError(
            f"{protocol} compares points, but the {'labels have' if truth.points is None else 'track has'} none"
        )
    return {
        frame: _score_point(found.points.get(frame), truth.points.get(frame), size, protocol == "tracknet")
        for frame in _judged(found.points, truth.points, truth.covered)
        if protocol != "fast" or _is_fast(truth.points.get(frame), truth.points.get(frame - 1))
    }


def _judged(found: Mapping[int, object], truth: Mapping[int, object], covered: range) -> list[int]:
    """The frames with a label, and those with a report where the lack of a label means no ball."""
    return sorted(truth.keys() | {frame for frame in found if frame in covered})


def _paths(labels: Labels) -> dict[int, Floats]:
    """The main streak's path in each frame that has a ball. Where a file gives no streak, the path is one point."""
    if labels.streaks is not None:
        return {frame: streak.path() for frame, streak in labels.streaks.items()}
    return {frame: np.array([ball.centre] * 2) for frame, ball in labels.balls().items() if ball}


def _score_centre(path: Floats | None, ball: LabelledBall | None, size: Size) -> Score:
    if path is None or ball is None:
        return Score(false=int(path is not None), misses=int(ball is not None))
    offsets, steps = ball.centre - path[:-1], np.diff(path, axis=0)
    along = np.clip((offsets * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), 1e-12), 0, 1)
    distance = np.linalg.norm(offsets - along[:, None] * steps, axis=1).min()
    tolerance = max(CENTRE_TOLERANCE * min(size), ball.radius or 0)
    return Score(hits=1) if round(distance, 6) <= round(tolerance, 6) else Score(false=1, misses=1)


def _is_fast(point: Point | None, previous: Point | None) -> bool:
    return point is not None and previous is not None and math.dist(point, previous) >= FAST_PX


def _score_point(found: Point | None, truth: Point | None, size: Size, lenient: bool) -> Score:
    if found is None or truth is None:
        return Score(false=int(found is not None), misses=int(truth is not None))
    # TrackNet's own rule: scale each axis, and truncate, before measuring.
    a, b = ([int(value * new / old) for value, new, old in zip(p, TRACKNET_SIZE, size)] for p in (found, truth))
    return Score(hits=1) if math.dist(a, b) <= TRACKNET_TOLERANCE else Score(false=1, misses=int(not lenient))


def _score_masks(found: list[Mask], truth: list[Mask], lenient: bool) -> Score:
    pairs = sorted(((a.iou(b), i, j) for i, a in enumerate(found) for j, b in enumerate(truth)), reverse=True)
    exact = count_matches([(i, j) for iou, i, j in pairs if iou > LEAST_IOU], len(found), len(truth))
    return Score(exact.hits, exact.false, max(exact.misses - exact.false, 0)) if lenient else exact


def _boxes(labels: Labels) -> dict[int, list[Corners]]:
    """A point counts as a box with no area."""
    if labels.boxes is not None:
        return labels.boxes
    if labels.points is not None:
        return {frame: [(*point, *point)] if point else [] for frame, point in labels.points.items()}
    return {frame: [corners_of(mask.box) for mask in masks] for frame, masks in (labels.masks or {}).items()}


def _score_boxes(found: list[Corners], truth: list[Corners]) -> Score:
    def holds(a: Corners, b: Corners) -> bool:
        return all(a[k] - BOX_SPARE_PX <= (b[k] + b[k + 2]) / 2 <= a[k + 2] + BOX_SPARE_PX for k in (0, 1))

    pairs = [(i, j) for i, a in enumerate(found) for j, b in enumerate(truth) if holds(a, b) or holds(b, a)]
    return count_matches(pairs, len(found), len(truth))


def count_matches(pairs: list[tuple[int, int]], found: int, true: int) -> Score:
    """Take (found, true) `pairs` in order, each object at most once. What is left over is false or missed."""
    matches: dict[int, int] = {}
    for i, j in pairs:
        if i not in matches and j not in matches.values():
            matches[i] = j
    return Score(len(matches), found - len(matches), true - len(matches))
