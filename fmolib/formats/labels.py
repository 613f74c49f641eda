"""What any label or track file says, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass

from fmolib.streaks import Mask, Point, Size, TrackPoint, main_points

Corners = tuple[float, float, float, float]  # a box's left, top, right and bottom edges


@dataclass(frozen=True)
class Labels:
    """Positions, masks or boxes, by frame.

    Attributes:
        points: The main object's leading end, or None where it is known to be absent. Other frames are unknown.
        masks: Every object's mask, for the frames that have any.
        boxes: Every object's box, for the frames that were labelled.
        size: The picture's size, where the file states it.
    """

    points: dict[int, Point | None] | None = None
    masks: dict[int, list[Mask]] | None = None
    boxes: dict[int, list[Corners]] | None = None
    size: Size | None = None


def corners_of(box: tuple[float, float, float, float]) -> Corners:
    """The outer edges of a box of whole pixels, given as left, top, width and height."""
    return box[0] - 0.5, box[1] - 0.5, box[0] + box[2] - 0.5, box[1] + box[3] - 0.5


def labels_of(points: Sequence[TrackPoint], size: Size | None, masks: bool = True) -> Labels:
    """A track as labels. Only what was seen has a mask, and masks need the picture's `size`."""
    ends = main_points(points)
    every_frame = {frame: ends.get(frame) for frame in range(max(ends, default=-1) + 1)}
    boxes: dict[int, list[Corners]] = {frame: [] for frame in every_frame}
    for point in points:
        boxes[point.frame].append(corners_of(point.streak.box(size or (10**6, 10**6))))
    if not (size and masks):
        return Labels(every_frame, boxes=boxes)
    drawn: dict[int, list[Mask]] = {}
    for point in points:
        if point.state == "seen" and (mask := point.streak.mask(size)).area:
            drawn.setdefault(point.frame, []).append(mask)
    return Labels(every_frame, drawn, boxes)
