"""One line a frame, with no header: OTB's rectangles, TLD's corners and VOT's polygons. All count pixels from 1."""

import re

import numpy as np

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.formats.table import is_data, lines_of
from fmolib.streaks import Floats

NUMBER = r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan)"


def read_rectangles(path: PathLike, corners: bool = False) -> Floats:
    """(N, 4) left, top, width and height from 0, or (N, 8) polygons. With `corners`, lines are in TLD's form."""
    with lines_of(path) as lines:
        rows: list[list[float]] = []
        for number, line in enumerate(lines, start=1):
            line = line.replace(",", ".") if re.search(r"[;\t|]", line) else line
            cells = re.findall(r'[^\s,;|"]+', line.lower())
            if cells and all(re.fullmatch(NUMBER, cell) for cell in cells) and len(cells) in (4, 8):
                rows.append([float(cell) for cell in cells])
                if len(cells) == len(rows[0]):
                    continue
            if cells and (rows or is_data(line)):  # only a title or an empty row may be passed over
                raise InputError(f"line {number}: must be {len(rows[0]) if rows else '4 or 8'} numbers")
        if not rows:
            raise InputError("has no line of 4 or 8 numbers")
    table = np.array(rows)
    if table.shape[1] == 8:
        return table - 1
    return np.column_stack([table[:, :2] - 1, table[:, 2:] - table[:, :2] + 1 if corners else table[:, 2:]])
