import numpy as np
import pandas as pd

from fmolib.reproduction.report import markdown


def test_markdown_keeps_each_cell_as_it_stands():
    rows = {"a|b": [1234567.25, 3, None], "007": [np.nan, 12345678, "1e3"]}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["x|y", "n", "note"]).rename_axis("clip")
    header, _, *body = ([cell.strip() for cell in line[2:-2].split(" | ")] for line in markdown(table).splitlines())
    assert header == ["clip", r"x\|y", "n", "note"]
    assert body == [[r"a\|b", "1234567.25", "3", ""], ["007", "", "12345678", "1e3"]]
