"""Label and track files, in and out. A file's format is told from what it holds, not from its name."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fmolib.errors import InputError
from fmolib.files import PathLike, replacing
from fmolib.formats import cvat, fmo, mot, native, tracknet
from fmolib.formats.labels import Labels, labels_of
from fmolib.formats.table import MAX_TITLE_LINES, SEPARATORS, find_rows, is_data
from fmolib.streaks import Size, TrackPoint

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
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as file:
        WRITERS[name][0](file, points, size, frames)


def read_points(path: PathLike) -> list[TrackPoint]:
    """Everything in a `csv` track."""
    with lines_of(path) as lines:
        if (rows := find_rows(lines, native.NEEDED)) is None:
            raise InputError(f"is not a csv track, which has the columns {', '.join(native.NEEDED)}")
        return native.read(rows)


def read_labels(path: PathLike, size: Size | None = None, masks: bool = True) -> Labels:
    """Read any supported file. Some formats need the picture's `size`. Without `masks`, none are drawn for a `csv`."""
    with lines_of(path) as lines:
        if (rows := find_rows(lines, native.NEEDED)) is not None:
            return labels_of(native.read(rows), size, masks)
        for columns in (tracknet.PIXELS, tracknet.FRACTIONS, tracknet.TENNIS):
            if (rows := find_rows(lines, columns)) is not None:
                return tracknet.read(rows, size)
        if (text := "\n".join(lines).lstrip()).startswith("<"):
            return cvat.read(text)
        for at, line in enumerate(lines[:MAX_TITLE_LINES]):
            if is_data(line):
                separator = max(SEPARATORS[::-1], key=lambda mark: line.count(mark) >= mot.LEAST_COLUMNS - 1)
                if line.count(separator) >= mot.LEAST_COLUMNS - 1:
                    return mot.read(lines, at, separator)
                if len(line.split()) >= 4:
                    return fmo.read(lines[at:], size)
        raise InputError("has no header of a known label format, such as Frame,Visibility,X,Y")


@contextmanager
def lines_of(path: PathLike) -> Iterator[list[str]]:
    """A text file's lines. Whatever goes wrong in reading them is told with the file's name."""
    try:
        text = Path(path).read_text("utf-8-sig", errors="replace")
        if not text.strip():
            raise InputError("is empty")
        if "\0" in text[:1000]:
            raise InputError("is not UTF-8 text; save it as CSV UTF-8")
        yield text.splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
