"""Runs that overlap, are stopped or are repeated, and a disk that fills up."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import typer.core
from distributed import KilledWorker

import fmolib
from fmolib.api import many_videos
from fmolib.video import Video, write_video

QUICK = {"model": "difference", "end": 0.3}
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def batch(*sources, out_dir="out", **options):
    with ThreadPoolExecutor(1) as executor:
        return list(fmolib.track_many(sources, out_dir, executor=executor, **QUICK | options))


def names(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def meanwhile(monkeypatch, action, frame=3):
    """Do something once, when a video reaches a frame."""
    frames, pending = Video.__iter__, [action]

    def watched(video):
        for each in frames(video):
            if each.index == frame and pending:
                pending.pop()()
            yield each

    monkeypatch.setattr(Video, "__iter__", watched)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def tuesday(fmo):
    os.mkdir("tue")
    return shutil.copy2("rally.mp4", "tue")


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    path, picture = tmp_path_factory.mktemp("long") / "long.mp4", np.full((90, 160, 3), 90, np.uint8)
    write_video(path, ((n / 30, picture) for n in range(1000)), 30)
    return path


@pytest.mark.parametrize(
    ("command", "kind"), [("track --model difference", "track"), ("follow --box 9,9,40,40", "follow")]
)
def test_two_runs_at_once_get_two_names(fmo, monkeypatch, tuesday, command, kind):
    meanwhile(monkeypatch, lambda: fmo(f"{command} {tuesday} --end 0.1"))
    assert f"wrote rally_{kind}_2.csv" in fmo(f"{command} rally.mp4 --end 0.3")[0]
    assert Path(f"rally_{kind}.csv").read_text() != Path(f"rally_{kind}_2.csv").read_text()


def test_two_batches_at_once_get_two_names(monkeypatch, tuesday):
    meanwhile(monkeypatch, lambda: batch(tuesday))
    assert batch("rally.mp4")[0].out.name == "rally_2.csv"
    again = batch("rally.mp4", tuesday)
    assert [(each.out.name, "already" in each.message) for each in again] == [("rally_2.csv", 1), ("rally.csv", 1)]


def test_a_batch_whose_folder_was_renamed_is_skipped(tuesday):
    batch(tuesday, out_dir="tue/out")
    os.rename("tue", "wed")
    assert "already" in batch("wed/rally.mp4", out_dir="wed/out")[0].message
    os.utime("wed/rally.mp4", (0, 0))
    assert "wrote" in batch("wed/rally.mp4", out_dir="wed/out")[0].message and names("wed/out") == ["rally.csv"]


@pytest.mark.parametrize("kept", [0, 40, "lines"])
def test_a_truncated_track_is_done_again(fmo, kept):
    out = batch("rally.mp4", format="tracknet")[0].out
    whole = out.read_text()
    out.write_text("".join(whole.splitlines(True)[:4]) if kept == "lines" else whole[:kept])
    assert "wrote" in batch("rally.mp4", format="tracknet")[0].message
    assert out.read_text() == whole and names("out") == ["rally.csv"]


def test_a_corrected_track_is_never_replaced(fmo):
    out = batch("rally.mp4", format="tracknet")[0].out
    lines = out.read_text().splitlines(True)
    out.write_text(corrected := "".join(lines[:3] + lines[4:]))
    assert "already" in batch("rally.mp4", format="tracknet")[0].message
    assert batch("rally.mp4", format="tracknet", end=0.2)[0].out.name == "rally_2.csv" and out.read_text() == corrected


@pytest.mark.parametrize("text", ["", "[]", '{"source": 5}'])
def test_a_damaged_record_loses_nothing(fmo, text):
    batch("rally.mp4")
    Path("out/.rally.csv.json").write_text(text)
    assert not batch("rally.mp4")[0].failed and names("out") == ["rally.csv", "rally_2.csv"]


def test_a_killed_dask_worker_fails_its_video_alone(monkeypatch, tuesday):
    def work(job, real=many_videos._work):
        if job.source.parent.name == "tue":
            raise KilledWorker("task", SimpleNamespace(address="a worker"), 3)
        return real(job)

    monkeypatch.setattr(many_videos, "_work", work)
    lost, kept = sorted(batch(tuesday, "rally.mp4"), key=lambda outcome: not outcome.failed)
    assert lost.failed and "rally.mp4: KilledWorker" in lost.message and not kept.failed


@posix
def test_sigterm_keeps_every_frame_that_was_read(fmo, monkeypatch):
    meanwhile(monkeypatch, lambda: [signal.raise_signal(signal.SIGTERM) for _ in range(2)], 17)  # `timeout` sends two
    assert fmo("track rally.mp4 --out t.csv --model difference")[1] == 130
    assert fmolib.load("t.partial.csv").frames == range(18) and not os.path.exists("t.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="reads a process's memory map")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_batch_and_keep_their_work(long_video, tmp_path, name):
    command = [sys.executable, "-m", "fmolib", "track", long_video, "--out-dir", tmp_path, "--model", "difference"]
    run = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    try:  # a worker loads torch only once it has begun its video
        wait_until(lambda: any("libtorch" in part.path for each in run.children() for part in each.memory_maps()))
        workers = run.children()
    finally:
        run.send_signal(getattr(signal, name))
    said = run.communicate(timeout=120)[1]  # returns once every worker has let go of the pipe
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))
    assert names(tmp_path) == ["long.partial.csv"]
    assert name == "SIGKILL" or ("long.partial.csv" in said and said.count("\n") == 1)


@posix
def test_a_rerun_clears_the_scratch_video_of_a_killed_run(tmp_path):
    program = (
        "import os, numpy\nfrom fmolib.video import write_video\n"
        "black = numpy.zeros((64, 64, 3), 'uint8')\n"
        "write_video('t.mp4', ((n, black) if n < 99 else os.kill(os.getpid(), 9) for n in range(100)), 30)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path)
    assert len(os.listdir(tmp_path)) == 1 and not names(tmp_path)
    write_video(tmp_path / "t.mp4", [(0, np.zeros((64, 64, 3), np.uint8))], 30)
    assert os.listdir(tmp_path) == ["t.mp4"]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupt_while_drawing_names_both_files(fmo, monkeypatch, name):
    def interrupted(_track, frames):
        yield 0, next(iter(frames)).rgb()
        signal.raise_signal(getattr(signal, name))

    said = []
    monkeypatch.setattr(fmolib.Track, "_drawn_on", interrupted)
    monkeypatch.setattr("tqdm.tqdm.write", lambda line, _file: said.append(line))
    assert fmo("track rally.mp4 --out t.csv --video t.mp4 --model difference --end 0.2")[1] == 130
    assert said == ["fmo: t.mp4: interrupted, so not written; the track is in t.csv"]
    assert sorted(os.listdir()) == ["rally.mp4", "rally_gt.csv", "rally_gt.txt", "t.csv"]


@posix
@pytest.mark.parametrize(("room", "name"), [(50, "rally_track.csv"), (9000, "t.mp4")])
def test_a_full_disk_names_the_file(fmo, room, name):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))  # writes fail midway, as they do on a full disk
    try:
        error = fmo("track rally.mp4 --video t.mp4 --model difference --end 0.3")[1]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert error == f"fmo: {name}: File too large" and name not in os.listdir()


def test_a_wildcard_is_expanded_on_windows(fmo, monkeypatch):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert fmo("track *.mp4 --model difference --end 0.1")[0].startswith("rally.mp4: ")
