"""Time everything that a user can call, on a short clip and on a long one, and every widget's redraw."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from common import FMO, publish, run, timed
from nbclient import NotebookClient
from speed import looped

import fmolib
from fmolib.formats import WRITERS
from fmolib.synthesis.tennis import TennisRally
from fmolib.video import write_video

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
LONG_S = int(os.environ.get("LONG_S", 60))
# Every Explorer, with each control moved to its far end in turn.
REDRAW = """
import gc, time
from fmolib.display.widgets import Explorer
slowest = 0
for explorer in [each for each in gc.get_objects() if type(each) is Explorer]:
    for control in explorer.controls.values():
        first, started = control.value, time.perf_counter()
        control.value = control.options[-1] if hasattr(control, "options") else getattr(control, "max", not first)
        control.value = first
        slowest = max(slowest, (time.perf_counter() - started) / 2)
print(round(1000 * slowest))
"""


def calls(video, folder, rally):
    seconds = {}
    seconds["track()"], track = timed(lambda: fmolib.track(video))
    seconds[".table"] = timed(lambda: track.table)[0]
    for name in WRITERS:
        seconds[f".save({name})"] = timed(lambda: track.save(folder / name, name))[0]  # noqa: B023
    seconds["evaluate(), strict"] = timed(lambda: fmolib.evaluate(folder / "csv", folder / "tracknet", video))[0]
    seconds["evaluate(), mask"] = timed(lambda: fmolib.evaluate(folder / "csv", folder / "fmo"))[0]
    seconds["shown in Jupyter"] = timed(track._repr_html_)[0]
    seconds[".render()"] = timed(lambda: track.render(folder / "overlay.mp4"))[0]
    seconds[".measure()"] = timed(track.measure)[0]
    seconds[".measure(court)"] = timed(lambda: track.measure("tennis", rally.corners))[0]
    seconds["follow()"] = timed(lambda: fmolib.follow(video, [*rally.corners[2] - 60, 120, 120]))[0]
    seconds["fmo track"] = run(*FMO, "track", video, "--out", folder / "csv")[0]
    seconds["fmo evaluate"] = run(*FMO, "evaluate", folder / "csv", folder / "fmo")[0]
    seconds["fmo measure --track"] = run(*FMO, "measure", video, "--track", folder / "csv", "--out", folder / "events")[
        0
    ]
    seconds["fmo --help"] = run(*FMO, "--help")[0]
    seconds["import fmolib"] = run(sys.executable, "-c", "import fmolib")[0]
    return seconds


def notebook(path):
    book = nbformat.read(path, 4)
    book.cells.append(nbformat.v4.new_code_cell(REDRAW))
    client = NotebookClient(book, kernel_name="python3", resources={"metadata": {"path": NOTEBOOKS}})
    seconds = timed(lambda: client.execute(env=os.environ | {"FMO_DATA": ""}, stderr=subprocess.DEVNULL))[0]
    return {"seconds to run": round(seconds), "slowest redraw, ms": int(book.cells[-1].outputs[0].text) or None}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder, rally, rows = Path(name), TennisRally(77, size=(1920, 1080)), {}
        write_video(folder / "rally.mp4", ((n / 30, frame) for n, (frame, _) in enumerate(rally)), 30)
        fmolib.track(folder / "rally.mp4", end=0.3).measure()._repr_html_()  # imports count in the commands only
        for length_s in (2, LONG_S):
            for call, seconds in calls(
                looped(folder / "rally.mp4", folder / "clip.mp4", 30 * length_s), folder, rally
            ).items():
                rows.setdefault(call, {})[f"{length_s} s of 1080p"] = round(seconds, 2)
    method = "`make benchmark`, on a synthetic rally. `LONG_S=600` sets the longer clip's length."
    publish("interfaces", "Seconds for each call", rows, method, "call")
    rows = {path.stem: notebook(path) for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    method = (
        "`make benchmark`, with no data. A redraw is timed in the kernel, from a control's change to its encoded "
        "picture."
    )
    publish("notebooks", "Notebooks and widgets", rows, method, "notebook")
