"""Imports follow the table in docs/architecture.md: each row uses only itself and the rows above."""

import ast
import re
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "fmolib"
TABLE = re.findall(r"^\|[a-z ]*\| (`.*?) \|", (PACKAGE.parent / "docs/architecture.md").read_text("utf-8"), re.M)
ROWS = {name.strip("/").replace("/", "."): at for at, row in enumerate(TABLE) for name in row.split("`")[1::2]}


def row_of(module):
    return ROWS[module] if module in ROWS else ROWS[module.split(".")[0]]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "fmolib":
            yield from [node.module[7:]] if node.module != "fmolib" else (alias.name for alias in node.names)


def test_imports_point_one_way():
    modules = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    uses = [(name, used) for name, path in modules.items() if name[0] != "_" for used in imports(path)]
    assert len(uses) > 200
    assert [(name, used) for name, used in uses if row_of(used) > row_of(name)] == []
