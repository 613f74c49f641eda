"""Draw the README's animation: the report of a drawn tennis rally, playing in Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import fmolib
from fmolib.synthesis.tennis import TennisRally

WINDOW = {"width": 1280, "height": 590}
FROM_S, UNTIL_S, STEP_S = 5.0, 10.0, 1 / 15
SEEK = """async time => {
    const video = document.querySelector("video");
    video.controls = false;
    video.currentTime = time;
    await new Promise(shown => video.addEventListener("seeked", shown, {once: true}));
}"""


def screenshots(page_path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=WINDOW)
        page.goto(page_path.as_uri())
        page.wait_for_function("document.querySelector('video').readyState > 0")
        for time_s in np.arange(FROM_S, UNTIL_S, STEP_S):
            page.evaluate(SEEK, time_s)
            yield Image.open(io.BytesIO(page.screenshot())).convert("RGB")


with tempfile.TemporaryDirectory() as folder:
    clip, *_ = fmolib.synthesize(Path(folder, "rally.mp4"), TennisRally(seed=2, shots=10))
    first, *rest = screenshots(fmolib.report(clip, Path(folder, "report"), "tennis").page)
animation = {"save_all": True, "append_images": rest, "duration": round(1000 * STEP_S), "minimize_size": True}
first.save(Path(__file__).with_name("report.webp"), quality=70, **animation)
