"""BlurBall's CSV: the middle of each streak, its axis `theta` in degrees, and half its length `l`."""

import math
from collections.abc import Iterable

from fmolib.errors import InputError
from fmolib.formats.labels import Labels
from fmolib.formats.table import Row
from fmolib.streaks import Point, Streak

COLUMNS = ("Frame", "Visibility", "X", "Y", "theta", "l")


def read(rows: Iterable[Row]) -> Labels:
    listed: dict[int, Streak | None] = {}
    for row in rows:
        frame, streak = row.whole("Frame"), _streak(row) if row.whole("Visibility") == 1 else None
        if listed.setdefault(frame, streak) != streak:
            raise InputError(f"line {row.line}: frame {frame} already has another label")
    seen = {frame: streak for frame, streak in listed.items() if streak}
    streaks = {frame: _headed(streak, seen.get(frame - 1), seen.get(frame + 1)) for frame, streak in seen.items()}
    ends: dict[int, Point | None] = {frame: streaks[frame].end if frame in streaks else None for frame in listed}
    return Labels(ends, streaks=streaks, marks_centres=True)


def _streak(row: Row) -> Streak:
    x, y = row.number("X"), row.number("Y")
    half, angle = row.number_or("l", 0), math.radians(row.number_or("theta", 0))
    across, down = half * math.cos(angle), half * math.sin(angle)
    return Streak((x - across, y - down), (x, y), (x + across, y + down), 0.0)


def _headed(streak: Streak, before: Streak | None, after: Streak | None) -> Streak:
    """An axis does not say which end leads, but the neighbouring frames do."""
    (x0, y0), (x1, y1) = (before or streak).centre, (after or streak).centre
    return streak.heading((x1 - x0, y1 - y0))
