"""MOTChallenge text: a box for each object and frame. Frames and pixels count from 1, and there is no header."""

from collections.abc import Iterable
from typing import TextIO

from fmolib.formats.labels import EVERY_FRAME, Corners, Labels, corners_of
from fmolib.formats.table import find_rows
from fmolib.streaks import Size, TrackPoint

COLUMNS = ("frame", "id", "left", "top", "width", "height", "conf", "x", "y", "z")
LEAST_COLUMNS = 6


def write(file: TextIO, points: Iterable[TrackPoint], size: Size, frames: range) -> None:
    for point in points:
        left, top, width, height = point.streak.box(size)
        confidence = max(point.streak.score, 0.01)  # 0 would mean "ignore this row"
        file.write(f"{point.frame + 1},{point.track},{left + 1},{top + 1},{width},{height},{confidence:.3f},-1,-1,-1\n")


def read(lines: list[str], first: int, separator: str) -> Labels:
    """`lines[first]` is the first row. Any frame with no row has no object."""
    names = COLUMNS[: min(len(lines[first].rstrip(separator).split(separator)), 7)]
    boxes: dict[int, list[Corners]] = {}
    for row in find_rows([separator.join(COLUMNS), *lines[first:]], names, first) or ():
        if not row.whole("frame"):
            raise row.error("frame", "1 or more")
        if "conf" not in names or row.number("conf"):
            left, top, width, height = map(row.number, COLUMNS[2:6])
            boxes.setdefault(row.whole("frame") - 1, []).append(corners_of((left - 1, top - 1, width, height)))
    return Labels(boxes=boxes, covered=EVERY_FRAME)
