"""Label and track files, in and out. A file's format is told from what it holds, not from its name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TextIO

from fmolib.errors import InputError
from fmolib.files import PathLike, replacing
from fmolib.formats import blurball, cvat, fmo, mot, native, tracknet
from fmolib.formats.detections import read_detections as read_detections
from fmolib.formats.labels import EVERY_FRAME, Labels, labels_of
from fmolib.formats.native import SavedTrack
from fmolib.formats.origin import Origin, find_origins
from fmolib.formats.table import MAX_TITLE_LINES, SEPARATORS, Table, find_rows, is_data, lines_of
from fmolib.streaks import CameraPose, Size, Streak, TrackPoint

UNKNOWN_FORMAT = "has no header of a known label format, such as frame,x,y or Frame,Visibility,X,Y"
WRITERS = {
    "csv": (native.write, ".csv"),
    "tracknet": (tracknet.write, ".csv"),
    "fmo": (fmo.write, ".txt"),
    "mot": (mot.write, ".txt"),
    "cvat": (cvat.write, ".xml"),
}


def suffix_of(name: str) -> str:
    """The usual suffix of a format's files."""
    if name not in WRITERS:
        raise InputError(f"format must be one of {', '.join(WRITERS)}, got {name!r}")
    return WRITERS[name][1]


def write_track(path: PathLike, name: str, points: Iterable[TrackPoint], size: Size, frames: range) -> None:
    suffix_of(name)
    with _writing(path) as file:
        WRITERS[name][0](file, points, size, frames)


def write_csv(path: PathLike, points: Sequence[TrackPoint], origin: Origin, camera: Mapping[int, CameraPose]) -> None:
    """A `csv` track with all that it can hold."""
    with _writing(path) as file:
        native.write_whole(file, points, origin, camera)


@contextmanager
def _writing(path: PathLike) -> Iterator[TextIO]:
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as file:
        yield file


def stated_size(path: Table) -> Size | None:
    """The picture's size, if the file is a `csv` track that gives it."""
    with lines_of(path) as lines:
        return next((origin.size for origin in find_origins(lines)), None)


def read_track(path: Table, size: Size | None = None) -> SavedTrack:
    """A `csv` track, a `frame,x,y` table, or a TrackNet or BlurBall file. Fractions need the picture's `size`."""
    with lines_of(path) as lines:
        if labels := _read_family(lines, size):
            return _as_track(labels)
        if saved := native.read(lines):
            return saved
        raise InputError("is not a table of positions, with the columns frame, x and y")


def read_labels(path: Table, size: Size | None = None, masks: bool = True) -> Labels:
    """Read any supported file. Some formats need the picture's `size`. Without `masks`, none are drawn for a `csv`."""
    with lines_of(path) as lines:
        if labels := _read_family(lines, size):
            return labels
        if saved := native.read(lines):
            return _as_labels(saved, size, masks)
        if (text := "\n".join(lines).lstrip()).startswith("<"):
            return cvat.read(text)
        for at, line in enumerate(lines[:MAX_TITLE_LINES]):
            if is_data(line):
                separator = max(SEPARATORS[::-1], key=lambda mark: line.count(mark) >= mot.LEAST_COLUMNS - 1)
                if line.count(separator) >= mot.LEAST_COLUMNS - 1:
                    return mot.read(lines, at, separator)
                if len(line.split()) >= 4:
                    return fmo.read(lines[at:], size)
        raise InputError(UNKNOWN_FORMAT)


def _read_family(lines: list[str], size: Size | None) -> Labels | None:
    """BlurBall's columns include TrackNet's, and those include `frame,x,y`, so the fullest is tried first."""
    if (rows := find_rows(lines, blurball.COLUMNS)) is not None:
        return blurball.read(rows)
    for columns in (tracknet.PIXELS, tracknet.FRACTIONS, tracknet.TENNIS):
        if (rows := find_rows(lines, columns)) is not None:
            return tracknet.read(rows, size)
    return None


def _as_track(labels: Labels) -> SavedTrack:
    ends = dict(sorted((labels.points or {}).items()))
    streaks = labels.streaks or {frame: Streak(end, end, end, 0.0) for frame, end in ends.items() if end}
    points = [TrackPoint(frame, float("nan"), 1, streaks[frame]) for frame in sorted(streaks)]
    return SavedTrack(points, frames=range(min(ends), max(ends) + 1) if ends else None)


def _as_labels(saved: SavedTrack, size: Size | None, masks: bool) -> Labels:
    stated = saved.origin.size if saved.origin else None
    if size and stated and size != stated:
        raise InputError(f"is for {stated[0]}x{stated[1]} pictures, not {size[0]}x{size[1]}")
    covered = (saved.frames or EVERY_FRAME) if saved.ours else range(0)
    labels = labels_of(saved.points, size or stated, masks and saved.ours, covered)
    return replace(
        labels,
        points=dict.fromkeys(saved.absent) | (labels.points or {}),
        boxes={frame: [] for frame in saved.absent} | (labels.boxes or {}),
        marks_centres=not saved.ours,
    )
