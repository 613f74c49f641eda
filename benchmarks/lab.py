"""A real JupyterLab in a real browser, for the widgets' tests and timings."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import numpy as np
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync"
OPTIONS = "--no-browser --allow-root --ip 127.0.0.1 --expose-app-in-browser --LabApp.news_url=None"
OPTIONS += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
}
LAPTOP = {"width": 1366, "height": 768}
PATIENCE_MS = 180_000
EVALUATE = """async (code) => {
    const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
    const reply = await kernel.requestExecute({ code: "", silent: true, user_expressions: { code } }).done;
    return reply.content.user_expressions.code;
}"""
expect.set_options(timeout=PATIENCE_MS)


def write_notebook(path, *cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, path)


@contextmanager
def jupyter_lab(folder):
    """Serves a folder. Yields a function that opens a notebook by its stem, runs it, and returns the page."""
    with _server(folder) as (port, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())
        window = browser.new_context(viewport=LAPTOP)  # its pages share one cache of JupyterLab's scripts

        def run(stem):
            page = window.new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.goto(f"http://127.0.0.1:{port}/lab/workspaces/{stem}/tree/{stem}.ipynb?token={token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
            )
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
            return page

        yield run


@contextmanager
def _server(folder):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port, token = spare.getsockname()[1], secrets.token_hex()
    with tempfile.TemporaryDirectory() as home:
        for name, values in SETTINGS.items():
            path = Path(home, "@jupyterlab", f"{name}.jupyterlab-settings")
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(values))
        places = {"JUPYTERLAB_SETTINGS_DIR": home, "JUPYTERLAB_WORKSPACES_DIR": home, "JUPYTER_TOKEN": token}
        command = [sys.executable, "-m", "jupyterlab", "--port", str(port), *OPTIONS.split()]
        server = subprocess.Popen(command, cwd=folder, env=os.environ | places)
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            yield port, token
        finally:
            server.terminate()
            server.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


class LabUser:
    """Acts on a studio only through what the screen shows. `value` reads the notebook's variables."""

    def __init__(self, page):
        self.page, self.widget, self.faults = page, page.locator(".fmo-studio"), []
        page.on("pageerror", lambda error: self.faults.append(error))

    def press(self, name):
        self.widget.get_by_role("button", name=name).click()

    def sees(self, text):
        expect(self.widget.get_by_text(text).first).to_be_visible()

    def open_picker(self):
        self.widget.get_by_role("button", name=re.compile("Choose another video|Upload a video")).first.wait_for()
        if self.widget.get_by_role("button", name="Choose another video").is_visible():
            self.press("Choose another video")

    def upload(self, path):
        self.open_picker()
        with self.page.expect_file_chooser() as chooser:
            self.press("Upload a video")
        chooser.value.set_files(path)

    def waits_for_results(self, name):
        self.sees(f"Results for {name}")
        expect(self.widget).to_have_attribute("aria-busy", "false")

    def go_to(self, frame):
        self.widget.get_by_label("Frame", exact=True).fill(str(frame))
        expect(self.widget.locator(".fmo-clock")).to_have_text(re.compile(f"frame {frame}$"))

    def delete(self, first, last):
        self.press("Delete a stretch")
        for frame, name in ((first, "Start here"), (last, "End here")):
            self.go_to(frame)
            self.press(name)
        self.press(f"Delete frames {first} to {last}")
        self.sees("Deleted the marks")

    def on_screen(self, pixel, size, margin=0):
        """The picture is centred in its canvas, and as large as fits."""
        self.widget.locator(".fmo-picture").scroll_into_view_if_needed()
        box = self.widget.locator(".fmo-picture").bounding_box()
        corner, sides = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
        scale = ((sides.round() - 2 * margin) / size).min()
        return (corner + sides.round() / 2 + scale * (np.add(pixel, 0.5) - np.divide(size, 2))).tolist()

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def download(self, label):
        expect(self.widget).to_have_attribute("aria-busy", "false")
        with self.page.expect_download() as download:
            self.press(label)
        return download.value.suggested_filename, download.value.path()

    def value(self, expression):
        answer = self.page.evaluate(EVALUATE, f"__import__('json').dumps({expression}).encode().hex()")
        assert answer["status"] == "ok", answer
        return json.loads(bytes.fromhex(answer["data"]["text/plain"].strip("'")))

    def sees_it_all_at_once(self):
        """From the title to the last tool, it fits between JupyterLab's toolbar and its status bar."""
        top = self.widget.bounding_box()["y"]
        work = self.widget.locator(".fmo-work").bounding_box()
        assert work["y"] + work["height"] - top < self.page.locator(".jp-Notebook").bounding_box()["height"]
