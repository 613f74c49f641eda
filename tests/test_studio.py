"""The studios' Python side. tests/test_lab.py drives them in a browser."""

import json
import math
import os
import threading
from fractions import Fraction
from zipfile import ZipFile

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fmolib
from fmolib.studio import FollowStudio, Studio, picking
from fmolib.studio.preview import Preview
from fmolib.video import Video


def ask(studio, name, /, *buffers, **values):
    """Sends what the page would, and returns the answer with its bytes once the work is over."""
    answers = []
    studio.send = lambda message, pieces=(): answers.append((json.loads(json.dumps(message)), *pieces))
    studio._receive(studio, {"id": 1, "ask": name, "with": values}, list(buffers))
    studio.wait()
    json.dumps(studio.state, allow_nan=False, ensure_ascii=False).encode()
    return answers[0]


def phone_video(path, codec, count=40):
    """Turned on its side, at a varying rate. Each frame shows its number as the height of a bar."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, width=160, height=96)
        stream.codec_context.time_base = Fraction(1, 600)
        stream.set_display_rotation(-90)
        for number in range(count):
            picture = np.zeros((96, 160, 3), np.uint8)
            picture[:, : 4 * number + 2] = 250, 120, 30
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = 20 * number + number**2 // 4, Fraction(1, 600)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Video(path)


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="this PyAV writes no rotation tags")
@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_the_player_gives_each_frame_of_a_phone_video_upright_in_any_order(tmp_path, codec):
    video = phone_video(tmp_path / "phone.mov", codec)
    preview, frames = Preview(video), list(video)
    for frame in frames:
        preview.add(frame)
    for number in [39, 0, 13, 14, 14, 12, 11, 23, 24, 38]:
        for picture in (preview.small(number), preview.sharp(number)):
            assert picture.shape == (160, 96, 3)
            assert (picture[:, 48, 0] > 125).sum() == 4 * number + 2
            assert np.abs(picture.astype(int) - frames[number].rgb()).mean() < 3
        assert preview.frame_at((20 * number + number**2 // 4 + 5) / 600) == number


@given(
    st.text(max_size=300) | st.sampled_from(["../up.mp4", "C:\\clips\\a.mp4", "..", ".hidden", "/", "a\0b", "\udcff"])
)
def test_an_upload_stays_in_its_folder_and_replaces_nothing(tmp_path_factory, name):
    folder, paths = tmp_path_factory.mktemp("home") / "uploads", []
    for content in (b"first", b"second"):
        upload = picking.Upload(folder, name, len(content))
        upload.add(0, content[:2])
        upload.add(2, content[2:])
        paths.append(upload.finish())
    assert [path.read_bytes() for path in paths] == [b"first", b"second"]
    assert set(folder.parent.rglob("*")) == {folder, *paths}


def test_an_upload_that_is_cancelled_broken_or_too_large_leaves_nothing(tmp_path):
    studio = Studio(folder=tmp_path)
    assert "MB free" in ask(studio, "begin_upload", name="huge.mp4", size=10**18)[0]["error"]
    ask(studio, "begin_upload", name="a.mp4", size=10)
    ask(studio, "piece", b"12345", offset=0)
    assert "was lost" in ask(studio, "piece", b"890", offset=7)[0]["error"]
    assert "only 5 of 10 bytes" in ask(studio, "finish_upload")[0]["error"]
    ask(studio, "cancel_upload")
    assert list((tmp_path / "uploads").iterdir()) == [] and studio.track is None


def test_a_file_whose_name_is_not_unicode_is_listed_and_opens(tmp_path, clip):
    try:
        (tmp_path / os.fsdecode(b"tr\xe9ning.mp4")).write_bytes(clip[0].read_bytes())
    except OSError:
        pytest.skip("this file system allows no such name")
    studio = FollowStudio(folder=tmp_path)
    (entry,) = ask(studio, "list", key=studio.state["folder"])[0]["result"]["entries"]
    ask(studio, "open", key=entry["key"])
    assert studio.state["video"]["name"] == entry["name"] == "tr?ning.mp4"


@pytest.fixture(scope="module")
def studio(clip):
    return Studio(clip[0]).wait()


def test_the_result_is_what_the_library_gives_and_a_bad_file_leaves_it(studio, clip, tmp_path):
    track = fmolib.track(clip[0])
    assert studio.track.table.equals(track.table) and studio.measures.events.equals(track.measure().events)
    assert studio.choose(tmp_path / "gone.mp4").error == "gone.mp4: no such file or folder"
    assert studio.path == clip[0] and studio.track.table.equals(track.table)


def test_every_download_is_a_file_of_its_kind_named_after_the_video(studio, tmp_path):
    for kind in [each["kind"] for each in studio.state["downloads"]]:
        made = ask(studio, "make", kind=kind)[0]["result"]
        (tmp_path / made["name"]).write_bytes(ask(studio, "fetch", offset=0)[1])
        assert (tmp_path / made["name"]).stat().st_size == made["bytes"]
    assert all(path.name.startswith("rally_") for path in tmp_path.iterdir())
    assert {"index.html", "tracked.mp4"} <= set(ZipFile(tmp_path / "rally_report.zip").namelist())
    assert Video(tmp_path / "rally_tracked.mp4").length == 24
    assert (
        fmolib.load(tmp_path / "rally_track.csv").table.loc[:, :"radius"].equals(studio.track.table.loc[:, :"radius"])
    )
    assert cv2.imread(str(tmp_path / "rally_plot.png")).size
    assert len((tmp_path / "rally_events.csv").read_text().splitlines()) == len(studio.measures.events) + 1


def test_corners_that_cannot_be_a_court_give_no_measures_and_can_be_undone(studio):
    before = studio.measures
    ask(studio, "setup", court="tennis", corners=[[0, 0], [100, 100], [100, 0], [0, 100]])
    assert studio.measures is None and "round the court in order" in studio.state["refusal"]
    ask(studio, "undo")
    assert studio.measures is before and studio.state["setup"]["court"] is None


@pytest.mark.parametrize("start", [Studio, lambda path: FollowStudio(path).follow((300, 200, 60, 60))])
def test_a_stopped_run_shows_what_was_tracked(clip, monkeypatch, start):
    reached, resumed, add = threading.Event(), threading.Event(), Preview.add

    def pause_at_frame_12(preview, frame):
        add(preview, frame)
        if frame.index == 12:
            reached.set()
            resumed.wait()

    monkeypatch.setattr(Preview, "add", pause_at_frame_12)
    studio = start(clip[0])
    reached.wait()
    assert studio.track is None and studio.job
    studio.stop()
    resumed.set()
    assert studio.wait().track.frames == range(13) and studio.state["runs"][-1][1] == 12
    assert studio.state["partial"] == "Stopped. The results are for the first 0.4 s only."
    assert ask(studio, "frame", frame=99)[0]["result"]["frame"] == 12


def test_a_clip_that_is_cut_short_shows_what_was_tracked_and_can_be_corrected(tmp_path):
    path, _, _ = fmolib.synthesize(tmp_path / "cut.mp4", fmolib.Rally(seed=9, frames=50, size=(384, 216), speed_px=9))
    with av.open(str(path)) as container:
        cut_at = list(container.demux())[25].pos
    path.write_bytes(path.read_bytes()[:cut_at])
    studio = Studio(path).wait()
    assert studio.state["partial"].startswith("cut.mp4: is ") and 10 < len(studio.track.points) <= 25
    whole = studio.track
    ask(studio, "delete", first=0, last=40)
    assert studio.track.points == [] and studio.measures.events.empty
    ask(studio, "hint", frame=whole.points[5].frame, **dict(zip("xy", whole.points[5].streak.centre)))
    mended = {point.frame: point.streak.centre for point in studio.track.points}
    assert all(math.dist(mended[point.frame], point.streak.centre) < 2 for point in whole.points)
    assert max(mended) in whole.frames and studio.state["partial"]


def test_where_no_kernel_runs_a_picture_stands_in(studio):
    for widget in (studio, Studio(), FollowStudio()):
        shown = widget._repr_mimebundle_()
        assert cv2.imdecode(np.frombuffer(shown["image/jpeg"], np.uint8), cv2.IMREAD_COLOR).std() > 5
        assert "0x" not in shown["text/plain"]
