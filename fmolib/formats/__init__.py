"""Label and track files, in and out. A file's format is told from what it holds, not from its name."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from fmolib.errors import InputError
from fmolib.files import PathLike, replacing
from fmolib.formats import fmo, native, tracknet
from fmolib.formats.labels import Labels
from fmolib.formats.labels import labels_of as labels_of
from fmolib.formats.table import find_rows
from fmolib.streaks import Size, TrackPoint

WRITERS = {"csv": native.write, "tracknet": tracknet.write, "fmo": fmo.write}
TABLE_READERS = {
    native.NEEDED: native.read,
    tracknet.PIXELS: tracknet.read,
    tracknet.FRACTIONS: tracknet.read,
    tracknet.TENNIS: tracknet.read,
}


def check_format(name: str) -> None:
    if name not in WRITERS:
        raise InputError(f"format must be one of {', '.join(WRITERS)}, got {name!r}")


def write_track(path: PathLike, name: str, points: Iterable[TrackPoint], size: Size, frames: int) -> None:
    check_format(name)
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as file:
        WRITERS[name](file, points, size, frames)


def read_labels(path: PathLike, size: Size | None = None, masks: bool = True) -> Labels:
    """Read any supported file. Some formats need the picture's `size`. Without `masks`, none are drawn for a `csv`."""
    try:
        lines = Path(path).read_text("utf-8-sig", errors="replace").splitlines()
        for columns, read in TABLE_READERS.items():
            if (rows := find_rows(lines, columns)) is not None:
                return read(rows, size if masks or read is not native.read else None)
        lines = [line for line in lines if line.strip()]
        if not lines:
            raise InputError("is empty")
        if re.fullmatch(r"\s*\d+(\s+-?\d+){3,}\s*", lines[0]):
            return fmo.read(lines, size)
        if "\0" in lines[0]:
            raise InputError("is not UTF-8 text; save it as CSV UTF-8")
        raise InputError("has no header of a known label format, such as Frame,Visibility,X,Y")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
