"""The TrackNet family's files: one point a frame, on the streak's leading end."""

import re
from collections.abc import Iterable
from typing import TextIO

from fmolib.errors import InputError
from fmolib.formats.labels import Labels
from fmolib.formats.table import Row
from fmolib.streaks import Point, Size, TrackPoint, main_points

PIXELS = ("Frame", "Visibility", "X", "Y")
FRACTIONS = ("Frame", "Ball", "x", "y")
TENNIS = ("file name", "visibility", "x-coordinate", "y-coordinate")


def write(file: TextIO, points: Iterable[TrackPoint], size: Size, frames: range) -> None:
    ends = main_points(points)
    file.write(",".join(PIXELS) + "\n")
    for frame in frames:
        if frame in ends:
            x, y = (min(max(round(value), 0), side - 1) for value, side in zip(ends[frame], size))
            file.write(f"{frame},1,{x if x or y else 1},{y}\n")  # TrackNetV3 reads (0, 0) as absent
        else:
            file.write(f"{frame},0,0,0\n")


def read(rows: Iterable[Row], size: Size | None) -> Labels:
    points: dict[int, Point | None] = {}
    for row in rows:
        columns = tuple(row.cells)
        frame, point = _frame(row, columns[0]), None
        if row.whole(columns[1]):
            point = row.number(columns[2]), row.number(columns[3])
            if columns == FRACTIONS:
                if size is None:
                    raise InputError("holds fractions of the picture; give the video (--source) for its size")
                if max(point) > 1:
                    raise row.error(columns[2 + (point[1] > 1)], "a fraction from 0 to 1")
                point = point[0] * size[0], point[1] * size[1]
            elif columns == PIXELS and point == (0, 0):
                point = None
        if points.setdefault(frame, point) != point:
            raise InputError(f"line {row.line}: frame {frame} already has another label")
    return Labels(points=points)


def _frame(row: Row, column: str) -> int:
    if column != TENNIS[0]:
        return row.whole(column)
    if not (match := re.search(r"(\d+)(\.[a-zA-Z]+)?$", row.cells[column])):
        raise row.error(column, "a numbered image, such as 0012.jpg")
    return int(match[1])
