"""Extends nbval: after a lesson's last cell, the same kernel runs the code in each answer to its exercises."""

import re
import textwrap
from collections import defaultdict

import nbformat
import pytest
from nbval.plugin import IPyNbCell, IPyNbFile
from run import without_widgets

DETAILS = re.compile(r"<details.*?</details>", re.DOTALL)
PYTHON_BLOCK = re.compile(r"```python\n(.*?)```", re.DOTALL)
# Each answer starts from the lesson's own names, whatever the answers before it have bound.
RESTORE_NAMES = """\
_lesson = globals().get("_lesson") or dict(globals())
[globals().pop(name) for name in list(globals()) if name not in _lesson and not name.startswith("_")]
globals().update(_lesson)
"""


class LessonCell(IPyNbCell):
    def compare_outputs(self, test, ref, skip_compare=None):
        return super().compare_outputs(without_widgets(test), ref, skip_compare)


def answers(notebook):
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return [textwrap.dedent(code) for details in DETAILS.findall(prose) for code in PYTHON_BLOCK.findall(details)]


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        steps = [(item.name, item.cell, item.options) for item in report.result]
        for number, code in enumerate(answers(collector.nb), start=1):
            steps.append(
                (f"Answer's code {number}", nbformat.v4.new_code_cell(RESTORE_NAMES + code), defaultdict(bool))
            )
        report.result = [
            LessonCell.from_parent(collector, name=name, cell_num=number, cell=cell, options=options)
            for number, (name, cell, options) in enumerate(steps)
        ]
    return report
