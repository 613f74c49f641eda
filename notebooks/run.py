"""Run the notebooks through papermill.

`reproduce` writes the tables, the figures and an HTML copy of each notebook to reports/.
`refresh` rewrites the outputs of the notebooks themselves. Name notebooks by number to run only those.
"""

import base64
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import papermill
from nbconvert import HTMLExporter
from traitlets.config import Config

NOTEBOOKS = Path(__file__).resolve().parent
REPORTS = NOTEBOOKS.parent / "reports"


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
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return nbformat.from_dict(notebook)


def publish(path):
    writes_tables = "reports" in papermill.inspect_notebook(path)
    notebook = execute(path, {"reports": str(REPORTS)} if writes_tables else {})
    for folder in ("pages", "figures"):
        (REPORTS / folder).mkdir(parents=True, exist_ok=True)
    page, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": path.stem}})
    (REPORTS / "pages" / f"{path.stem}.html").write_text(page.replace('.ipynb"', '.html"'), "utf-8")
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    figures = [(kind, data[f"image/{kind}"]) for data in shown for kind in ("png", "jpeg") if f"image/{kind}" in data]
    for number, (kind, encoded) in enumerate(figures, start=1):
        (REPORTS / "figures" / f"{path.stem}_{number}.{kind}").write_bytes(base64.b64decode(encoded))


def refresh(path):
    nbformat.write(execute(path, {}), path)


if __name__ == "__main__":
    action, numbers = {"reproduce": publish, "refresh": refresh}[sys.argv[1]], tuple(sys.argv[2:])
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        if path.name.startswith(numbers or ""):
            started = time.perf_counter()
            action(path)
            print(f"{path.name}: {time.perf_counter() - started:.0f} s", flush=True)
