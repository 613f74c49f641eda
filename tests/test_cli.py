import shutil

import numpy as np
import pandas as pd
import pytest

import fmolib
from fmolib.display.overlay import COLOURS
from fmolib.networks.weights import load_model
from fmolib.video import Video


def f1(printed):
    return float(printed[0].split("F1 ")[1].split()[0])


def test_track_then_evaluate_in_every_format(fmo):
    for name, labels in [
        ("csv", "csv"),
        ("tracknet", "csv"),
        ("fmo", "txt"),
        ("csv", "txt"),
        ("mot", "csv"),
        ("cvat", "txt"),
    ]:
        printed, error = fmo(f"track rally.mp4 --out t --format {name}")
        assert not error and printed.count("\n") == 1
        assert f1(fmo(f"evaluate t rally_gt.{labels} --source rally.mp4")) > 90


def test_the_overlay_rings_the_ball(fmo):
    fmo("track rally.mp4 --video t.mp4")
    frames, truth = [frame.rgb() for frame in Video("t.mp4")], pd.read_csv("rally_gt.csv").iloc[10]
    y, x = np.nonzero(np.abs(frames[10].astype(int) - COLOURS["seen"]).sum(axis=2) < 170)
    assert len(frames) == 24 and (np.hypot(x - truth.x1, y - truth.y1) < 11).sum() > 15


def test_the_default_name_never_replaces_a_file(fmo, tmp_path):
    (tmp_path / "rally_track.csv").write_text("corrected by the user")
    assert "rally_track_2.csv" in fmo("track rally.mp4")[0]
    assert (tmp_path / "rally_track.csv").read_text() == "corrected by the user"


def test_synthesize_and_train(fmo):
    fmo("synthesize --out s.mp4 --frames 5 --radius 6")
    assert f1(fmo("evaluate s_gt.csv s_gt.txt")) == 100
    assert not fmo("train --steps 1 --recipe enet-large --backgrounds . --out w.safetensors")[1]
    assert len(load_model("w.safetensors").history[-1]["data"]) == 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("track gone.mp4", "gone.mp4: no such file"),
        ("track rally_gt.csv", "rally_gt.csv: cannot be read as video"),
        ("track nothing.mp4", "nothing.mp4: is empty"),
        ("track rally_gt.txt", "rally_gt.txt: cannot be read as video"),
        ("track rally.mp4 --start 9", "no frames in the part"),
        ("track rally.mp4 --start 2 --end 1", "before end"),
        ("track rally.mp4 rally.mp4", "need --out-dir"),
        ("measure rally.mp4 --court tennis --corners 1,2,3", "8 numbers"),
        ("measure rally.mp4 --court tennis --corners 0,0,99,99,99,0,0,99", "in order"),
        ("measure rally.mp4 --court polo --corners 0,0,99,0,99,99,0,99", "court must be"),
        ("follow rally.mp4 --box 800,10,40,40", "outside the 768x432 picture"),
        ("follow rally.mp4 --box 10,10,0,40", "too little area"),
        ("follow rally.mp4 --box 10,10,nan,40", "four numbers"),
        ("follow rally.mp4 --box 10,10,40,40 --variant best", "variant must be"),
        ("adapt rally.mp4 --out rally.mp4", "also an input"),
        ("adapt rally.mp4 --out w --ball gone.png", "gone.png: no such file"),
        ("adapt rally.mp4 --out w --model enet-small", "only StreakNet"),
        ("adapt rally.mp4 rally.mp4 --labels rally_gt.csv --out w", "one label file for each video"),
        ("track .", "holds no"),
        ("track rally.mp4 --out rally.mp4", "also an input"),
        ("track rally.mp4 --video ./rally.mp4", "also an input"),
        ("track rally.mp4 --out a --video a", "two outputs"),
        ("track rally.mp4 --out nowhere/t.csv", "does not exist"),
        ("track rally.mp4 --model rally_gt.csv", "not an fmolib weights file"),
        ("track rally.mp4 --model enet", "enet-small"),
        ("track rally.mp4 --format xls", "format must be"),
        ("track rally.mp4 --tracker best", "tracker must be"),
        ("track rally.mp4 --device tpu", "not available"),
        ("track rally.mp4 --fps 0", "fps must be"),
        ("track rally.mp4 --fps fast", "--fps"),
        ("evaluate plain.csv plain.csv", "--source"),
        ("evaluate rally_gt.csv rally_gt.txt --protocol fast", "labels have none"),
        ("synthesize --out s.mp4 --frames 0", "frames must be"),
        ("synthesize --out s.mp4 --shape cube", "shape must be"),
        ("train --out w --steps 0", "steps must be"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(fmo, tmp_path, command, cause):
    (tmp_path / "nothing.mp4").touch()
    (tmp_path / "plain.csv").write_text("frame,x,y\n0,5,5")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    printed, error = fmo(command)
    assert cause in error and "\n" not in error and not printed
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_name_stays_text_in_jupyter(clip, tmp_path):
    shown = fmolib.track(shutil.copy(clip[0], tmp_path / "<script>.mp4"))._repr_html_()
    assert "<script>" not in shown and "&lt;script&gt;" in shown
