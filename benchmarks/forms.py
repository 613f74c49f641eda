"""One clip in the forms in which videos really arrive, written by the `ffmpeg` program."""

import subprocess
from dataclasses import dataclass

import numpy as np

from fmolib import metrics
from fmolib.formats import Labels, labels_of
from fmolib.streaks import rescale

H264 = "-c:v libx264 -preset veryfast -crf 17"
HEVC = "-c:v libx265 -preset ultrafast -crf 17 -pix_fmt yuv420p10le -x265-params log-level=none"
TO_HDR = "zscale=tin=bt709:pin=bt709:min=bt709:p=bt2020:m=bt2020nc:npl=203:t={0},format=yuv420p10le"
HDR_TAGS = "-color_primaries bt2020 -colorspace bt2020nc -color_trc {0}"


@dataclass(frozen=True)
class Form:
    """`then` is a second pass that copies the stream. Stored frame n shows original frame `first` + n // `copies`."""

    options: str = H264
    name: str = "clip.mp4"
    then: tuple[str, str] | None = None  # options before and after the input
    copies: int = 1
    first: int = 0


def _rotated(degrees, turn):
    return Form(f"-vf {turn} {H264}", then=("", f"-metadata:s:v rotate={degrees}"))


FORMS = {
    "clean": Form(),
    "rotation tag 90": _rotated(90, "transpose=clock"),
    "rotation tag 180": _rotated(180, "hflip,vflip"),
    "rotation tag 270": _rotated(270, "transpose=cclock"),
    "10-bit HEVC": Form(HEVC),
    "HDR HEVC (PQ)": Form(f"-vf {TO_HDR} {HEVC} {HDR_TAGS}".format("smpte2084")),
    "HDR HEVC (HLG)": Form(f"-vf {TO_HDR} {HEVC} {HDR_TAGS}".format("arib-std-b67"), "clip.mov"),
    "odd size": Form(f"-vf scale=1001:563,setsar=1 -pix_fmt yuv444p {H264}"),
    "4K": Form("-vf scale=3840:2160 -c:v libx264 -preset ultrafast -crf 20"),
    "grey": Form(f"-pix_fmt gray {H264}"),
    # Each frame's second field shows the next frame, so that moving things really are combed.
    "interlaced": Form(
        f"-vf tpad=stop_mode=clone:stop=1,tblend=all_expr='if(mod(Y\\,2)\\,A\\,B)',setpts=PTS-STARTPTS,setfield=tff"
        f" -flags +ilme+ildct {H264}"
    ),
    "non-square pixels": Form(f"-vf scale=iw*3/4:ih,setsar=4/3 {H264}"),
    "variable frame rate": Form(
        f"-vf settb=1/9000,setpts=PTS+0.004*sin(N)/TB -fps_mode passthrough -enc_time_base 1/9000 {H264}"
    ),
    "every frame doubled": Form(f"-vf setpts=N/30/TB,fps=60 {H264}", copies=2),
    "awkward name": Form(name="Tréning [1] 100%.mp4"),
    "folder of JPEGs": Form("-q:v 2", "frames/f%d.JPG"),
    "WebM with no frame count": Form(
        "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 20 -b:v 0 -live 1", "clip.webm"
    ),
    "extra tracks": Form(
        f"-f lavfi -i sine=d=1 -filter_complex [0:v]scale=64:36,trim=end_frame=2[small] -map 1:a -map [small] -map 0:v"
        f" -disposition:v:0 0 -disposition:v:1 default -timecode 01:00:00:00 {H264}"
    ),
    "cut between keyframes": Form(f"-vf setpts=N/30/TB -r 30 {H264}", then=("-ss 0.2", ""), first=6),
}


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def save_as(form, source, folder):
    """Write `source` into `folder`, and return what to track."""
    target = folder / form.name
    target.parent.mkdir(parents=True, exist_ok=True)
    encoded = target.with_stem("encoded") if form.then else target
    ffmpeg("-i", source, *form.options.split(), encoded)
    if form.then:
        ffmpeg(*form.then[0].split(), "-i", encoded, "-c", "copy", *form.then[1].split(), target)
    return target if target.exists() else target.parent


def strict_f1(form, track, truth, size):
    """Score a form's track against the labels of the original, whose picture has `size`."""
    labels = {
        (frame - form.first) * form.copies + copy: point and tuple(rescale(np.array(point), size, track.video.size))
        for frame, point in truth.points.items()
        for copy in range(form.copies * (frame >= form.first))
    }
    return metrics.score(labels_of(track.points, None), Labels(labels), "strict", track.video.size).f1
