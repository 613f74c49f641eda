"""Another detector's candidates: a table of `frame, x, y, score`, with any number of rows for a frame."""

from dataclasses import replace

from fmolib.errors import InputError
from fmolib.formats.native import PLAIN, read_streak
from fmolib.formats.table import Table, find_rows, lines_of
from fmolib.streaks import Streak

COLUMNS = (*PLAIN, "score")


def read_detections(table: Table, radius: float = 0.0) -> dict[int, list[Streak]]:
    """The candidates in each frame that has a row, as dots, best first. `radius` is for rows that give none."""
    with lines_of(table) as lines:
        return _read(lines, radius)


def _read(lines: list[str], radius: float) -> dict[int, list[Streak]]:
    if (rows := find_rows(lines, COLUMNS, optional=["radius"])) is None:
        raise InputError(f"needs the columns {', '.join(COLUMNS)}")
    found: dict[int, list[Streak]] = {}
    for row in rows:
        candidates = found.setdefault(row.whole("frame"), [])
        if streak := read_streak(row):
            if not 0 <= row.number("score") <= 1:
                raise row.error("score", "from 0 to 1")
            candidates.append(replace(streak, radius=streak.radius or radius))
    return {frame: sorted(found[frame], key=lambda streak: -streak.score) for frame in sorted(found)}
