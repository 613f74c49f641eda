"""What a `csv` track says of its video and camera. Both cells are text, which a spreadsheet leaves as it is.

video:  `1280x720 frames 6-20 of 90 look 5a61...`: the size, the tracked frames, the video's length and thumbnail.
camera: `f6 t0.2 s0 h 1.01 0 ...`: a frame, its time, its shot and, if the camera moved, 8 terms of its homography.
"""

import re
from bisect import bisect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fmolib.errors import InputError
from fmolib.formats.table import MAX_FRAMES
from fmolib.streaks import NO_MOTION, CameraPose, Floats, Size

VIDEO = re.compile(r"(\d{1,5})x(\d{1,5}) frames (\d{1,8})-(\d{1,8})(?: of (\d{1,9}))?(?: look ((?:[0-9a-f]{2})+))?")
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d\d)?"
MOMENT = re.compile(rf"f(\d{{1,8}})(?: t({NUMBER}))?(?: s(\d{{1,8}})(?: h((?: {NUMBER}){{8}}))?)?(?: |$)")


@dataclass(frozen=True)
class Origin:
    """The video that a track came from. `length` and `thumbnail` are those of `Video`."""

    size: Size
    frames: range
    length: int | None = None
    thumbnail: bytes = b""

    def __str__(self) -> str:
        text = f"{self.size[0]}x{self.size[1]} frames {self.frames.start}-{max(self.frames.stop - 1, 0)}"
        if self.length:
            text += f" of {self.length}"
        return f"{text} look {self.thumbnail.hex()}" if self.thumbnail else text


def find_origins(lines: Iterable[str]) -> set[Origin]:
    """None in a file of the first release, and several where tracks were pasted together."""
    origins = set()
    for width, height, first, last, length, look in {match.groups() for match in map(VIDEO.search, lines) if match}:
        frames = range(int(first), min(int(last), MAX_FRAMES) + 1)
        origins.add(Origin((int(width), int(height)), frames, int(length or 0) or None, bytes.fromhex(look or "")))
    return origins


def moment_text(frame: int, time_s: float | None, pose: CameraPose | None) -> str:
    words = [f"f{frame}"]
    if time_s is not None:
        words.append(f"t{round(time_s, 6)}")
    if pose:
        words.append(f"s{pose.shot}")
    if pose and pose.moved:
        terms = (pose.homography / pose.homography[2, 2]).flat[:8]
        words += ["h", *(f"{term:.7g}" for term in terms)]
    return " ".join(words)


def read_moments(cells: Iterable[str]) -> tuple[dict[int, float], dict[int, CameraPose]]:
    """The times and poses in `camera` cells, by frame."""
    times, poses = {}, {}
    for frame, time_s, shot, terms in (match.groups() for cell in cells for match in MOMENT.finditer(cell)):
        if time_s:
            times[int(frame)] = float(time_s)
        if shot:
            poses[int(frame)] = CameraPose(int(shot), _homography(terms) if terms else NO_MOTION)
    return times, poses


@lru_cache(maxsize=1)  # while the camera rests, frames share one homography
def _homography(terms: str) -> Floats:
    homography = np.array([*terms.split(), 1], float).reshape(3, 3)
    if np.linalg.matrix_rank(homography) < 3:
        raise InputError("its camera column is damaged; delete that column")
    return homography


def filled_in(poses: Mapping[int, CameraPose], frames: range) -> dict[int, CameraPose]:
    """A pose for every frame: interpolated between the known ones within a shot, and otherwise the nearest."""
    known, filled = sorted(poses), {}
    for frame in frames if known else ():
        at = bisect(known, frame)
        earlier, later = known[max(at - 1, 0)], known[min(at, len(known) - 1)]
        before, after = poses[earlier], poses[later]
        if earlier < frame < later and before.shot == after.shot and before.homography is not after.homography:
            share = (frame - earlier) / (later - earlier)
            filled[frame] = CameraPose(before.shot, (1 - share) * before.homography + share * after.homography)
        else:
            filled[frame] = before if frame - earlier <= later - frame else after
    return filled
