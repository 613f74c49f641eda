"""What any label or track file says, whatever its format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fmolib.formats.table import MAX_FRAMES
from fmolib.streaks import Mask, Point, Size, Streak, TrackPoint, main_points

Corners = tuple[float, float, float, float]  # a box's left, top, right and bottom edges
EVERY_FRAME = range(MAX_FRAMES + 1)


class LabelledBall(NamedTuple):
    """`radius` is in pixels, or None if the file gives none. TrackNet marks the leading end, so its `is_end`."""

    centre: Point
    radius: float | None = None
    is_end: bool = False


@dataclass(frozen=True)
class Labels:
    """Positions, masks or boxes, by frame.

    Attributes:
        points: The main object's leading end, or None where the file says that it is absent.
        masks: Every object's mask, for the frames that have any.
        boxes: Every object's box.
        size: The picture's size, where the file states it.
        streaks: The main object's streak, where the file gives its centre. A radius of 0 is unknown.
        covered: The frames in which no entry means no ball. Any other frame without an entry is unknown.
        marks_centres: Whether the centres are what was labelled, so that `points` only follow from them.
    """

    points: dict[int, Point | None] | None = None
    masks: dict[int, list[Mask]] | None = None
    boxes: dict[int, list[Corners]] | None = None
    size: Size | None = None
    streaks: dict[int, Streak] | None = None
    covered: range = range(0)
    marks_centres: bool = False

    def balls(self, frames: Iterable[int] = ()) -> dict[int, LabelledBall | None]:
        """The main ball in each frame that has an entry, and in the covered ones of `frames`. None means no ball."""
        balls: dict[int, LabelledBall | None] = {frame: None for frame in frames if frame in self.covered}
        if self.points is not None:
            balls |= {frame: end and LabelledBall(end, is_end=True) for frame, end in self.points.items()}
            for frame, streak in (self.streaks or {}).items():
                balls[frame] = LabelledBall(streak.centre, streak.radius or None)
        elif self.masks is not None:
            balls |= {frame: _ball_in_mask(masks[0]) for frame, masks in self.masks.items()}
        else:
            balls |= {frame: _ball_in_box(boxes[0]) if boxes else None for frame, boxes in (self.boxes or {}).items()}
        return dict(sorted(balls.items()))


def _ball_in_mask(mask: Mask) -> LabelledBall:
    """Its centroid, and the radius of the largest disc that fits inside it."""
    y, x = mask.pixels.nonzero()
    to_outside = cv2.distanceTransform(np.pad(mask.pixels, 1).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    radius = float(to_outside.max()) - 0.5  # to the edge of the nearest pixel outside
    return LabelledBall((mask.left + float(x.mean()), mask.top + float(y.mean())), radius)


def _ball_in_box(box: Corners) -> LabelledBall:
    """Half the shorter side is the radius of a sharp ball, and more than that of a slanting streak."""
    left, top, right, bottom = box
    return LabelledBall(((left + right) / 2, (top + bottom) / 2), min(right - left, bottom - top) / 2 or None)


def corners_of(box: tuple[float, float, float, float]) -> Corners:
    """The outer edges of a box of whole pixels, given as left, top, width and height."""
    return box[0] - 0.5, box[1] - 0.5, box[0] + box[2] - 0.5, box[1] + box[3] - 0.5


def labels_of(
    points: Sequence[TrackPoint], size: Size | None, masks: bool = True, covered: range = EVERY_FRAME
) -> Labels:
    """A track as labels. Only what was seen has a mask, and masks need the picture's `size`."""
    boxes: dict[int, list[Corners]] = {}
    streaks: dict[int, Streak] = {}
    drawn: dict[int, list[Mask]] = {}
    for point in points:
        streaks.setdefault(point.frame, point.streak)
        boxes.setdefault(point.frame, []).append(corners_of(point.streak.box(size or (10**6, 10**6))))
        if size and masks and point.state == "seen" and (mask := point.streak.mask(size)).area:
            mask.compress()
            drawn.setdefault(point.frame, []).append(mask)
    return Labels(dict(main_points(points)), drawn if size and masks else None, boxes, size, streaks, covered)
