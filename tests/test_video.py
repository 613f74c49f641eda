import av
import cv2
import numpy as np
import pytest

from fmolib import InputError
from fmolib.ball.streaknet import pack, pack_rgb
from fmolib.video import Video, write_video


def marked(height=48, width=64):
    picture = np.full((height, width, 3), 60, np.uint8)
    picture[:16, :32] = (220, 40, 40)
    return picture


def test_written_video_is_browser_h264_and_keeps_uneven_times(tmp_path):
    path, times = tmp_path / "12:30 Tréning [1] 100%.mp4", [0, 0.03, 0.1, 0.11]
    write_video(path, [(time, marked(47, 63)) for time in times], 30)
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    frames = list(Video(path))
    assert [frame.time_s for frame in frames] == pytest.approx(times, abs=1e-4)
    assert frames[0].rgb()[8, 8] == pytest.approx((220, 40, 40), abs=6)
    assert [frame.time_s for frame in Video(path, fps=240)] == pytest.approx(np.arange(4) / 240)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_tags_are_applied_as_opencv_applies_them(tmp_path, degrees):
    path = str(tmp_path / "phone.mp4")
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=48)
        stream.set_display_rotation(degrees)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(marked())) + stream.encode())
    expected, frame = cv2.VideoCapture(path).read()[1][..., ::-1], next(iter(Video(path)))
    assert frame.size == expected.shape[1::-1] == ((64, 48) if degrees == 180 else (48, 64))
    assert np.abs(frame.rgb().astype(int) - expected).mean() < 3
    assert np.abs(pack(*frame.yuv(frame.size)).astype(int) - pack_rgb(expected[None].copy())[0]).mean() < 3


@pytest.mark.parametrize("turns", range(4))
def test_mirror_tags_are_applied(tmp_path, turns):
    with av.open(str(tmp_path / "selfie.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=48)
        stream.set_display_rotation(90 * turns, hflip=True)  # anticlockwise, and then mirrored
        container.mux(stream.encode(av.VideoFrame.from_ndarray(marked())) + stream.encode())
    frame = next(iter(Video(tmp_path / "selfie.mp4")))
    assert np.abs(frame.rgb().astype(int) - np.fliplr(np.rot90(marked(), turns))).mean() < 3


def test_a_late_start_opens_no_earlier_image_but_the_first(tmp_path):
    for number in range(9):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((8, 8, 3), number, np.uint8))
    (tmp_path / "3.png").write_text("unreadable")
    frames = [(f.index, f.time_s, f.rgb()[0, 0, 0]) for f in Video(tmp_path, fps=10, start=0.55, end=0.8)]
    assert frames == [(6, 0.6, 6), (7, 0.7, 7)]


def test_a_folder_is_read_in_numeric_order(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"f{number}.PNG"), np.full((8, 8, 3), (0, 0, number), np.uint8))
    (tmp_path / "._f1.PNG").write_text("a Mac's side file")
    assert [(f.rgb()[0, 0, 0], f.time_s) for f in Video(tmp_path)] == [(1, 0), (2, 1 / 30), (10, 2 / 30)]


@pytest.mark.parametrize("frames", [[], np.zeros((3, 8, 8), np.uint8), np.zeros((3, 8, 8, 3)), [marked(), marked(20)]])
def test_unusable_arrays_are_refused(frames):
    with pytest.raises(InputError, match="the frames"):
        list(Video(frames))


def test_a_stream_is_not_taken_for_a_path():
    with pytest.raises(InputError, match="got a generator"):
        Video(picture for picture in [marked()])


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def failing():
        yield 0, marked()
        raise KeyboardInterrupt

    (tmp_path / "out.mp4").write_text("precious")
    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / "out.mp4", failing(), 30)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
