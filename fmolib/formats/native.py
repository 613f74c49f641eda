"""fmolib's own `csv`: a row for each object and frame, the main object first. Also any plainer `frame,x,y` table."""

import csv
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TextIO, cast, get_args

from fmolib.errors import InputError
from fmolib.formats.origin import Origin, find_origins, moment_text, read_moments
from fmolib.formats.table import Row, find_rows
from fmolib.streaks import CameraPose, Point, Size, State, Streak, TrackPoint

BOX = ("left", "top", "width", "height")
ENDS = ("x0", "y0", "x1", "y1")
COLUMNS = ("frame", "time_s", "track", "x", "y", *ENDS, "radius", *BOX, "score", "state")
PLAIN = ("frame", "x", "y")
OURS = (*PLAIN, *ENDS, "state")  # a table with these is one of our tracks
MAX_SIDE = 8192
MAX_STREAK_PIXELS = 2048 * 2048  # in its box; drawing a larger mask would take gigabytes
NO_BALL = {(0, 0), (-1, -1)}  # how other programs fill a row that has none


@dataclass(frozen=True)
class SavedTrack:
    """What a file says of a track. Only `points` is always there, and their `time_s` is NaN where it gives none.

    Attributes:
        absent: The frames whose rows say that there is no ball.
        frames: The frames that were tracked.
        ours: Whether it is our own `csv`, in which a frame with no row has no ball.
        origin: What it says of its video.
        reach: The least picture size that holds its boxes.
        times, camera: The unrounded times, and the camera's poses, by frame.
    """

    points: list[TrackPoint]
    absent: Sequence[int] = ()
    frames: range | None = None
    ours: bool = False
    origin: Origin | None = None
    reach: Point = (0, 0)
    times: dict[int, float] = field(default_factory=dict)
    camera: dict[int, CameraPose] = field(default_factory=dict)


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
    write_whole(file, list(points), Origin(size, frames), {})


def write_whole(file: TextIO, points: Sequence[TrackPoint], origin: Origin, camera: Mapping[int, CameraPose]) -> None:
    """The pose of a frame with no row goes into the next row, and with no rows the origin goes into the header."""
    frames = [point.frame for point in points]
    moments = [moment_text(point.frame, point.time_s, camera.get(point.frame)) for point in points]
    for frame in sorted(camera.keys() - frames) if points else ():
        moments[min(bisect_left(frames, frame), len(frames) - 1)] += " " + moment_text(frame, None, camera[frame])
    writer, video = csv.writer(file, lineterminator="\n"), str(origin)
    writer.writerow([*COLUMNS, "video" if points else f"video {video}", "camera"])
    writer.writerows((*row, video, moment) for row, moment in zip(rows(points, origin.size), moments))


def read(lines: list[str]) -> SavedTrack | None:
    """None if no line names `frame`, `x` and `y`. The file holds no pixels, so its masks are swept discs."""
    if (table := find_rows(lines, PLAIN, optional=(*COLUMNS, "camera"))) is None:
        return None
    ours, origins = find_rows(lines, OURS) is not None, find_origins(lines)
    if len({origin.size for origin in origins}) > 1:
        raise InputError("holds the tracks of several videos")
    origin = min(origins, key=str, default=None)
    points: dict[tuple[int, int], TrackPoint] = {}
    absent, moments, right, bottom = set(), [], 0.0, 0.0
    for row in table:
        moments.append(row.cells.get("camera", ""))
        if (point := _point(row, ours)) is None:
            absent.add(row.whole("frame"))
            continue
        if ours and all(map(row.has, BOX)):
            left, top, width, height = box = [row.number(column) for column in BOX]
            right, bottom = max(right, left + width), max(bottom, top + height)
            point = replace(point, streak=_as_corrected(point.streak, box))
        if points.setdefault((point.frame, point.track), point).streak != point.streak:
            hint = " on that track" if "track" in row.cells else "; several balls need a `track` column"
            raise InputError(f"line {row.line}: frame {point.frame} already has another position{hint}")
    listed = {frame for frame, _ in points}
    bounds = [*listed, *absent, *(frame for each in origins for frame in (each.frames.start, each.frames.stop - 1))]
    times, camera = read_moments(moments)
    return SavedTrack(
        sorted(points.values(), key=lambda point: point.frame),
        sorted(absent - listed),
        range(min(bounds), max(bounds) + 1) if origins else None,
        ours,
        origin,
        (right, bottom),
        times,
        camera if len(origins) == 1 else {},  # each part's poses start from its own first frame
    )


def read_streak(row: Row, ours: bool = False) -> Streak | None:
    """None if the row says that there is no ball. With no ends it is a dot, and with no radius that is 0."""
    if not row.has("x") and not row.has("y"):
        return None
    start = centre = end = row.number("x"), row.number("y")
    if centre in NO_BALL and not ours:
        return None
    if ours and any(map(row.has, ENDS)):
        start, end = (row.number("x0"), row.number("y0")), (row.number("x1"), row.number("y1"))
    radius = row.number_or("radius", 0.0)
    if radius < 0:
        raise row.error("radius", "0 or more")
    width, height = (max(values) - min(values) + 2 * radius for values in zip(start, centre, end))
    if width * height > MAX_STREAK_PIXELS or max(map(abs, (*start, *centre, *end))) > 2 * MAX_SIDE:
        raise InputError(f"line {row.line}: the streak is too large, or lies far outside any picture")
    return Streak(start, centre, end, radius, row.number_or("score", 1.0))


def _point(row: Row, ours: bool) -> TrackPoint | None:
    if (streak := read_streak(row, ours)) is None:
        return None
    state = row.cells.get("state", "").lower()
    if state not in get_args(State):
        if ours and state:
            raise row.error("state", " or ".join(get_args(State)))
        state = "seen"
    track = row.whole("track") if row.has("track") else 1
    return TrackPoint(row.whole("frame"), row.number_or("time_s", math.nan), track, streak, cast(State, state))


def _as_corrected(streak: Streak, box: Sequence[float]) -> Streak:
    """Whoever corrects a row changes only `x` and `y`. If those have left the row's box, the ends go with them."""
    (x, y), (left, top, width, height) = streak.centre, box
    middle = (streak.start[0] + streak.end[0]) / 2, (streak.start[1] + streak.end[1]) / 2

    def in_box(x: float, y: float) -> bool:
        return left - 1 <= x <= left + width and top - 1 <= y <= top + height

    if in_box(x, y) or not in_box(*middle):  # a streak that leaves the picture leaves its box as well
        return streak
    return replace(replace(streak, centre=middle).moved(streak.centre), score=streak.score)
