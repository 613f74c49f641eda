"""Scoring a folder of tracks."""

import shutil
from pathlib import Path

import pytest

import fmolib


@pytest.fixture
def folders(fmo):
    """Clip a has 3 hits of 4, b 1 of 1, and c has no track."""
    files = {
        "labels/a.csv": "frame,x,y\n0,9,9\n1,9,9\n2,9,9\n3,9,9",
        "tracks/a.csv": "frame,x,y\n0,9,9\n1,9,9\n2,9,14\n3,9,16",
        "labels/b_gt.csv": "frame,x,y\n0,9,9",
        "tracks/b_track.csv": "frame,x,y\n0,9,9",
        "labels/c.csv": "frame,x,y\n0,9,9\n1,9,9",
        "labels/notes.txt": "Filmed on Monday",
        "tracks/d.csv": "frame,x,y\n0,9,9",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    for name in "ab":
        shutil.copy("rally.mp4", f"labels/{name}.mp4")


def test_folders_are_scored_clip_by_clip_and_no_clip_vanishes(folders, fmo):
    protocol, score = fmolib.evaluate("tracks", "labels")
    assert (protocol, score.hits, score.false, score.misses) == ("centre", 4, 1, 3)
    assert score.table.f1.to_dict() == {"a": 75, "b": 100, "c": 0} and score.mean_f1 == pytest.approx(175 / 3)
    a, _, c, unused, pooled, mean = fmo("evaluate tracks labels")[0].splitlines()
    assert a.startswith("a ") and "F1 75.0" in a and "no track" in c and "notes.txt" in unused and "d.csv" in unused
    assert "F1 66.7" in pooled and "F1 58.3" in mean


def test_tracks_may_lie_beside_their_labels(fmo):
    shutil.copy("rally_gt.csv", "rally.csv")
    for protocol in (None, "mask"):
        score = fmolib.evaluate(".", ".", protocol=protocol)[1]
        assert list(score.clips) == ["rally"] and score.hits == 24 and not score.unused


@pytest.mark.parametrize(
    ("command", "cause"),
    [("tracks labels/a.csv", "two files or two folders"), (". labels", "no track named"), ("tracks labels", "line 2")],
)
def test_folders_that_cannot_be_scored_say_why(folders, fmo, command, cause):
    if cause == "line 2":
        Path("labels/c.csv").write_text("frame,x,y\n0,left,9")
    assert cause in fmo(f"evaluate {command}")[1]
