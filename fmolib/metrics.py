"""Every scoring protocol, by name."""

import math
from dataclasses import dataclass

from fmolib.errors import InputError
from fmolib.formats.labels import Corners, Labels, corners_of
from fmolib.streaks import Mask, Point, Size

PROTOCOLS = ("mask", "mask-lenient", "strict", "tracknet", "fast", "box")
TRACKNET_SIZE, TRACKNET_TOLERANCE = (512, 288), 4
FAST_PX = 10
LEAST_IOU = 0.5
BOX_SPARE_PX = 2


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
    return "mask" if truth.points is None else "strict"


def score(found: Labels, truth: Labels, protocol: str, size: Size | None = None) -> Score:
    """Score one clip."""
    return sum(score_frames(found, truth, protocol, size).values(), Score())


def score_frames(found: Labels, truth: Labels, protocol: str, size: Size | None = None) -> dict[int, Score]:
    """The verdict on each frame that the protocol counts. Point protocols need the picture's `size`."""
    if protocol not in PROTOCOLS:
        raise InputError(f"protocol must be one of {', '.join(PROTOCOLS)}, got {protocol!r}")
    if protocol == "box":
        ours = _boxes(found)
        return {frame: _score_boxes(ours.get(frame, []), boxes) for frame, boxes in _boxes(truth).items()}
    if protocol.startswith("mask"):
        if found.masks is None or truth.masks is None:
            raise InputError(
                f"{protocol} compares masks, but the {'labels have' if truth.masks is None else 'track has'} none"
            )
        lenient = protocol == "mask-lenient"
        frames = sorted(truth.masks.keys() if lenient else truth.masks.keys() | found.masks.keys())
        return {f: _score_masks(found.masks.get(f, []), truth.masks.get(f, []), lenient) for f in frames}
    if found.points is None or truth.points is None:
        raise InputError(
            f"{protocol} compares points, but the {'labels have' if truth.points is None else 'track has'} none"
        )
    if size is None:
        raise InputError(f"{protocol} needs the picture's size; give the video (--source)")
    return {
        frame: _score_point(found.points.get(frame), point, size, protocol == "tracknet")
        for frame, point in truth.points.items()
        if protocol != "fast" or _is_fast(point, truth.points.get(frame - 1))
    }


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
