"""Write an H.264 MP4 that browsers play."""

import math
from collections.abc import Container, Iterable, Iterator
from fractions import Fraction
from itertools import chain

import av
from av.video.frame import PictureType

from fmolib.files import PathLike, replacing
from fmolib.video.decoding import open_video
from fmolib.video.planar import Canvas, PlanarPicture
from fmolib.video.reading import Video

TICK = Fraction(1, 90000)
SOUND_HZ = 48000
MP4_OPTIONS = {"movflags": "+faststart"}  # the index comes first, so a player can start before it has the whole file
# Settings of x264. None uses B-frames, so packets are stored in the order in which they are shown.
USUAL = {"preset": "ultrafast", "x264-params": "cabac=1:deblock=0,0"}  # those two cost little, and shrink the file
QUICKEST = {"preset": "ultrafast"}
# Looking ahead lets mbtree spend bits only on what later frames reuse, which more than halves the file.
COMPACT = {"preset": "superfast", "x264-params": "bframes=0:keyint=120:mbtree=1:rc-lookahead=10"}


def write_video(
    path: PathLike,
    frames: Iterable[tuple[float, Canvas]],
    fps: float,
    crf: int = 22,
    sound: Video | None = None,
    encoder: dict[str, str] = USUAL,
    keyframes: Container[int] = (),
) -> None:
    """Write (time in seconds, RGB or planar picture) pairs, with the sound that `sound` has at those times.

    The file starts at the first frame's time. A lower `crf` loses less. The pictures that are numbered in `keyframes`,
    from 0, depend on no earlier one, so the file can be cut there.
    """
    frames = iter(frames)
    first = next(frames)
    height, width = first[1].shape[:2]
    with replacing(path) as scratch, av.open(str(scratch), "w", "mp4", MP4_OPTIONS) as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": str(crf)} | encoder)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        codec.time_base, codec.thread_type = TICK, "AUTO"
        codec.colorspace = 6  # BT.601, as planar pictures are; untagged HD would be shown as BT.709
        pieces = _sound(sound, first[0]) if sound else iter(())
        piece = next(pieces, None)
        audio = container.add_stream("aac", SOUND_HZ, layout="stereo") if piece else None
        for number, (time_s, picture) in enumerate(chain([first], frames)):
            planar = picture if isinstance(picture, PlanarPicture) else PlanarPicture.of_rgb(picture)
            frame = av.VideoFrame.from_numpy_buffer(planar.stacked, "yuv420p")
            frame.pts, frame.time_base = round((time_s - first[0]) / TICK), TICK
            if number in keyframes:
                frame.pict_type = PictureType.I
            container.mux(stream.encode(frame))
            while audio and piece and (piece.time or 0) < time_s - first[0] + 1 / fps:
                container.mux(audio.encode(piece))
                piece = next(pieces, None)
        container.mux(stream.encode() + (audio.encode() if audio else []))


def _sound(video: Video, from_s: float) -> Iterator[av.AudioFrame]:
    """The main sound track of a video file, if it has one, timed from `from_s` after its first frame."""
    if video.origin_s is None:
        return
    with open_video(video.files[0]) as (container, _):
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
            return
        resampler, free = av.AudioResampler("fltp", "stereo", SOUND_HZ), -math.inf
        for packet in container.demux(stream):
            try:
                pieces = [piece for frame in stream.decode(packet) for piece in resampler.resample(frame)]
            except av.InvalidDataError:
                continue  # a click in the sound is no reason to lose the picture
            for piece in pieces:
                sample = round(((piece.time or 0) - video.origin_s - from_s) * SOUND_HZ)
                if sample >= 0:
                    piece.pts, piece.time_base = int(max(sample, free)), Fraction(1, SOUND_HZ)
                    free = piece.pts + piece.samples
                    yield piece
