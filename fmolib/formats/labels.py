"""What any label or track file says, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass

from fmolib.streaks import Mask, Point, Size, TrackPoint, main_points


@dataclass(frozen=True)
class Labels:
    """Positions or masks, by frame.

    Attributes:
        points: The main object's leading end, or None where it is known to be absent. Other frames are unknown.
        masks: Every object's mask, for the frames that have any.
        size: The picture's size, where the file states it.
    """

    points: dict[int, Point | None] | None = None
    masks: dict[int, list[Mask]] | None = None
    size: Size | None = None


def labels_of(points: Sequence[TrackPoint], size: Size | None, masks: bool = True) -> Labels:
    """A track as labels. Only what was seen has a mask, and masks need the picture's `size`."""
    ends = main_points(points)
    every_frame = {frame: ends.get(frame) for frame in range(max(ends, default=-1) + 1)}
    if not (size and masks):
        return Labels(every_frame)
    drawn: dict[int, list[Mask]] = {}
    for point in points:
        if point.state == "seen" and (mask := point.streak.mask(size)).area:
            drawn.setdefault(point.frame, []).append(mask)
    return Labels(every_frame, drawn)
