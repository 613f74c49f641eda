"""Leave out the rows and columns of a window in which nothing moves. Under a fixed camera, that is most of it.

What remains is pushed together into a smaller picture, with each moving thing and its near surroundings whole.
"""

import math
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from fmolib.ball.cells import CELL
from fmolib.streaks import Pixels, Size

SIDE = CELL // 2  # of a cell, in packed pixels
LEAST_CHANGE = 20  # grey levels; lower finds fainter streaks, and keeps more of the coding noise
MARGIN = 3  # cells, as far as a close look sees
SIZES = 6  # for each side; only a few, since each new shape compiles new kernels


class Part(NamedTuple):
    """(B, T, H/2, W/2, 6) windows, the pictures' size before any cut, and the `rows` and `columns` of cells kept."""

    packed: Pixels
    size: Size
    rows: np.ndarray
    columns: np.ndarray

    def skipped_px(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """(N, 2): how much was left out to the left of these cells, and above them."""
        return CELL * np.column_stack([self.columns[column] - column, self.rows[row] - row])


def whole(packed: Pixels) -> Part:
    height, width = packed.shape[2:4]
    return Part(packed, (2 * width, 2 * height), *(np.arange(math.ceil(side / SIDE)) for side in (height, width)))


def moving_part(packed: Pixels) -> Part:
    """The rows and columns in which any of the windows changes. Their sides must be whole cells."""
    count, length, height, width, channels = packed.shape
    windows = packed.reshape(count, length, height, -1)
    change = reduce(cv2.max, (cv2.subtract(reduce(cv2.max, each), reduce(cv2.min, each)) for each in windows))
    rows = _most_changed(change.reshape(height // SIDE, -1).max(axis=1))
    columns = _most_changed(change.max(axis=0).reshape(width // SIDE, -1).max(axis=1))
    cells = packed.reshape(count, length, height // SIDE, SIDE, width // SIDE, -1)
    kept = cells.take(rows, axis=2).take(columns, axis=4).reshape(count, length, SIDE * len(rows), -1, channels)
    return Part(kept, (2 * width, 2 * height), rows, columns)


def _most_changed(change: Pixels) -> np.ndarray:
    nearby = cv2.dilate(change[None], np.ones((1, 2 * MARGIN + 1), np.uint8))[0]
    step = len(change) / SIZES
    count = math.ceil(step * max(math.ceil(np.count_nonzero(nearby > LEAST_CHANGE) / step), 1))
    return np.sort(np.argsort(nearby, kind="stable")[-count:])
