"""What any label or track file says, whatever its format."""

from dataclasses import dataclass

from fmolib.streaks import Mask, Point, Size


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
