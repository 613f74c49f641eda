"""A video file, a folder of images or an array, as a stream of numbered and timed frames."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from numbers import Real
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.streaks import Pixels, Size
from fmolib.video.decoding import Entry, decode, open_video
from fmolib.video.frames import Frame, check_size, is_mirrored, upright_size
from fmolib.video.images import IMAGE_SUFFIXES, files_in, read_image
from fmolib.video.skipping import find_entry, packet_times

Source = PathLike | Pixels | list[Pixels]
DEFAULT_FPS = 30.0
THUMBNAIL = 4, 3
MAX_STRETCH = 0.02  # sides that are rounded to whole blocks change a shape by less
SLOW_MOTION_FPS = 90  # phones film slow motion faster than this
LEAST_JUMP = 60  # frames; decoding fewer is quicker than looking for a keyframe


class Video:
    """A video file, a folder of images or (T, H, W, 3) RGB bytes, as a stream of frames that can be read again.

    Args:
        fps: The rate at which it was filmed, in place of its timestamps or of the rate that it states.
        start, end: The part to read, in seconds as a player shows them. Frames keep the whole file's numbers.

    Attributes:
        name: What messages call it.
        size: (width, height) of the upright picture.
        fps, played_fps: The mean rates at which it was filmed, and at which it plays.
        files: The files that it reads.
        count: About how many frames the part has, if the file says.
        origin_s: The first frame's timestamp, for a video file.
        length: About how many frames the whole file has, if it says.
        thumbnail: A dozen grey levels of the first frame, which tell most videos apart.
    """

    has_pictures = True

    def __init__(self, source: Source, fps: float | None = None, start: float = 0, end: float | None = None) -> None:
        check_fps(fps)
        self.source, self.start, self.end, self._forced_fps = source, start, math.inf if end is None else end, fps
        if not 0 <= self.start < self.end:
            raise InputError(f"start must be at least 0 and before end, got {start} and {end}")
        self.played_fps, self.files, self._path, aspect = fps or DEFAULT_FPS, [], None, 1.0
        if isinstance(source, np.ndarray | list):
            self.name, total = "the frames", len(source)
        elif not isinstance(source, str | os.PathLike):
            raise InputError(f"the source must be a path, or an array or list of frames, got a {type(source).__name__}")
        elif not (path := Path(source)).exists():
            raise InputError(f"{source}: no such file or folder")
        elif path.is_dir():
            self.files = files_in(path, IMAGE_SUFFIXES)
            self.name, total = str(source), len(self.files)
        elif not path.is_file():
            raise InputError(f"{source}: is a pipe or device, and a video is read more than once; save it as a file")
        else:
            self.name, self.files, self._path = str(source), [path], path
            with open_video(path) as (container, stream):
                self.played_fps = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
                total, aspect = stream.frames, float(stream.sample_aspect_ratio or 1)
                self._forced_fps = fps or _stated_fps(container.metadata | stream.metadata, self.played_fps)
        if (first := next(self._stored(), None)) is None:
            raise InputError(f"{self.name}: holds no frames")
        self.fps = self._forced_fps or self.played_fps
        self.size: Size = upright_size(first, aspect)
        self._stored_size = upright_size(first)
        self.origin_s: float | None = (first.time or 0.0) if self._path else None
        self.length, self._interlaced = total or None, first.interlaced_frame
        self.thumbnail = _thumbnail(next(_timed([first], self.played_fps, None)))
        self._entry = None
        if not self._path:
            self._entry = Entry(*[math.floor(min(start * self.played_fps, total))] * 3)
        elif start and not first.interlaced_frame:
            self._entry = find_entry(self._path, first.time or 0.0, self.start)
        self.count = max(round(min(total, self.end * self.played_fps) - start * self.played_fps), 0) or None

    @property
    def stride(self) -> int:
        """Taking one frame in this many gives about 30 fps, the rate that the networks learn from."""
        return max(round(self.fps / 30), 1)

    @cached_property
    def times(self) -> list[float]:
        """When each frame of the whole video was filmed, as far as it can be read."""
        if not self._path:
            return [index / self.fps for index in range(self.length or 0)]
        if not self._interlaced and (played := packet_times(self._path, self.origin_s or 0.0)):
            return [index / self.fps for index in range(len(played))] if self._forced_fps else played
        times = []
        with suppress(InputError):
            for frame in self._frames_from(None):
                times.append(frame.time_s)
        return times

    def frames_at(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """The frames with these rising numbers, whatever the part. None after the last is decoded."""
        frames, following = self._frames_from(None), 0
        for number in numbers:
            if number > following and (entry := self._entry_between(following, number)):
                frames = self._frames_from(entry)
            if (frame := next((frame for frame in frames if frame.index >= number), None)) is None:
                return
            yield frame
            following = number + 1

    def _entry_between(self, first: int, last: int) -> Entry | None:
        if not self._path:
            return Entry(last, last, last)
        if self._interlaced or last - first < LEAST_JUMP:
            return None
        entry = find_entry(self._path, self.origin_s or 0.0, last / self.played_fps)
        return entry if entry and first < entry.frame <= last else None

    def _frames_from(self, entry: Entry | None) -> Iterator[Frame]:
        skipped, origin = (entry.frame, self.origin_s or 0.0) if entry else (0, None)
        return _timed(self._stored(entry), self.played_fps, self._forced_fps, self.size, skipped, origin)

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._frames_from(self._entry):
            if frame.played_s >= self.end - 1e-6:
                break
            if frame.played_s >= self.start - 1e-6:
                self._check_shape(frame)
                yield frame

    def _check_shape(self, frame: Frame) -> None:
        """A stream may change its resolution, and is then scaled as a player scales it. Its shape must stay."""
        (width, height), (first_width, first_height) = upright_size(frame.stored), self._stored_size
        if abs(width * first_height / (height * first_width) - 1) > MAX_STRETCH:
            change = f"from {first_width}x{first_height} to {width}x{height} at frame {frame.index}"
            raise InputError(f"{self.name}: changes {change}; split the video there, at {frame.played_s:.2f} s")

    def _stored(self, entry: Entry | None = None) -> Iterator[av.VideoFrame]:
        if self._path:
            return decode(self._path, entry)
        skipped = entry.frame if entry else 0
        if isinstance(self.source, np.ndarray | list):
            return _from_pictures((self.name, picture) for picture in self.source[skipped:])
        return _from_pictures((file, read_image(file)) for file in self.files[skipped:])


class NoVideo(Video):
    """Stands in for the video of a track that has only a size and a rate. Reading its frames is refused."""

    has_pictures = False

    def __init__(self, size: Size, fps: float | None = None, name: str = "the track") -> None:
        check_fps(fps)
        sides = np.asarray(size)
        if sides.shape != (2,) or sides.dtype.kind not in "iuf" or not all(sides >= 1) or not all(sides < math.inf):
            raise InputError(f"size must be the picture's (width, height) in pixels, got {size}")
        self.name, self.size = name, (round(size[0]), round(size[1]))
        check_size(name, *self.size)
        self.fps = self.played_fps = fps or DEFAULT_FPS
        self.start, self.end, self.files, self.thumbnail = 0, math.inf, [], b""
        self.count = self.length = self.origin_s = self._path = self._entry = None

    def _frames_from(self, entry: Entry | None) -> Iterator[Frame]:
        raise InputError(f"{self.name}: has no video, and this needs its pictures; load it with its video")


def _stated_fps(metadata: dict[str, str], played_fps: float) -> float | None:
    """The filmed rate of an Android phone's slow motion or time lapse.

    Its ordinary videos state a rate too, but in poor light they fall short of it, and their timestamps are right.
    """
    try:
        fps = float(metadata["com.android.capture.fps"])
    except (KeyError, ValueError):
        return None
    slowed = max(SLOW_MOTION_FPS, 1.5 * played_fps) < fps < math.inf
    return fps if slowed or 0 < fps < played_fps / 1.5 else None


def _thumbnail(frame: Frame) -> bytes:
    grey = cv2.cvtColor(frame.rgb((16 * THUMBNAIL[0], 16 * THUMBNAIL[1])), cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_AREA).tobytes()


def frames_of(pictures: Iterable[Pixels], fps: float) -> Iterator[Frame]:
    """(H, W, 3) RGB pictures that arrive one at a time, as frames."""
    return _timed(_from_pictures(("the frames", picture) for picture in pictures), fps, fps)


def check_fps(fps: float | None) -> None:
    if fps is not None and not (isinstance(fps, Real) and 0 < fps < math.inf):
        raise InputError(f"fps must be a number above zero, got {fps!r}")


def _timed(
    frames: Iterable[av.VideoFrame],
    played_fps: float,
    filmed_fps: float | None,
    size: Size | None = None,
    skipped: int = 0,
    origin: float | None = None,
) -> Iterator[Frame]:
    scaler, played_s = VideoReformatter(), -math.inf
    for index, stored in enumerate(frames, skipped):
        if index == skipped:
            mirrored = is_mirrored(stored)
        stamp = index / played_fps if stored.time is None else stored.time
        origin = stamp if origin is None else origin
        if stamp - origin <= played_s:  # joined recordings restart their clock; time must still rise
            origin = stamp - played_s - 1 / played_fps
        played_s = stamp - origin
        time_s = index / filmed_fps if filmed_fps else played_s
        yield Frame(index, time_s, played_s, stored, size or upright_size(stored), scaler, mirrored)


def _from_pictures(pictures: Iterable[tuple[object, Pixels]]) -> Iterator[av.VideoFrame]:
    shape = None
    for name, picture in pictures:
        picture = np.ascontiguousarray(picture)
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise InputError(f"{name}: each must be (H, W, 3) RGB uint8, got {picture.shape} {picture.dtype}")
        shape = shape or picture.shape
        if picture.shape != shape:
            raise InputError(f"{name}: has shape {picture.shape}, but the first frame has {shape}")
        check_size(name, picture.shape[1], picture.shape[0])
        yield av.VideoFrame.from_ndarray(picture, "rgb24")
