"""Choose a video: list a folder of the machine that runs the notebook, or receive a file in pieces."""

import itertools
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from fmolib.errors import InputError

VIDEO_SUFFIXES = {".3gp", ".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"}
MAX_LISTED = 2000
MAX_STEM_BYTES, MAX_SUFFIX_BYTES = 180, 16  # file systems allow 255 for a name
FORBIDDEN = re.compile(r'[\x00-\x1f<>:"|?*]' if os.name == "nt" else r"[\x00-\x1f]")


def readable(text: object) -> str:
    """A file's name need not be valid Unicode, but what is sent to the browser must be."""
    return str(text).encode("utf-8", "replace").decode()


def key_of(path: Path) -> str:
    """Plain ASCII that stands for any path."""
    return quote(os.fsencode(path))


def path_of(key: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(key)))


def listing(folder: Path) -> dict[str, Any]:
    """A folder's folders, then its videos."""
    folder, folders, videos = folder.resolve(), [], []
    for path in sorted(folder.iterdir(), key=lambda path: path.name.casefold()):
        entry = {"name": readable(path.name), "key": key_of(path)}
        with suppress(OSError):  # such as a broken link, or no permission
            if path.name.startswith((".", "__")):
                continue
            if path.is_dir():
                folders.append(entry)
            elif path.suffix.lower() in VIDEO_SUFFIXES:
                videos.append(entry | {"bytes": path.stat().st_size})
    return {
        "name": readable(folder),
        "parent": key_of(folder.parent) if folder.parent != folder else None,
        "entries": (folders + videos)[:MAX_LISTED],
        "unlisted": max(len(folders) + len(videos) - MAX_LISTED, 0),
    }


class Upload:
    """A file that arrives in pieces. It takes its name only when it is whole, and never another file's."""

    def __init__(self, folder: Path, name: str, size: int) -> None:
        self.folder, self.name, self.size, self.received = folder, _plain_name(name), size, 0
        folder.mkdir(exist_ok=True)
        if size > (free := shutil.disk_usage(folder).free):
            raise InputError(f"{self.name}: needs {size / 1e6:,.0f} MB, but {folder} has {free / 1e6:,.0f} MB free")
        self._scratch = tempfile.TemporaryDirectory(prefix=".arriving-", dir=folder)  # it goes when Python ends
        self._part = Path(self._scratch.name, "part")
        self._part.touch()

    def add(self, offset: int, piece: bytes | memoryview) -> None:
        if offset != self.received:
            raise InputError(f"{self.name}: a piece of it was lost on the way; upload it again")
        with self._part.open("ab") as file:
            self.received += file.write(piece)

    def finish(self) -> Path:
        if self.received != self.size:
            raise InputError(f"{self.name}: only {self.received} of {self.size} bytes arrived; upload it again")
        path = self._part.replace(_claimed(self.folder / self.name))
        self.discard()
        return path

    def discard(self) -> None:
        self._scratch.cleanup()


def _plain_name(name: str) -> str:
    """With no folder in it, not hidden, and short enough."""
    plain = Path(FORBIDDEN.sub("_", PureWindowsPath("/" + readable(name)).name).lstrip(". ") or "video")
    stem, suffix = plain.stem.encode()[:MAX_STEM_BYTES], plain.suffix.encode()[:MAX_SUFFIX_BYTES]
    return (stem + suffix).decode(errors="ignore")


def _claimed(wanted: Path) -> Path:
    """A new empty file: "rally.mp4", or else "rally (2).mp4" and so on."""
    path, numbers = wanted, itertools.count(2)
    while True:
        try:
            path.touch(exist_ok=False)
            return path
        except FileExistsError:
            path = wanted.with_stem(f"{wanted.stem} ({next(numbers)})")
