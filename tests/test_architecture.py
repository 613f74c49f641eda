"""Imports follow the table in docs/architecture.md: each row uses only itself and the rows above."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "fmolib"
TABLE = re.findall(r"^\|[a-z ]*\| (`.*?) \|", (PACKAGE.parent / "docs/architecture.md").read_text("utf-8"), re.M)
ROWS = {name.strip("/"): at for at, row in enumerate(TABLE) for name in row.split("`")[1::2]}
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}


def parts_used(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        # Bare `fmolib` offers the API.
        yield from (f"{name}.api".split(".")[1] for name in names if name.split(".")[0] == "fmolib")


def test_imports_point_one_way():
    uses = [(path, used) for path, tree in TREES.items() if path.parts[0][0] != "_" for used in parts_used(tree)]
    assert len(uses) > 200
    assert [(path, used) for path, used in uses if ROWS[used] > ROWS[path.parts[0].removesuffix(".py")]] == []


def test_few_modules_lie_loose():
    assert len(list(PACKAGE.glob("[a-z]*.py"))) <= 8


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_paper_stands_alone_and_is_an_afternoons_reading():
    program = "".join(f"import fmolib.paper.{path.stem}\n" for path in PACKAGE.glob("paper/[a-z]*.py"))
    program += "import sys\nfor name in sys.modules:\n if name.startswith('fmolib'): print(sys.modules[name].__file__)"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=PACKAGE.parent)
    loaded = [Path(line).relative_to(PACKAGE) for line in printed.splitlines()]
    assert max(ROWS.get(path.parts[0], 0) for path in loaded) == ROWS["paper"] < ROWS["ball"]
    lines = [len((PACKAGE / path).read_text("utf-8").splitlines()) for path in loaded if path.parts[0] != "video"]
    assert sum(lines) <= 2200
