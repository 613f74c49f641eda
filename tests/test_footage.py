"""Videos as they really arrive: in odd forms, in part, damaged, or live."""

import os
import shutil
import signal
from dataclasses import replace

import av
import numpy as np
import pytest
from forms import FORMS, ffmpeg, save_as, strict_f1

import fmolib
from fmolib.display.overlay import with_trails
from fmolib.formats import read_labels
from fmolib.video import Video

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")


@needs_ffmpeg
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_track(clip, tmp_path, name):
    form = FORMS[name]
    track = fmolib.track(save_as(form, clip[0], tmp_path))
    assert track.frames == range((24 - form.first) * form.copies)
    assert track.video.size[0] / track.video.size[1] == pytest.approx(16 / 9, abs=0.01)
    assert strict_f1(form, track, read_labels(clip[1]), (768, 432)) > 90


@needs_ffmpeg
@pytest.mark.parametrize("name", ["HDR HEVC (PQ)", "HDR HEVC (HLG)", "interlaced"])
def test_hdr_and_interlaced_pictures_look_like_the_original(clip, tmp_path, name):
    original, copy = (
        list(Video(path))[5].rgb().astype(int) for path in (clip[0], save_as(FORMS[name], clip[0], tmp_path))
    )
    x, y = np.round(fmolib.load(clip[1], clip[0]).points[6].streak.centre).astype(int)
    assert np.abs(original.mean(axis=2) - copy.mean(axis=2)).mean() < 12
    assert np.abs(original - copy)[y - 1 : y + 2, x - 1 : x + 2].mean() < 20  # no ghost of the next frame's ball


def test_a_part_keeps_the_whole_files_numbers(clip, tmp_path):
    track = fmolib.track(clip[0], start=0.2, end=0.7)
    assert track.frames == range(6, 21) and track.table.frame.tolist() == list(track.frames)
    assert track.table.time_s.to_numpy() == pytest.approx(np.arange(6, 21) / 30, abs=1e-4)
    track.save(tmp_path / "t.csv", "tracknet")
    assert list(read_labels(tmp_path / "t.csv").points) == list(track.frames)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("options", "suffix", "cut_s"),
    [
        ("-c:v libx264 -g 12 -bf 3", ".mp4", 0),
        ("-c:v libx264 -g 12 -bf 3", ".mp4", 0.7),
        ("-c:v libx264 -g 12 -bf 3 -x264-params open-gop=1:b-adapt=0", ".mkv", 0),
        ("-c:v libx264 -g 12 -x264-params intra-refresh=1", ".mp4", 0),
        ("-c:v libx264 -g 12 -vf select='mod(n,7)' -fps_mode vfr", ".mov", 0),
        ("-c:v libx265 -g 12 -x265-params log-level=none:b-adapt=0", ".mp4", 0),
        ("-c:v libx265 -g 12 -x265-params log-level=none:b-adapt=0", ".mkv", 0.7),
    ],
)
def test_a_late_start_skips_decoding_and_gives_the_same_frames(tmp_path, options, suffix, cut_s):
    source = tmp_path / f"whole{suffix}"
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=128x96:d=5:r=30", "-f", "lavfi", "-i", "sine=d=5", *options.split(), source)
    if cut_s:
        ffmpeg("-ss", cut_s, "-i", source, "-c", "copy", source := tmp_path / f"cut{suffix}")

    def seen(video):
        return [(frame.index, frame.time_s, hash(frame.rgb().tobytes())) for frame in video]

    whole = seen(Video(source))
    for start in (2.5, 3.31, 4):
        part = Video(source, start=start)
        assert seen(part) == [frame for frame in whole if frame[1] >= start - 1e-6]
        assert "refresh" in options or part._entry.frame > 15


def test_a_loaded_slow_motion_track_is_drawn(clip, tmp_path):
    track = fmolib.load(clip[1], clip[0])
    *_, (_, usual) = with_trails(track.video, track.points)
    *_, (_, slow) = with_trails(track.video, [replace(point, time_s=point.time_s / 8) for point in track.points])
    *_, (_, bare) = with_trails(track.video, [])
    assert np.array_equal(slow.rgb(), usual.rgb()) and not np.array_equal(slow.rgb(), bare.rgb())


@needs_ffmpeg
def test_the_overlay_of_a_slow_motion_part_keeps_timing_and_sound(clip, tmp_path):
    beep = "aevalsrc='sin(3000*t)*between(t,0.5,0.6)':d=0.8:s=22050"
    ffmpeg("-i", clip[0], "-f", "lavfi", "-i", beep, "-c:v", "copy", "-c:a", "pcm_s16le", tmp_path / "in.mov")
    fmolib.track(tmp_path / "in.mov", fps=240, start=0.2).render(tmp_path / "out.mp4")
    assert [frame.time_s for frame in Video(tmp_path / "out.mp4")] == pytest.approx(np.arange(18) / 30, abs=1e-3)
    with av.open(str(tmp_path / "out.mp4")) as container:
        loud = [
            piece.time + np.flatnonzero(np.abs(piece.to_ndarray()[0]) > 0.3) / piece.sample_rate
            for piece in container.decode(audio=0)
        ]
    assert np.concatenate(loud)[[0, -1]] == pytest.approx([0.3, 0.4], abs=0.01)


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    return fmolib.synthesize(tmp_path_factory.mktemp("long") / "long.mp4", fmolib.Rally(seed=4, frames=70))[0]


@pytest.mark.parametrize("suffix", [".mp4", pytest.param(".mkv", marks=needs_ffmpeg)])
def test_a_truncated_file_keeps_what_was_tracked(fmo, long_clip, tmp_path, suffix):
    source = tmp_path / f"cut{suffix}"
    shutil.copy(long_clip, source) if suffix == ".mp4" else ffmpeg("-i", long_clip, "-c", "copy", source)
    os.truncate(source, source.stat().st_size * 6 // 10)
    (tmp_path / "t.csv").write_text("an earlier result")
    _, error = fmo(f"track {source.name} --out t.csv")
    assert source.name in error and "t.partial.csv" in error and "\n" not in error
    assert 25 < len(fmolib.load("t.partial.csv", source).points) < 50
    assert (tmp_path / "t.csv").read_text() == "an earlier result"


def test_damage_in_the_middle_is_never_passed_off_as_a_whole_track(long_clip, tmp_path):
    data = bytearray(long_clip.read_bytes())
    data[len(data) // 2 : len(data) * 6 // 10] = bytes(len(data) * 6 // 10 - len(data) // 2)
    (tmp_path / "holed.mp4").write_bytes(data)
    with pytest.raises(fmolib.Damaged, match="damaged at frame") as caught:
        fmolib.track(tmp_path / "holed.mp4")
    assert len(caught.value.track.points) > 20
    caught.value.track.render(tmp_path / "overlay.mp4")
    assert Video(tmp_path / "overlay.mp4").count == len(caught.value.track.frames)


def test_ctrl_c_keeps_every_frame_that_was_read(fmo, monkeypatch, tmp_path, capsys):
    frames = Video.__iter__

    def interrupted(video):
        for frame in frames(video):
            if frame.index == 17:
                signal.raise_signal(signal.SIGINT)
            yield frame

    monkeypatch.setattr(Video, "__iter__", interrupted)
    assert fmo("track rally.mp4 --out t.csv")[1] == 130
    assert len(fmolib.load("t.partial.csv", "rally.mp4").points) == 18 and not (tmp_path / "t.csv").exists()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@needs_ffmpeg
@pytest.mark.parametrize(
    ("options", "cause"),
    [("sine=d=0.2", "no video track"), ("color=s=8400x4400:d=0.04 -preset ultrafast", "past the limit")],
)
def test_sound_alone_and_huge_pictures_are_refused(tmp_path, options, cause):
    ffmpeg("-f", "lavfi", "-i", *options.split(), tmp_path / "odd.mp4")
    with pytest.raises(fmolib.InputError, match=f"odd.mp4: .*{cause}"):
        fmolib.track(tmp_path / "odd.mp4")


def test_live_points_come_within_the_stated_lag():
    frames, truth = fmolib.Rally(seed=6, frames=80).clip()
    taken = []
    camera = (taken.append(number) or frame for number, frame in enumerate(frames))
    results = [(taken[-1] - point.frame, point) for point in fmolib.live(camera, fps=30, lag_s=0.5)]
    assert max(lag for lag, _ in results) <= 0.5 * 30 + 9
    errors = [np.hypot(*np.subtract(point.streak.end, truth[point.frame].streak.end)) for _, point in results]
    assert len(errors) > 76 and np.median(errors) < 2
    assert list(fmolib.live([])) == []
