"""Read a CSV file as people save it: any of four separators, any letter case, title lines and empty rows."""

import csv
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from fmolib.errors import InputError
from fmolib.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "PathLike | pd.DataFrame"
SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 20
MAX_FRAMES = 10**7
BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none"}  # how NumPy, R, spreadsheets and databases write no value
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")  # 1,234 and 1.234 can each be read in two ways
DECIMAL = re.compile(r"-?\d+([.,])\d+")


@dataclass(frozen=True)
class Row:
    """`decimal_mark` is the file's, or empty if nothing shows which it is."""

    line: int
    cells: dict[str, str]
    decimal_mark: str

    def error(self, column: str, wanted: str) -> InputError:
        return InputError(f"line {self.line}: {column} is {self.cells[column][:40]!r}, but must be {wanted}")

    def has(self, column: str) -> bool:
        return self.cells.get(column, "").lower() not in BLANKS

    def number(self, column: str) -> float:
        text = self.cells[column]
        if (grouped := THOUSANDS.fullmatch(text)) and grouped[1] != self.decimal_mark:
            raise self.error(column, f"written without the {grouped[1]!r}, which could mark thousands or decimals")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(column, "a number")
        return value

    def number_or(self, column: str, default: float) -> float:
        return self.number(column) if self.has(column) else default

    def whole(self, column: str) -> int:
        value = self.number(column)
        if not 0 <= value <= MAX_FRAMES or not value.is_integer():
            raise self.error(column, f"a whole number from 0 to {MAX_FRAMES}")
        return int(value)


def name_of(table: Table) -> str:
    """What messages call it."""
    return os.fspath(table) if isinstance(table, str | os.PathLike) else "the table"


@contextmanager
def lines_of(table: Table) -> Iterator[list[str]]:
    """The lines of a text file, or of a DataFrame as CSV. Whatever goes wrong in reading them is told with its name."""
    try:
        text = _text_of(table)
        if not text.strip():
            raise InputError("is empty")
        if "\0" in text[:1000]:
            raise InputError("is not UTF-8 text; save it as CSV UTF-8")
        yield text.splitlines()
    except OSError as error:
        raise InputError(f"{name_of(table)}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{name_of(table)}: {error}") from None


def _text_of(table: Table) -> str:
    if isinstance(table, str | os.PathLike):
        return Path(table).read_text("utf-8-sig", errors="replace")
    if not hasattr(table, "to_csv"):
        raise InputError(f"must be a path or a pandas DataFrame, got a {type(table).__name__}")
    return table.to_csv(index=any(table.index.names))


def find_rows(
    lines: list[str], columns: Sequence[str], first_line: int = 1, optional: Sequence[str] = ()
) -> Iterator[Row] | None:
    """The rows under the first line that names all `columns`, or None if no line does."""
    for at, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            names = [_plain(name.strip().strip('"')) for name in line.split(separator)]
            if all(_plain(column) in names for column in columns):
                present = [column for column in (*columns, *optional) if _plain(column) in names]
                if any(names.count(_plain(column)) > 1 for column in present):
                    raise InputError(f"line {at + 1}: two columns have the same name")
                places = {column: names.index(_plain(column)) for column in present}
                return _rows(lines[at + 1 :], at + first_line, separator, places, len(names))
    return None


def is_data(line: str) -> bool:
    """In a file with no header, a line with three numbers is no title, even if another of its values is damaged."""
    return sum(bool(re.fullmatch(r"-?[\d.]+", cell)) for cell in re.split(r'[\s,;|"]+', line)) >= 3


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _decimal_mark(lines: list[str], separator: str) -> str:
    """A number such as 0,5 or 12.25 shows it. Files with commas between their values otherwise use a point."""
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        for cell in cells:
            if (decimal := DECIMAL.fullmatch(cell)) and not THOUSANDS.fullmatch(cell):
                return decimal[1]
    return "." if separator == "," else ""


def _rows(lines: list[str], first: int, separator: str, places: dict[str, int], width: int) -> Iterator[Row]:
    decimal_mark = _decimal_mark(lines, separator)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells] + [""] * width
        if any(cells[width:]):
            raise InputError(f"line {first + reader.line_num}: has more values than the header has names")
        if any(cells):
            named = {column: cells[place] for column, place in places.items()}
            yield Row(first + reader.line_num, named, decimal_mark)
