"""Run the notebooks through papermill.

`reproduce` writes the tables and the figures to reports/, and the course as a book to reports/pages/.
`refresh` rewrites the outputs of the notebooks themselves.

Name notebooks to run only those, as in `python notebooks/run.py refresh 02 notebooks/06_tracking.ipynb`.
"""

import argparse
import base64
import sys
import tempfile
import time
from pathlib import Path

import book
import nbformat
import papermill
from traitlets.config import Config

NOTEBOOKS = book.NOTEBOOKS
REPORTS = NOTEBOOKS.parent / "reports"


def without_widgets(outputs):
    """Each widget leaves its own picture, so the still that would stand in for it goes too."""
    for output in outputs:
        output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return [output for output in outputs if not output.get("metadata", {}).get("fmolib_still")]


def execute(path, parameters):
    """The executed notebook, without what needs a kernel or changes from run to run."""
    options = {"kernel_name": "python3", "cwd": NOTEBOOKS, "progress_bar": False}
    with tempfile.TemporaryDirectory() as folder:  # a socket file, since a kernel on a TCP port prints a warning
        socket_file = Config(transport="ipc", ip=f"{folder}/kernel")
        config = Config() if sys.platform == "win32" else Config(KernelManager=socket_file)  # ZeroMQ's ipc is POSIX
        notebook = papermill.execute_notebook(path, None, parameters, config=config, **options)
    notebook.metadata = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if cell.cell_type == "code":
            cell.outputs = without_widgets(cell.outputs)
    return nbformat.from_dict(notebook)


def publish(path):
    writes_tables = "reports" in papermill.inspect_notebook(path)
    notebook = execute(path, {"reports": str(REPORTS)} if writes_tables else {})
    for folder in (book.PAGES, REPORTS / "figures"):
        folder.mkdir(parents=True, exist_ok=True)
    (book.PAGES / f"{path.stem}.html").write_text(book.page(notebook, path), "utf-8")
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    figures = [(kind, data[f"image/{kind}"]) for data in shown for kind in ("png", "jpeg") if f"image/{kind}" in data]
    for number, (kind, encoded) in enumerate(figures, start=1):
        (REPORTS / "figures" / f"{path.stem}_{number}.{kind}").write_bytes(base64.b64decode(encoded))


def refresh(path):
    nbformat.write(execute(path, {}), path)


def choose(names):
    """The notebooks whose file names start with any of `names`, or all of them."""
    paths = sorted(NOTEBOOKS.glob("*.ipynb"))
    starts = tuple(Path(name).name for name in names)
    for start in starts:
        if not any(path.name.startswith(start) for path in paths):
            sys.exit(f"No notebook's name starts with {start}.")
    return [path for path in paths if path.name.startswith(starts or "")]


if __name__ == "__main__":
    actions = {"reproduce": publish, "refresh": refresh}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=actions)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    for path in choose(arguments.names):
        started = time.perf_counter()
        actions[arguments.action](path)
        print(f"{path.name}: {time.perf_counter() - started:.0f} s", flush=True)
    if arguments.action == "reproduce":
        print(f"The book starts at {book.PAGES / 'contents.html'}")
