import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from distributed import LocalCluster

import fmolib
from fmolib.api.training import RECIPES
from fmolib.ball.streaknet import StreakNet
from fmolib.networks.weights import load_model


def test_many_videos_pass_a_bad_file_and_skip_what_is_finished(fmo, tmp_path):
    (tmp_path / "day2").mkdir()
    shutil.copy("rally.mp4", "day2")
    (tmp_path / "bad.mp4").write_text("not a video")
    command = "track rally.mp4 bad.mp4 day2/rally.mp4 --out-dir tracks"
    printed, status = fmo(command)
    assert status == 1 and printed.count("wrote") == 2
    assert sorted(path.name for path in (tmp_path / "tracks").glob("[!.]*")) == ["rally.csv", "rally_2.csv"]

    printed, status = fmo("track day2/rally.mp4 rally.mp4 --out-dir tracks")
    assert not status and printed.count("already") == 2 and printed.splitlines()[0].endswith("rally_2.csv")
    assert "wrote" in fmo("track rally.mp4 --out-dir tracks --end 0.4")[0]
    assert len(fmolib.load("tracks/rally.csv", "rally.mp4").points) == 12


def test_a_dask_cluster_does_the_same_work(fmo, tmp_path):
    shutil.copy("rally.mp4", "second.mp4")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        printed, status = fmo(f"track rally.mp4 second.mp4 --out-dir d --scheduler {cluster.scheduler_address}")
    assert not status and printed.count("wrote") == 2
    assert fmolib.evaluate("d/second.csv", "rally_gt.csv", "rally.mp4")[1].f1 > 90


def test_under_torchrun_two_processes_take_the_same_steps(tmp_path):
    (tmp_path / "run.py").write_text(
        "import os, sys, fmolib\nfrom test_many_videos import RECIPE\n"
        "fmolib.train(RECIPE, 'shared.safetensors', device='cpu').save(f'rank{os.environ[\"RANK\"]}.safetensors')"
    )
    shutil.copy(__file__, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} run.py"
    subprocess.run([sys.executable, *launch.split()], cwd=tmp_path, check=True, timeout=200)
    shared, other = (load_model(tmp_path / f"{name}.safetensors").build(StreakNet) for name in ("shared", "rank1"))
    torch.testing.assert_close(dict(shared.named_parameters()), dict(other.named_parameters()))
    # Batch statistics stay with each process, so they show that the two saw different samples.
    assert shared.down[1].running_mean.tolist() != pytest.approx(other.down[1].running_mean.tolist())


RECIPE = replace(RECIPES["streaknet-1"], resolution=(256, 144), drawn_courts=1, batch=4, steps=3, shrunk_share=0)
