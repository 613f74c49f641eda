"""Image files, and folders of files."""

import re
from pathlib import Path

import cv2
import numpy as np

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.streaks import Pixels

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}


def files_in(folder: PathLike, suffixes: set[str]) -> list[Path]:
    """The visible files with one of `suffixes`, in any letter case, ordered so that f2 comes before f10."""

    def natural(path: Path) -> list[int | str]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name.lower())]

    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder")
    files = [path for path in Path(folder).iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    if not files:
        raise InputError(f"{folder}: holds no {', '.join(sorted(suffixes))} files")
    return sorted(files, key=natural)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> Pixels:
    """An image file as upright RGB, unless OpenCV `flags` ask for something else."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    picture = cv2.imdecode(np.fromfile(path, np.uint8), flags) if path.stat().st_size else None
    if picture is None:
        raise InputError(f"{path}: cannot be read as an image")
    return picture
