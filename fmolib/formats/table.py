"""Read a CSV file as people save it: any of four separators, any letter case, title lines and empty rows."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fmolib.errors import InputError

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 20
MAX_FRAMES = 10**7


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]

    def error(self, column: str, wanted: str) -> InputError:
        return InputError(f"line {self.line}: {column} is {self.cells[column][:40]!r}, but must be {wanted}")

    def number(self, column: str) -> float:
        text = self.cells[column]
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.error(column, "written without a comma, which could mark thousands or decimals")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(column, "a number")
        return value

    def whole(self, column: str) -> int:
        value = self.number(column)
        if not 0 <= value <= MAX_FRAMES or not value.is_integer():
            raise self.error(column, f"a whole number from 0 to {MAX_FRAMES}")
        return int(value)


def find_rows(lines: list[str], columns: Sequence[str], first_line: int = 1) -> Iterator[Row] | None:
    """The rows under the first line that names all `columns`, or None if no line does."""
    for at, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            names = [_plain(name.strip().strip('"')) for name in line.split(separator)]
            if all(_plain(column) in names for column in columns):
                if any(names.count(_plain(column)) > 1 for column in columns):
                    raise InputError(f"line {at + 1}: two columns have the same name")
                places = {column: names.index(_plain(column)) for column in columns}
                return _rows(lines[at + 1 :], at + first_line, separator, places, len(names))
    return None


def is_data(line: str) -> bool:
    """In a file with no header, a line with three numbers is no title, even if another of its values is damaged."""
    return sum(bool(re.fullmatch(r"-?[\d.]+", cell)) for cell in re.split(r'[\s,;|"]+', line)) >= 3


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _rows(lines: list[str], first: int, separator: str, places: dict[str, int], width: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells] + [""] * width
        if any(cells[width:]):
            raise InputError(f"line {first + reader.line_num}: has more values than the header has names")
        if any(cells):
            yield Row(first + reader.line_num, {column: cells[place] for column, place in places.items()})
