"""How fast the widget answers on ten minutes of 1080p, in a real JupyterLab in Chromium. Needs `ffmpeg`.

`python benchmarks/studio.py 30` tries 30 seconds, and writes no results.
"""

import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import publish, timed
from lab import LabUser, jupyter_lab, write_notebook
from report import BROADCAST, TEN_MINUTES_S, public_clip, repeated

from fmolib.video import Video

JUMPS, PLAY_S, GAP_FRAMES = 40, 4, 30
EARLY_FRAMES = 300  # those that are scrubbed while the rest is tracked
NO_LIMIT_MS = 3_600_000
# From the slider's event until the browser is about to paint that frame's picture.
JUMP = """(frame) => new Promise((resolve) => {
    const [slider, clock] = [".fmo-slider", ".fmo-clock"].map((name) => document.querySelector(name));
    const started = performance.now();
    const watcher = new MutationObserver(() => {
        if (!clock.textContent.endsWith(`frame ${frame}`)) return;
        watcher.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - started));
    });
    watcher.observe(clock, { childList: true });
    slider.value = frame;
    slider.dispatchEvent(new Event("input"));
})"""
COUNT_PICTURES = """(seconds) => new Promise((resolve) => {
    let count = 0;
    new MutationObserver(() => count++).observe(document.querySelector(".fmo-clock"), { childList: true });
    setTimeout(() => resolve(count), 1000 * seconds);
})"""
PEAK = "__import__('resource').getrusage(0).ru_maxrss"
METHOD = (
    f"`python benchmarks/studio.py`. {BROADCAST} is repeated by stream copy, and opened in JupyterLab in headless "
    f"Chromium at 1366x768, on the same machine. A scrub is one of {JUMPS} jumps to a random frame, timed from the "
    "slider's event until that frame is painted. The correction is a click in a deleted stretch of "
    f"{GAP_FRAMES} frames, nine tenths of the way in."
)


def scrubbing(user, when, frames):
    times_ms = [user.page.evaluate(JUMP, frame) for frame in random.Random(when).sample(range(frames), JUMPS)]
    return {f"scrub {when}, median (ms)": median(times_ms), f"scrub {when}, slowest (ms)": max(times_ms)}


def session(user, video):
    """Yields the figures, as a user comes to them."""
    started = time.perf_counter()
    user.press("long.mp4")
    user.page.wait_for_function(f"document.querySelector('.fmo-slider')?.max > {EARLY_FRAMES}")
    yield scrubbing(user, "while tracking", EARLY_FRAMES)
    user.widget.get_by_text("Results for long.mp4").wait_for()
    yield {"tracking (s)": time.perf_counter() - started}
    yield {"proxy (MB)": user.value("studio._preview._offsets[-1]") / 1e6}
    user.widget.get_by_label("What to measure").select_option("tennis")
    frames = user.value("len(studio.track.frames)")
    yield scrubbing(user, "while measuring", frames)
    user.widget.get_by_text("Found the court").wait_for()
    yield scrubbing(user, "at rest", frames)

    user.go_to(0)
    user.press("Play")
    yield {"pictures played a second": user.page.evaluate(COUNT_PICTURES, PLAY_S) / PLAY_S}

    seen = f"studio.track.table.query('frame > {0.9 * frames} and score > 0.99')"
    frame, *pixel = user.value(f"{seen}[['frame', 'x', 'y']].iloc[0].tolist()")
    frame = int(frame)
    user.delete(frame - GAP_FRAMES // 2, frame + GAP_FRAMES // 2 - 1)
    user.widget.get_by_text("Found the court").wait_for()
    user.go_to(frame)
    user.page.mouse.click(*user.on_screen(pixel, video.size))
    yield {"correction (s)": timed(user.widget.get_by_text("Followed the ball from your click").wait_for)[0]}
    yield {"measuring again (s)": timed(user.widget.get_by_text("Found the court").wait_for)[0]}
    yield {"kernel's peak memory (MB)": user.value(PEAK) / (1e6 if sys.platform == "darwin" else 1e3)}


def main(seconds):
    rows = {}
    with tempfile.TemporaryDirectory() as name:
        long = repeated(public_clip(BROADCAST), seconds, Path(name, "long.mp4"))
        write_notebook(Path(name, "long.ipynb"), "from fmolib.studio import Studio\nstudio = Studio()\nstudio")
        with jupyter_lab(name) as run:
            user = LabUser(run("long"))
            user.page.set_default_timeout(NO_LIMIT_MS)
            for figures in session(user, Video(long)):
                print(figures, flush=True)
                rows |= {figure: {"value": round(value, 1)} for figure, value in figures.items()}
    if seconds == TEN_MINUTES_S:
        publish("studio", "The widget on ten minutes of 1080p", rows, METHOD, index="figure")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else TEN_MINUTES_S)
