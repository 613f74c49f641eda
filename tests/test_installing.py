import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CONDA_NAMES = {"torch": "pytorch", "matplotlib": "matplotlib-base", "opencv-python-headless": "py-opencv"}
ONLY_ON_PYPI = {"av", "filterpy", "typer"}


def test_conda_brings_what_it_can_within_the_same_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = dict(each.split(">=") for each in project["dependencies"] + project["optional-dependencies"]["notebooks"])
    conda = dict(re.findall(r"^  - ([\w-]+)(?:>=([\d.]+))?", (ROOT / "environment.yml").read_text(), re.M))
    assert "nbval" in conda
    for name in wanted.keys() - ONLY_ON_PYPI:
        bound = conda[CONDA_NAMES.get(name, name)]
        assert bound.split(".")[:3] == wanted[name].split(".")[:3], name  # OpenCV's wheels add a build number


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_lab_starts_whoever_runs_it(tmp_path):
    (tmp_path / "jupyter_server_config.py").write_text(
        "c.ServerApp.open_browser = c.LabApp.open_browser = False\nc.ServerApp.port = 0"
    )
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path) for kind in ("CONFIG", "RUNTIME")}
    command = ["make", "lab", f"VENV={sys.prefix}", "READY="]  # in this environment, with nothing to install
    options = {"cwd": ROOT, "env": os.environ | folders, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **options) as lab:
        watchdog = threading.Timer(120, os.killpg, (lab.pid, signal.SIGKILL))
        watchdog.start()
        try:
            assert any("is running at" in line for line in lab.stderr)
        finally:
            watchdog.cancel()
            os.killpg(lab.pid, signal.SIGKILL)
