"""A real JupyterLab in a real browser, for the widgets' tests and timings."""

import json
import os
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
from playwright.sync_api import sync_playwright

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


def write_notebook(path, *cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, path)


@contextmanager
def jupyter_lab(folder):
    """Serves a folder. Yields a function that opens a notebook by its stem, runs it, and returns the page."""
    with _server(folder) as (port, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())

        def run(stem):
            page = browser.new_page(viewport=LAPTOP)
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
