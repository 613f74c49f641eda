"""fmolib's own `csv`: a row for each object and frame, the main object first."""

import csv
from collections.abc import Iterable, Iterator
from typing import TextIO, cast, get_args

from fmolib.errors import InputError
from fmolib.formats.table import Row
from fmolib.streaks import Size, State, Streak, TrackPoint

COLUMNS = (
    *("frame", "time_s", "track", "x", "y", "x0", "y0", "x1", "y1"),
    *("radius", "left", "top", "width", "height", "score", "state"),
)
MAX_SIDE = 8192
NEEDED = (*COLUMNS[:10], "score", "state")


def rows(points: Iterable[TrackPoint], size: Size) -> Iterator[tuple[float | str, ...]]:
    """The values of COLUMNS for each point."""
    for point in points:
        streak = point.streak
        shape = (round(value, 2) for value in (*streak.centre, *streak.start, *streak.end, streak.radius))
        yield (
            point.frame,
            round(point.time_s, 6),
            point.track,
            *shape,
            *streak.box(size),
            round(streak.score, 3),
            point.state,
        )


def write(file: TextIO, points: Iterable[TrackPoint], size: Size, frames: range) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(rows(points, size))


def read(table: Iterable[Row]) -> list[TrackPoint]:
    """The file holds no pixels, so the masks of its streaks are swept discs."""
    points = []
    for row in table:
        state = row.cells["state"].lower()
        if state not in get_args(State):
            raise row.error("state", " or ".join(get_args(State)))
        start, centre, end = ((row.number(f"x{n}"), row.number(f"y{n}")) for n in ("0", "", "1"))
        streak = Streak(start, centre, end, row.number("radius"), row.number("score"))
        if not 0 <= streak.radius <= MAX_SIDE / 4 or max(map(abs, (*start, *centre, *end))) > 2 * MAX_SIDE:
            raise InputError(f"line {row.line}: the streak is larger than any picture")
        points.append(
            TrackPoint(row.whole("frame"), row.number("time_s"), row.whole("track"), streak, cast(State, state))
        )
    return sorted(points, key=lambda point: point.frame)
