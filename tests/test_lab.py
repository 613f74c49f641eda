"""The widgets, in a real JupyterLab in a real browser."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync"
PATIENCE_MS = 120_000
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def run_notebook(tmp_path_factory):
    """Opens a copy of a notebook, runs it, and returns the page."""
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    shutil.copytree(Path(__file__).parents[1] / "notebooks", folder / "notebooks")
    (folder / "@jupyterlab/notebook-extension").mkdir(parents=True)
    (folder / "@jupyterlab/notebook-extension/tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--no-browser --allow-root --ip 127.0.0.1 --port {port} --expose-app-in-browser --LabApp.news_url=None"
    options += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
    places = {"JUPYTERLAB_SETTINGS_DIR": str(folder), "JUPYTERLAB_WORKSPACES_DIR": str(folder), "JUPYTER_TOKEN": token}
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()], cwd=folder / "notebooks", env=os.environ | places
    )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())

            def run(name):
                page = browser.new_page(viewport={"width": 1400, "height": 1000})
                page.set_default_timeout(PATIENCE_MS)
                page.goto(f"http://127.0.0.1:{port}/lab/workspaces/{name[:2]}/tree/{name}.ipynb?token={token}")
                page.wait_for_function(
                    "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
                )
                page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
                return page

            yield run
    finally:
        server.terminate()
        server.wait()


def test_the_synthesis_widgets_change_the_picture(run_notebook):
    page = run_notebook("03_synthesis")
    picture = page.locator("img.widget-image")
    for act in (
        page.get_by_label("hit", exact=True).check,
        lambda: page.locator(".noUi-handle").nth(1).press("ArrowRight"),
    ):
        before, address = picture.screenshot(), picture.get_attribute("src")
        act()
        expect(picture).not_to_have_attribute("src", address, timeout=PATIENCE_MS)
        assert picture.screenshot() != before


def test_an_upload_gives_a_speed_plot_and_a_click_gives_a_corner(run_notebook, clip):
    page = run_notebook("10_your_own_video")
    page.locator("img.widget-image").click(position={"x": 100, "y": 100})
    page.get_by_text("Click corner 2 of 4").wait_for()
    with page.expect_file_chooser() as chooser:
        page.locator("button.widget-upload").click()
    chooser.value.set_files(clip[0])
    expect(page.locator(".widget-html-content", has_text="px/s")).to_contain_text("bounces: 1", timeout=PATIENCE_MS)
