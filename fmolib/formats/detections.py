"""Another detector's candidates: a table of `frame, x, y, score`, with any number of rows for a frame."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.formats.native import PLAIN, read_streak
from fmolib.formats.table import find_rows, lines_of
from fmolib.streaks import Streak

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (*PLAIN, "score")


def read_detections(table: "PathLike | pd.DataFrame", radius: float = 0.0) -> dict[int, list[Streak]]:
    """The candidates in each frame that has a row, as dots, best first. `radius` is for rows that give none."""
    if isinstance(table, str | os.PathLike):
        with lines_of(table) as lines:
            return _read(lines, radius)
    if not hasattr(table, "to_csv"):
        raise InputError(f"the detections must be a path or a pandas DataFrame, got a {type(table).__name__}")
    try:
        return _read(table.to_csv(index=any(table.index.names)).splitlines(), radius)
    except InputError as error:
        raise InputError(f"the detections: {error}") from None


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
