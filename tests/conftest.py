import shutil
import signal
import sys

import pytest
from hypothesis import settings

import fmolib
from fmolib.cli import main

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def rally():
    return fmolib.Rally(seed=3, frames=30).clip()


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The paths of a synthetic MP4, its true ends and its true masks."""
    return fmolib.synthesize(tmp_path_factory.mktemp("clip") / "rally.mp4", fmolib.Rally(seed=9, frames=24))


@pytest.fixture
def fmo(monkeypatch, tmp_path, capsys, clip):
    """Runs a command beside rally.mp4 and its labels. Returns what it printed, and its error line if any."""
    monkeypatch.chdir(tmp_path)
    for path in clip:
        shutil.copy(path, tmp_path)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["fmo", *command.split()])
        with pytest.raises(SystemExit) as exit_:
            main()
        return capsys.readouterr().out, exit_.value.code

    return run
