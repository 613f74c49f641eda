"""Tracks that are saved and opened again, changed in a spreadsheet, or have no video."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

import fmolib
from fmolib import InputError
from fmolib.formats import read_detections, read_labels
from fmolib.formats.native import COLUMNS
from fmolib.metrics import Score
from fmolib.streaks import CameraPose, Streak, TrackPoint, warp_points
from fmolib.video import Video, reading, write_video

SIZE, FRAMES, PAN_PX = (320, 180), 80, 1.5


def dot(frame, x, y, time_s=None):
    return TrackPoint(frame, frame / 30 if time_s is None else time_s, 1, Streak((x - 2, y), (x, y), (x + 2, y), 2))


def write_pan(path, frames=FRAMES, size=SIZE, light=1.0, times=None):
    scene = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 80, 3), np.uint8), (480, 180))
    views = (cv2.warpAffine(scene, np.array([[1, 0, -PAN_PX * n], [0, 1, 0]]), size) for n in range(frames))
    pictures = ((light * view).astype(np.uint8) for view in views)
    write_video(path, zip(np.arange(frames) / 30 if times is None else times, pictures), 30)
    return path


@pytest.fixture(scope="module")
def pan(tmp_path_factory):
    return write_pan(tmp_path_factory.mktemp("pan") / "pan.mp4")


@pytest.fixture(scope="module")
def part(pan):
    """A ball that bounces at frame 50, tracked from frame 20 while the camera pans."""
    heights = {n: 150 - 5 * abs(n - 50) + 0.08 * (n - 50) ** 2 for n in range(30, 70)}
    points = [dot(n, 60 + (4 - PAN_PX) * n, round(y, 2)) for n, y in heights.items()]
    track = fmolib.Track(points, Video(pan, start=20 / 30), range(20, FRAMES), 0)
    track.find_camera()
    return track


def edited(path, change, **options):
    change(pd.read_csv(path)).to_csv(path, index=False, **options)
    return path


def as_first_release(table):
    return table[list(COLUMNS)]


@pytest.fixture
def saved(part, tmp_path):
    part.save(tmp_path / "t.csv")
    return tmp_path / "t.csv"


def test_a_part_under_a_pan_measures_the_same_after_saving_with_no_decoding(part, pan, saved, monkeypatch):
    corners = [(40, 170), (300, 170), (250, 60), (90, 60)]
    before, loaded = part.measure("tennis", corners).events, fmolib.load(saved, pan)
    monkeypatch.setattr(reading, "decode", None)
    assert len(before) == 1 and loaded.frames == part.frames
    for track in (loaded, fmolib.load(saved)):
        pd.testing.assert_frame_equal(track.measure("tennis", corners).events, before, atol=0.011)


def test_exports_of_a_loaded_part_leave_out_untracked_frames(pan, saved, tmp_path):
    track = fmolib.load(saved, pan)
    for name in ("tracknet", "cvat", "csv"):
        track.save(tmp_path / name, name)
        assert list(read_labels(tmp_path / name).balls(range(99))) == list(range(20, FRAMES))
    track.render(tmp_path / "t.mp4")
    first, true = next(iter(Video(tmp_path / "t.mp4"))).rgb(), list(Video(pan))[20].rgb()
    assert np.abs(first.astype(int) - true).mean() < 5


def test_a_loaded_track_has_the_same_stills_with_their_poses(pan, tmp_path):
    fresh = fmolib.track(pan, "difference", start=0.5)
    replace(fresh, points=[dot(40, 9, 9)]).save(tmp_path / "t.csv")
    loaded = fmolib.load(tmp_path / "t.csv", pan)
    assert list(loaded.stills) == list(fresh.stills) and len(fresh.stills) > 5
    for frame, still in fresh.stills.items():
        assert np.array_equal(loaded.stills[frame], still)
        ours, true = (np.array(warp_points([(0, 0), SIZE], t.camera[frame].homography)) for t in (loaded, fresh))
        assert ours == pytest.approx(true, abs=1e-3)
    assert loaded.camera[26].homography[0, 2] == pytest.approx(-PAN_PX * 11, abs=1)  # neither a still nor a row


def test_cuts_and_a_still_camera_survive_saving(pan, tmp_path):
    camera = {0: CameraPose(), 1: CameraPose(1)}
    fmolib.Track([dot(0, 9, 9), dot(1, 9, 9)], Video(pan), range(2), 0, camera).save(tmp_path / "t.csv")
    assert [(pose.shot, pose.moved) for pose in fmolib.load(tmp_path / "t.csv").camera.values()] == [(0, 0), (1, 0)]


def test_pandas_reads_the_same_columns_and_rows_as_ever(part, saved):
    table = pd.read_csv(saved)
    pd.testing.assert_frame_equal(table.dropna().iloc[:, :16], part.table)


def test_a_track_with_no_ball_keeps_its_frames_and_says_what_to_do(part, saved):
    replace(part, points=[]).save(saved)
    assert pd.read_csv(saved).empty
    track = fmolib.load(saved)
    assert (track.frames, track.size) == (part.frames, SIZE)
    assert "no ball" in repr(track) and "--at FRAME,X,Y" in repr(track)


@pytest.mark.parametrize(
    ("other", "cause", "old_too"),
    [
        ({"frames": 60}, "runs to frame", True),
        ({"size": (160, 90)}, "160x90", True),
        ({"size": (400, 180)}, "made at 320x180", False),
        ({"frames": 90}, "had 80 frames", False),
        ({"light": 0.5}, "another picture", False),
    ],
)
def test_another_videos_track_is_refused(saved, tmp_path, other, cause, old_too):
    video = write_pan(tmp_path / "other.mp4", **other)
    for change in [pd.DataFrame, as_first_release][: 1 + old_too]:
        with pytest.raises(InputError, match=f"t.csv: is not the track of .*other.mp4: .*{cause}"):
            fmolib.load(edited(saved, change), video)


@pytest.mark.parametrize("release", [pd.DataFrame, as_first_release])
@pytest.mark.parametrize("decimals", [1, 2, 3])
@pytest.mark.parametrize("fps", [None, 240])
def test_rounded_times_are_restored_also_from_a_european_spreadsheet(tmp_path, release, decimals, fps):
    video = write_pan(tmp_path / "uneven.mp4", times=np.arange(FRAMES) / 30 + 0.004 * np.sin(range(FRAMES)))
    points = [dot(frame.index, 9.5, 9, frame.time_s) for frame in Video(video, fps)]
    fmolib.Track(points, Video(video, fps), range(FRAMES), 0).save(path := tmp_path / "t.csv")
    edited(path, lambda table: release(table).round({"time_s": decimals}), sep=";", decimal=",")
    loaded = fmolib.load(path, video).points
    assert [point.time_s for point in loaded] == pytest.approx([point.time_s for point in points], abs=1e-6)
    assert loaded[-1].streak == points[-1].streak


def test_times_that_are_all_zero_get_one_line(pan, saved):
    edited(saved, lambda table: table.assign(time_s=0))
    with pytest.raises(InputError, match="t.csv: its time_s is 0 in every row"):
        fmolib.load(saved, pan)
    assert fmolib.load(saved, pan, fps=60).points[0].time_s == 0.5


def test_a_corrected_track_serves_as_labels(part, saved):
    def correct(table):
        table.loc[table.frame == 40, "y"] -= 30
        table.loc[len(table), ["frame", "x", "y"]] = 75, 100, 100
        return table[~table.frame.isin([30, 69])]

    edited(saved, correct)
    assert part.score(saved) == Score(hits=37, false=3, misses=2)
    assert fmolib.load(saved).points[-1].time_s == pytest.approx(2.5, abs=1e-5)


@pytest.mark.parametrize("release", [pd.DataFrame, as_first_release])
@pytest.mark.parametrize("true_frames", [range(10), range(50, 60)])
def test_false_points_count_before_and_after_a_true_track(pan, tmp_path, release, true_frames):
    truth = fmolib.Track([dot(n, 50, 50) for n in true_frames], Video(pan), range(FRAMES), 0)
    found = replace(truth, points=[dot(n, 50, 50) for n in range(60)])
    found.save(tmp_path / "found.csv")
    for name in ("mot", "cvat", "fmo", "csv"):
        truth.save(tmp_path / name, name)
    edited(tmp_path / "csv", release)
    for name, protocol in [("csv", None), ("csv", "centre"), ("mot", None), ("cvat", None), ("fmo", "box")]:
        assert fmolib.evaluate(tmp_path / "found.csv", tmp_path / name, pan, protocol)[1] == Score(10, 50, 0)
    assert found.score(truth.points).f1 == pytest.approx(28.6, abs=0.05)


@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y\n2,160,90\n3,,\n4,80,45\n",
        "Y;X;Frame;note\n45;80,0;4;a\n90;160;2;b\nNaN;NaN;3;\n",
        "Frame,Visibility,X,Y\n2,1,160,90\n3,0,0,0\n4,1,80,45\n",
        "Frame,Ball,x,y\n2,1,0.5,0.5\n3,0,-1,-1\n4,1,0.25,0.25\n",
        "file name,visibility,x-coordinate,y-coordinate,status\n0002.jpg,1,160,90,0\n0004.jpg,2,80,45,0\n",
        "Frame,X,Y,Visibility,L,Theta\n2,160,90,1,5,30\n3,7,7,0,0,0\n4,80,45,1,5,30\n",
    ],
)
def test_any_table_loads_with_or_without_a_video(pan, tmp_path, text):
    (path := tmp_path / "path.csv").write_text(text)
    for track, fps in [(fmolib.load(path, size=SIZE, fps=50), 50), (fmolib.load(path, pan), 30)]:
        expected = np.array([[2, 2 / fps, 160, 90], [4, 4 / fps, 80, 45]])
        assert track.table[["frame", "time_s", "x", "y"]].to_numpy() == pytest.approx(expected, abs=1e-6)
        assert track.size == SIZE and track.score(path) == Score(hits=2)


def test_a_track_with_no_video_does_all_that_needs_no_pictures(part, tmp_path):
    part.table[["frame", "x", "y"]].to_csv(path := tmp_path / "path.csv", index=False)
    track = fmolib.load(path, size=SIZE, fps=30)
    assert track.measure().events.frame.tolist() == pytest.approx([50], abs=0.5)
    assert "<img" in track._repr_html_() and not track.stills
    track.save(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(fmolib.load(tmp_path / "t.csv").table, track.table)
    with pytest.raises(InputError, match="path.csv: has no video"):
        track.render(tmp_path / "t.mp4")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("frame,x,y\n1,5,5\n1,9,9", {"size": SIZE}, "line 3: .*`track` column"),
        ("frame,x,y\n1,5,", {"size": SIZE}, "line 2: y"),
        ("frame,x,y\n1,900,5", {"size": SIZE}, "outside the 320x180"),
        ("frame,x,y\n1,5,5", {}, "--size"),
        ("frame,x,y\n1,5,5", {"size": (0, 9)}, "size must be"),
        ("frame,x,y\n1,5,5", {"size": "320x180"}, "size must be"),
        ("frame,x,y\n1,5,5", {"size": SIZE, "fps": -1}, "fps must be"),
        ("a,b\n1,5", {"size": SIZE}, "frame, x and y"),
    ],
)
def test_unusable_tables_name_their_cause(tmp_path, text, options, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        fmolib.load(tmp_path / "t.csv", **options)


def test_a_track_column_allows_several_balls(tmp_path):
    (tmp_path / "t.csv").write_text("frame,track,x,y\n1,7,5,5\n1,2,9,9")
    assert fmolib.load(tmp_path / "t.csv", size=SIZE).table.track.tolist() == [7, 2]


def test_detections_come_from_a_file_or_a_data_frame(tmp_path):
    table = pd.DataFrame({"frame": [3, 1, 1, 2], "x": [5, 6, 7, None], "y": [1, 2, 3, None], "score": [1, 0.2, 0.9, 0]})
    table.to_csv(tmp_path / "d.csv")
    for source in (table, table.set_index("frame"), tmp_path / "d.csv"):
        found = {n: [(*s.centre, s.score, s.radius) for s in each] for n, each in read_detections(source, 4).items()}
        assert found == {1: [(7, 3, 0.9, 4), (6, 2, 0.2, 4)], 2: [], 3: [(5, 1, 1, 4)]}
    assert read_detections(table.assign(radius=6))[3][0].radius == 6
    with pytest.raises(InputError, match="score is '80.0', but must be from 0 to 1"):
        read_detections(table.assign(score=80.0))
