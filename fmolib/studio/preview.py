"""Any frame of a video at once, whatever its codec, rotation or length.

A browser may not play the file, and a frame may lie seconds after a keyframe. So as the frames go by, they are coded
again, small and with many keyframes, into a temporary file. Editors call that a proxy.
"""

import io
import math
import tempfile
import threading
import weakref
from array import array
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from fmolib.streaks import Pixels
from fmolib.video import Frame, Video, fit_size
from fmolib.video.decoding import open_video

SMALL_PIXELS = 768 * 432  # what the tracker scales each frame to anyway
SHARP_PIXELS = 1920 * 1080
KEYFRAME_EVERY = 12
ENCODER = {
    "preset": "ultrafast",
    "tune": "zerolatency",  # one packet comes out for each frame that goes in
    "crf": "24",
    "x264-params": f"keyint={KEYFRAME_EVERY}:scenecut=0:deblock=0,0:threads=1",
}


class Preview:
    """The frames of a video that have been added so far. One thread may add while others read."""

    def __init__(self, video: Video) -> None:
        self.video = video
        self._size = fit_size(video.size, min(SMALL_PIXELS, math.prod(video.size)))
        self._encoder = av.CodecContext.create("libx264", "w")
        self._encoder.width, self._encoder.height = self._size
        self._encoder.pix_fmt, self._encoder.options = "yuv420p", dict(ENCODER)
        self._encoder.time_base, self._encoder.framerate = Fraction(1, 30), Fraction(30)
        self._decoder, self._decoded = av.CodecContext.create("h264", "r"), -1
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets, self._played_s, self._stamps = array("q", [0]), array("d"), array("q")
        self._can_seek = video.origin_s is not None
        self._first = next(video.frames_at([0]))
        self.add(self._first)

    def __len__(self) -> int:
        return len(self._played_s)

    def add(self, frame: Frame) -> None:
        """Keep the frame if it is the next one."""
        if frame.index != len(self):
            return
        planes = np.concatenate([plane.ravel() for plane in frame.yuv(self._size)])
        small = av.VideoFrame.from_numpy_buffer(planes.reshape(-1, self._size[0]), "yuv420p")
        small.pts = frame.index
        (packet,) = self._encoder.encode(small)
        stamp = frame.stored.pts
        if stamp is None or frame.stored.interlaced_frame or (self._stamps and stamp <= self._stamps[-1]):
            self._can_seek = False  # its timestamps do not tell its frames apart
        with self._lock:
            self._file.seek(self._offsets[-1])
            self._file.write(bytes(packet))
            self._offsets.append(self._file.tell())
            self._stamps.append(stamp or 0)
            self._played_s.append(frame.played_s)

    def played_s(self, frame: int) -> float:
        return self._played_s[frame]

    def frame_at(self, played_s: float) -> int:
        return max(bisect(self._played_s, played_s) - 1, 0)

    def small(self, frame: int) -> Pixels:
        """(H, W, 3) RGB. It takes at most KEYFRAME_EVERY small frames' decoding."""
        keyframe = frame - frame % KEYFRAME_EVERY
        with self._lock:
            first = self._decoded + 1 if keyframe <= self._decoded < frame else keyframe
            self._file.seek(self._offsets[first])
            # In one read, because after each this thread may have to wait for a busy one to let Python go.
            coded = io.BytesIO(self._file.read(self._offsets[frame + 1] - self._offsets[first]))
            for start, stop in pairwise(self._offsets[first : frame + 2]):
                (picture,) = self._decoder.decode(av.Packet(coded.read(stop - start)))
            self._decoded = frame
            return np.asarray(picture.to_ndarray(format="rgb24"), np.uint8)

    def sharp(self, frame: int, on_decoded: Callable[[], None] = lambda: None) -> Pixels | None:
        """The same picture from the video itself, which takes longer. None if the video cannot be sought in."""
        if not self._can_seek:
            return None
        size = fit_size(self.video.size, min(SHARP_PIXELS, math.prod(self.video.size)), 1)
        with open_video(self.video.files[0]) as (container, stream):
            container.seek(self._stamps[frame], stream=stream)
            for stored in container.decode(stream):
                on_decoded()
                if stored.pts == self._stamps[frame]:
                    return replace(self._first, stored=stored, scaler=VideoReformatter()).rgb(size)
                if stored.pts is None or stored.pts > self._stamps[frame]:
                    break
        return None
