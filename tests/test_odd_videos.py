"""Videos whose colours, clock, shape or container could mislead a reader."""

import os
import shutil

import av
import cv2
import numpy as np
import pytest
from forms import FORMS, ffmpeg, save_as

from fmolib import InputError
from fmolib.video import Video
from fmolib.video.colours import yuv_planes

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")
PATCHES = np.array([[(60, 140, 80), (170, 90, 60), (50, 90, 170), (170, 170, 60), (110, 110, 110), (160, 40, 40)]])


def pattern(path, *options, size="128x96", seconds=4):
    ffmpeg("-f", "lavfi", "-i", f"testsrc2=s={size}:d={seconds}:r=30", *options, path)
    return path


@pytest.fixture
def patches(tmp_path):
    cv2.imwrite(str(tmp_path / "p.png"), np.kron(PATCHES[..., ::-1], np.ones((64, 32, 1))).astype(np.uint8))
    return tmp_path / "p.png"


def middles(plane):
    step = plane.shape[1] // 6
    return plane[len(plane) // 2, step // 2 :: step].astype(int)


@pytest.mark.parametrize(
    ("matrix", "tag", "range_"),
    [("bt709", "bt709", "tv"), ("bt709", "bt709", "pc"), ("bt2020", "bt2020nc", "tv"), ("bt601", "smpte170m", "tv")],
)
def test_the_network_gets_bt601_whatever_the_source(patches, tmp_path, matrix, tag, range_):
    coding = f"-vf scale=out_color_matrix={matrix}:out_range={range_} -pix_fmt yuv420p -qp 0"
    ffmpeg("-i", patches, *coding.split(), "-colorspace", tag, "-color_range", range_, tmp_path / "v.mp4")
    frame, true = next(iter(Video(tmp_path / "v.mp4"))), cv2.imread(str(patches))[..., ::-1].copy()
    for size in (frame.size, (96, 32)):
        for ours, theirs in zip(frame.yuv(size), yuv_planes(true)):
            assert middles(ours) == pytest.approx(middles(theirs), abs=2)


@pytest.mark.parametrize("name", ["HDR HEVC (PQ)", "HDR HEVC (HLG)"])
def test_hdr_keeps_its_colours(patches, tmp_path, name):
    ffmpeg("-i", patches, "-vf", "scale=out_color_matrix=bt709", "-pix_fmt", "yuv420p", "-qp", 0, tmp_path / "v.mp4")
    frame = next(iter(Video(save_as(FORMS[name], tmp_path / "v.mp4", tmp_path))))
    assert middles(frame.rgb()) == pytest.approx(PATCHES[0], abs=10)


@pytest.mark.parametrize(("stated", "filmed"), [("240.000000", 240), ("2", 2), ("60", 30), ("30", 30), ("nan", 30)])
def test_android_slow_motion_has_its_filmed_clock(tmp_path, stated, filmed):
    tags = "-movflags", "use_metadata_tags", "-metadata", f"com.android.capture.fps={stated}"
    video = Video(pattern(tmp_path / "v.mp4", *tags, seconds=0.2))
    assert (video.fps, video.played_fps) == (filmed, 30)
    assert [frame.time_s for frame in video] == pytest.approx(np.arange(6) / filmed) == video.times
    assert Video(tmp_path / "v.mp4", fps=100).fps == 100


def test_android_states_its_rate_as_a_binary_float(tmp_path):
    tags = "-movflags", "use_metadata_tags", "-metadata", "com.android.capture.fps=XXXX"
    data = pattern(tmp_path / "v.mp4", *tags, seconds=0.2).read_bytes()
    as_text, as_float = b"data\0\0\0\x01\0\0\0\0XXXX", b"data\0\0\0\x17\0\0\0\0" + np.array(120, ">f4").tobytes()
    (tmp_path / "v.mp4").write_bytes(data.replace(as_text, as_float))
    assert Video(tmp_path / "v.mp4").fps == 120


def test_a_stream_may_change_its_resolution_but_not_its_shape(tmp_path):
    sizes = "128x72", "256x144", "40x72"
    parts = [pattern(tmp_path / f"{size}.ts", "-c:v", "libx264", size=size, seconds=0.2) for size in sizes]
    (tmp_path / "v.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    shapes = []
    with pytest.raises(InputError, match="v.ts: changes from 128x72 to 40x72 at frame 12"):
        for frame in Video(tmp_path / "v.ts"):
            shapes.append(frame.rgb().shape)
    assert shapes == [(72, 128, 3)] * 12


@pytest.mark.parametrize("options", ["-c:v libx264 -g 15", "-c:v libvpx-vp9 -g 15 -deadline realtime", "-c:v mjpeg"])
@pytest.mark.parametrize("packet", [4, 47, 59])
def test_damage_inside_matroska_is_reported(tmp_path, options, packet):
    path = pattern(tmp_path / "v.mkv", *options.split(), "-cluster_time_limit", 500)
    with av.open(str(path)) as container:
        block = list(container.demux())[packet].pos
    data = bytearray(path.read_bytes())
    data[block - 3 : block + 4] = bytes(7)  # only a block's header, so that no decoder sees anything wrong
    path.write_bytes(data)
    with pytest.raises(InputError, match="v.mkv: is damaged at frame"):
        list(Video(path))


@pytest.mark.parametrize(
    "options",
    ["-f lavfi -i sine=d=4 -c:v libx264", "-c:v libvpx-vp9 -deadline realtime -pix_fmt yuva420p -auto-alt-ref 0"],
)
def test_a_pause_inside_matroska_is_no_damage(tmp_path, options):
    pause = "-vf", "select='not(between(n,30,59))'", "-fps_mode", "vfr"
    assert len(list(Video(pattern(tmp_path / "v.mkv", *options.split(), *pause)))) == 90


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_refused_with_the_true_cause(tmp_path):
    os.mkfifo(tmp_path / "stdin")
    with pytest.raises(InputError, match="stdin: is a pipe"):
        Video(tmp_path / "stdin")


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.webm", "v.avi", "v.ts"])
def test_chosen_frames_and_all_times_agree_with_reading_the_whole(tmp_path, name):
    video = Video(pattern(tmp_path / name, "-g", 12, "-bf", 2, "-deadline", "realtime", size="64x48", seconds=7))
    whole = [(frame.index, frame.time_s, frame.rgb().tobytes()) for frame in video]
    assert video.times == pytest.approx([time_s for _, time_s, _ in whole])
    chosen = [(frame.index, frame.time_s, frame.rgb().tobytes()) for frame in video.frames_at([3, 100, 101, 200, 999])]
    assert chosen == [whole[number] for number in (3, 100, 101, 200)]
