"""What the first release saved must always open whole. The files in released/ are never made again.

It wrote them from `Rally(seed=9, frames=16)`: rally.csv with mine.safetensors and `exact=True`, and batch/ with
`fmo track --out-dir`. Only the video's folder in the batch's record was changed since.
"""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import fmolib
from fmolib.ball.streaknet import StreakNet
from fmolib.networks.weights import load_model

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("where", [{"source": RELEASED / "rally.mp4"}, {"size": (768, 432)}])
def test_its_track_opens_whole(where):
    track, saved = fmolib.load(RELEASED / "rally.csv", **where), pd.read_csv(RELEASED / "rally.csv")
    pd.testing.assert_frame_equal(track.table, saved)
    assert track.frames == range(16) and len(track.measure().speeds) > 10


def test_its_weights_open_whole_and_find_the_same_ball():
    model, stored = load_model(RELEASED / "mine.safetensors"), load_file(RELEASED / "mine.safetensors")
    built = model.build(StreakNet).state_dict()
    torch.testing.assert_close({name: built[name] for name in stored}, stored, rtol=0, atol=0)
    assert model.resolution == (768, 432) and model.history[0]["recipe"]["steps"] == 2000
    now, then = fmolib.track(RELEASED / "rally.mp4", model, exact=True).table, pd.read_csv(RELEASED / "rally.csv")
    assert now[["frame", "x", "y"]].to_numpy() == pytest.approx(then[["frame", "x", "y"]].to_numpy(), abs=1)


@pytest.mark.parametrize("moved", [False, True])
def test_its_finished_batch_is_skipped_unless_it_was_cut_short(tmp_path, moved):
    folder = shutil.copytree(RELEASED, tmp_path / "old")
    video, record = folder / "rally.mp4", folder / "batch/.rally.csv.json"
    os.utime(video, (1_700_000_000,) * 2)  # as it was then; git keeps no times
    if not moved:
        record.write_text(json.dumps(json.loads(record.read_text()) | {"source": str(video)}))

    def run():
        with ThreadPoolExecutor(1) as executor:
            return next(fmolib.track_many([video], folder / "batch", executor=executor, start=0, device="cpu"))

    assert "already in" in run().message
    assert (folder / "batch/rally.csv").read_bytes() == (RELEASED / "batch/rally.csv").read_bytes()
    os.truncate(folder / "batch/rally.csv", 500)
    assert run().message.endswith(f"wrote {folder / 'batch/rally.csv'}")
