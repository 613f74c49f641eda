"""Time everything that a user can call, on a short clip and on a long one.

`notebooks` as the argument times each notebook and its widgets' redraws instead.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import nbformat
from common import FMO, publish, rallies, run, timed
from nbclient import NotebookClient
from speed import looped

import fmolib
from fmolib.formats import WRITERS

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
RALLY, COURT, PLAYER_BOX = "badminton_paris_30", "badminton", (640, 358, 56, 154)
SHORT_S, LONG_S = 2, int(os.environ.get("LONG_S", 600))
# Every Explorer, with each control moved to its far end in turn.
REDRAW = """
def slowest_redraw_ms():  # a function, so that it rebinds none of the lesson's names
    import gc, time
    from fmolib.display.widgets import Explorer
    slowest = 0
    for explorer in [each for each in gc.get_objects() if type(each) is Explorer]:
        for control in explorer.controls.values():
            first, started = control.value, time.perf_counter()
            control.value = control.options[-1] if hasattr(control, "options") else getattr(control, "max", not first)
            control.value = first
            slowest = max(slowest, (time.perf_counter() - started) / 2)
    return round(1000 * slowest)
print(slowest_redraw_ms())
"""


def calls(video, folder, length_s):
    seconds, csv, box = {}, folder / "csv", PLAYER_BOX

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
    measures = api(".measure(court), afterwards", lambda: track.measure(COURT))
    api("measures shown in Jupyter", measures._repr_html_)
    middle = track.points[len(track.points) // 2]
    api(".with_ball_at()", lambda: track.with_ball_at(middle.frame, *middle.streak.centre))
    api("live(), with decoding to RGB", lambda: list(fmolib.live(frame.rgb() for frame in track.video)))
    api("follow()", lambda: fmolib.follow(video, box))
    command("evaluate", csv, folder / "fmo")
    command("measure --track", video, "--track", csv, "--out", folder / "events")
    if length_s == SHORT_S:  # the rest only add start-up to the calls above, or do not depend on the clip
        command("track", video, "--out", csv)
        command("report", video, "--court", COURT, "--out", folder / "report")
        command("adapt", video, "--labels", csv, "--out", folder / "weights")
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


def time_calls():
    source, rows = next(clip.source for clip in rallies() if clip.name == RALLY), {}
    fmolib.track(source, end=2).measure()._repr_html_()  # imports count in the commands only
    with tempfile.TemporaryDirectory() as name:
        for length_s in (SHORT_S, LONG_S):
            video = looped(source, Path(name, "clip.mp4"), 30 * length_s)
            for call, seconds in calls(video, Path(name), length_s).items():
                rows.setdefault(call, {})[f"{length_s} s"] = round(seconds, 2)
    method = (
        f"`make benchmark`, on {RALLY} repeated: 720p at 30 fps, on which no setting was chosen. `LONG_S` sets the "
        "longer clip's length. An empty cell was not timed: that command adds only its start-up to the calls above, "
        "reads at most half a minute of the clip, or has [its own table](report_speed.md)."
    )
    publish("interfaces", "Seconds for each call", rows, method, "call")


def time_notebooks():
    rows = {path.stem: notebook(path) for path in sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))}
    method = (
        "`make benchmark`, with no data. A redraw is timed in the kernel, from a control's change to its encoded "
        "picture."
    )
    publish("notebooks", "Notebooks and widgets", rows, method, "notebook")


if __name__ == "__main__":
    if sys.argv[1:] == ["notebooks"]:
        time_notebooks()
    else:
        time_calls()
