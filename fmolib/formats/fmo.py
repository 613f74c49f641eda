"""The FMO data set's ground-truth text: a header `W H F O L`, then L run-length masks."""

from collections.abc import Iterable
from typing import TextIO

import numpy as np

from fmolib.errors import InputError
from fmolib.formats.labels import Labels
from fmolib.streaks import Box, Mask, Size, TrackPoint
from fmolib.video.frames import MAX_PIXELS

SPARE_ROWS = 8  # the set's own loader lets a label file's height differ from the video's by this much
MAX_UNPACKED = 4 * 10**9  # pixels in all the masks' boxes; a few bytes can describe a whole 8K picture


def write(file: TextIO, points: Iterable[TrackPoint], size: Size, frames: range) -> None:
    records = []
    for point in points:
        if point.state == "seen" and (mask := point.streak.mask(size)).area:
            y, x = mask.pixels.nonzero()
            index = (y + mask.top) * size[0] + x + mask.left
            breaks = np.flatnonzero(np.diff(index) > 1)
            edges = np.column_stack([index[np.r_[0, breaks + 1]], index[np.r_[breaks, -1]] + 1]).ravel()
            runs = np.diff(edges[edges < size[0] * size[1]], prepend=0)  # the last run is always left out
            records.append(f"{point.frame + 1} {len(runs)} {' '.join(map(str, runs))}\n")
    file.write(f"{size[0]} {size[1]} {frames.stop} 0 {len(records)}\n")
    file.writelines(records)


def read(lines: list[str], size: Size | None) -> Labels:
    if len(lines[0].split()) == 4:
        raise InputError("has the older FMO layout, with four numbers in its header; use the 2017-05-26 files")
    try:
        width, height, frames, offset, count, *numbers = map(int, " ".join(lines).split())
    except ValueError:
        raise InputError("an FMO file holds only whole numbers, starting with `W H F O L`") from None
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise InputError(f"its header gives an impossible picture size, {width}x{height}")
    if size and (size[0] != width or abs(size[1] - height) > SPARE_ROWS):
        raise InputError(f"is for {width}x{height} pictures, not {size[0]}x{size[1]}")
    size = size or (width, height)
    records = []
    at = 0
    for record in range(1, count + 1):
        if at + 2 > len(numbers) or not 0 <= numbers[at + 1] <= len(numbers) - at - 2:
            raise InputError(f"is cut short in record {record} of {count}")
        frame, runs = numbers[at], numbers[at + 2 : at + 2 + numbers[at + 1]]
        at += 2 + len(runs)
        if not 1 <= frame <= frames or min(runs, default=0) < 0 or sum(runs) > width * height:
            raise InputError(f"record {record} lies outside the {frames} frames of {width}x{height} in its header")
        if frame > offset and len(spans := _spans(runs, width * height)):
            records.append((frame - offset - 1, spans, _box(spans, width)))
    if at < len(numbers):
        raise InputError(f"holds more than the {count} records in its header")
    if sum(box[2] * box[3] for _, _, box in records) > MAX_UNPACKED:
        raise InputError(f"its masks are past the limit of {MAX_UNPACKED:,} pixels in all")
    masks: dict[int, list[Mask]] = {}
    for frame, spans, box in records:
        if (mask := _unpacked(spans, box, width).clipped(size)).area:
            mask.compress()
            masks.setdefault(frame, []).append(mask)
    return Labels(masks=masks, size=size, covered=range(frames - offset))


def _spans(runs: list[int], pixels: int) -> np.ndarray:
    """(N, 2): where each run of the object starts and stops, counting pixels row by row."""
    spans = np.cumsum([*runs, pixels - sum(runs)] if len(runs) % 2 else runs, dtype=int).reshape(-1, 2)
    return spans[spans[:, 1] > spans[:, 0]]


def _box(spans: np.ndarray, width: int) -> Box:
    (first_rows, lefts), (last_rows, rights) = np.divmod(spans[:, 0], width), np.divmod(spans[:, 1] - 1, width)
    left, right = (0, width - 1) if (last_rows > first_rows).any() else (int(lefts.min()), int(rights.max()))
    return left, int(first_rows[0]), right - left + 1, int(last_rows[-1] - first_rows[0] + 1)


def _unpacked(spans: np.ndarray, box: Box, picture_width: int) -> Mask:
    """Only the pixels in the box are unpacked."""
    left, top, width, height = box
    rows, columns = np.divmod(spans[:, 0], picture_width)
    starts = (rows - top) * width + columns - left
    edges = np.column_stack([starts, starts + spans[:, 1] - spans[:, 0]]).ravel()
    lengths = np.diff(edges, prepend=0, append=width * height)
    return Mask(left, top, np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(height, width))
