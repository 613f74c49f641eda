"""Time everything that a user can call, on a short clip and on a long one, and every widget's redraw."""

import os
import subprocess
import sys
import tempfile
from functools import partial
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
SHORT_S, LONG_S = 2, int(os.environ.get("LONG_S", 600))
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


def calls(video, folder, rally, length_s):
    seconds, csv, box = {}, folder / "csv", [*rally.corners[2] - 60, 120, 120]

    def api(name, work):
        seconds[name], result = timed(work)
        print(f"{length_s} s, {name}: {seconds[name]:.2f}", flush=True)
        return result

    def command(name, *arguments):
        api(f"fmo {name}", lambda: run(*FMO, name.split()[0], *arguments))

    track = api("track()", lambda: fmolib.track(video))
    api("track(), the last 2 s", lambda: fmolib.track(video, start=length_s - 2))
    api(".table", lambda: track.table)
    for name in WRITERS:
        api(f".save({name})", partial(track.save, folder / name, name))
    api("load()", lambda: fmolib.load(csv, video))
    api("evaluate(), strict", lambda: fmolib.evaluate(csv, folder / "tracknet", video))
    api("evaluate(), mask", lambda: fmolib.evaluate(csv, folder / "fmo"))
    api("shown in Jupyter", track._repr_html_)
    api(".render()", lambda: track.render(folder / "overlay.mp4"))
    api(".measure()", track.measure)
    measures = api(".measure(court), afterwards", lambda: track.measure("tennis", rally.corners))
    api("measures shown in Jupyter", measures._repr_html_)
    api("live(), with decoding to RGB", lambda: list(fmolib.live(frame.rgb() for frame in track.video)))
    api("follow()", lambda: fmolib.follow(video, box))
    command("track", video, "--out", csv)
    command("evaluate", csv, folder / "fmo")
    command("measure --track", video, "--track", csv, "--out", folder / "events")
    command("adapt", video, "--labels", csv, "--out", folder / "weights")
    if length_s == SHORT_S:  # the rest only add start-up to the calls above, or do not depend on the clip
        command("track --video", video, "--out", csv, "--video", folder / "overlay.mp4")
        command("track --out-dir", video, "--out-dir", folder / "many")
        command("follow", video, "--box", ",".join(map(str, box)), "--out", folder / "boxes")
        command("synthesize", "--out", folder / "drawn.mp4")
        command("train --steps 20", "--steps", 20, "--out", folder / "weights")
        command("--help")
        api("import fmolib", lambda: run(sys.executable, "-c", "import fmolib"))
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
        write_video(folder / "rally.mp4", ((n / 30, frame) for n, (frame, _) in enumerate(rally)), 30, crf=20)
        fmolib.track(folder / "rally.mp4", end=0.3).measure()._repr_html_()  # imports count in the commands only
        for length_s in (SHORT_S, LONG_S):
            video = looped(folder / "rally.mp4", folder / "clip.mp4", 30 * length_s)
            for call, seconds in calls(video, folder, rally, length_s).items():
                rows.setdefault(call, {})[f"{length_s} s of 1080p"] = round(seconds, 2)
        rate = 8e-6 * video.stat().st_size / LONG_S
    method = (
        f"`make benchmark`, on a synthetic rally repeated, at 30 fps and {rate:.0f} Mbit/s. `LONG_S` sets the longer "
        "clip's length. An empty cell was not timed: that command adds only its start-up to the calls above, or does "
        "not read the clip."
    )
    publish("interfaces", "Seconds for each call", rows, method, "call")
    rows = {path.stem: notebook(path) for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    method = (
        "`make benchmark`, with no data. A redraw is timed in the kernel, from a control's change to its encoded "
        "picture."
    )
    publish("notebooks", "Notebooks and widgets", rows, method, "notebook")
