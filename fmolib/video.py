"""Frames in, upright and with timestamps; H.264 out."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from fmolib.errors import InputError
from fmolib.files import PathLike, replacing
from fmolib.streaks import Pixels, Size

Source = PathLike | Pixels | list[Pixels]

DEFAULT_FPS = 30.0
MAX_PIXELS = 8192 * 4320
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}


@dataclass(frozen=True)
class Frame:
    """One decoded frame. Scaling and colour conversion happen together, in one pass, when pixels are asked for."""

    index: int
    time_s: float
    stored: av.VideoFrame
    size: Size  # upright, as displayed
    scaler: VideoReformatter

    def rgb(self, size: Size | None = None) -> Pixels:
        """(H, W, 3) upright RGB, at `size` or else the original size."""
        return self._upright(self._scaled(size or self.size, "rgb24").to_ndarray())

    def yuv(self, size: Size) -> list[Pixels]:
        """The upright planes Y (H, W), U and V (H/2, W/2), in video range. Both sides of `size` must be even."""
        planes = self._scaled(size, "yuv420p", "MPEG").planes
        rows = [np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size) for plane in planes]
        return [self._upright(padded[: plane.height, : plane.width]) for padded, plane in zip(rows, planes)]

    def _scaled(self, size: Size, pixel_format: str, colour_range: str | None = None) -> av.VideoFrame:
        width, height = size[::-1] if _quarter_turns(self.stored) % 2 else size
        return self.scaler.reformat(
            self.stored, width, height, pixel_format, dst_color_range=colour_range, interpolation="AREA", threads=1
        )

    def _upright(self, pixels: np.ndarray) -> Pixels:
        turns = _quarter_turns(self.stored)
        return np.ascontiguousarray(np.rot90(pixels, turns)) if turns else pixels


def _quarter_turns(stored: av.VideoFrame) -> int:
    return round(stored.rotation / 90) % 4


class Video:
    """A video file, a folder of images or (T, H, W, 3) RGB bytes, as a stream of frames that can be read again.

    Attributes:
        name: What messages call it.
        size: (width, height) of the upright picture.
        fps: The mean frame rate. Passing `fps` overrides the file's timestamps.
        files: The files that it reads.
        count: The number of frames that the file claims, if it says.
    """

    def __init__(self, source: Source, fps: float | None = None) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise InputError(f"fps must be above zero, got {fps}")
        self.source = source
        self.name = "the frames" if isinstance(source, np.ndarray | list) else str(source)
        self._forced_fps = fps
        self.fps = fps or DEFAULT_FPS
        self.count: int | None = None
        self.files: list[Path] = []
        self._pixel_aspect = 1.0
        first, _ = next(self._stored(), (None, None))
        if first is None:
            raise InputError(f"{self.name}: holds no frames")
        self._check_size(first.width, first.height)
        width, height = round(first.width * self._pixel_aspect), first.height
        self.size: Size = (height, width) if _quarter_turns(first) % 2 else (width, height)

    def __iter__(self) -> Iterator[Frame]:
        scaler = VideoReformatter()
        origin, time_s = None, -math.inf
        for index, (stored, stamp) in enumerate(self._stored()):
            if stamp is None or self._forced_fps:
                stamp = index / self.fps
            origin = stamp if origin is None else origin
            if stamp - origin <= time_s:  # joined recordings restart their clock; time must still rise
                origin = stamp - time_s - 1 / self.fps
            time_s = stamp - origin
            yield Frame(index, time_s, stored, self.size, scaler)

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise InputError(f"{self.name}: {width}x{height} is past the limit of 8K (8192x4320)")

    def _stored(self) -> Iterator[tuple[av.VideoFrame, float | None]]:
        if isinstance(self.source, np.ndarray | list):
            self.count = len(self.source)
            return self._from_pictures((self.name, picture) for picture in self.source)
        path = Path(self.source)
        if path.is_dir():
            self.files = files_in(path, IMAGE_SUFFIXES)
            self.count = len(self.files)
            return self._from_pictures((str(file), read_image(file)) for file in self.files)
        if not path.exists():
            raise InputError(f"{self.name}: no such file or folder")
        self.files = [path]
        return self._from_file(path)

    def _from_pictures(self, pictures: Iterable[tuple[str, Pixels]]) -> Iterator[tuple[av.VideoFrame, None]]:
        shape = None
        for name, picture in pictures:
            picture = np.ascontiguousarray(picture)
            if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
                raise InputError(f"{name}: each must be (H, W, 3) RGB uint8, got {picture.shape} {picture.dtype}")
            shape = shape or picture.shape
            if picture.shape != shape:
                raise InputError(f"{name}: has shape {picture.shape}, but the first frame has {shape}")
            yield av.VideoFrame.from_ndarray(picture, "rgb24"), None

    def _from_file(self, path: Path) -> Iterator[tuple[av.VideoFrame, float | None]]:
        try:
            # An absolute path, or FFmpeg would take a name such as "12:30.mp4" for a protocol.
            with av.open(str(path.absolute()), metadata_errors="ignore") as container:
                stream = container.streams.best("video")
                if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                    raise InputError(f"{self.name}: has no video track")
                self._check_size(stream.width, stream.height)
                stream.thread_type = "AUTO"
                self.fps = self._forced_fps or float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
                self.count = stream.frames or None
                self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
                for stored in container.decode(stream):
                    yield stored, stored.time
        except av.FFmpegError as error:
            raise InputError(f"{self.name}: cannot be read as video ({error.strerror})") from None


def files_in(folder: PathLike, suffixes: set[str]) -> list[Path]:
    """The visible files with one of `suffixes`, in any letter case, ordered so that f2 comes before f10."""

    def natural(path: Path) -> list[int | str]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name.lower())]

    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder")
    files = [path for path in Path(folder).iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    if not files:
        raise InputError(f"{folder}: holds no {', '.join(sorted(suffixes))} files")
    return sorted(files, key=natural)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> Pixels:
    """An image file as upright RGB, unless OpenCV `flags` ask for something else."""
    picture = cv2.imdecode(np.fromfile(path, np.uint8), flags) if path.stat().st_size else None
    if picture is None:
        raise InputError(f"{path}: cannot be read as an image")
    return picture


def fit_size(size: Size, pixels: int, multiple: int = 8) -> Size:
    """The size with about `pixels` pixels and the shape of `size`, each side a multiple of `multiple`."""
    scale = math.sqrt(pixels / (size[0] * size[1])) / multiple
    return max(round(size[0] * scale), 1) * multiple, max(round(size[1] * scale), 1) * multiple


def write_video(path: PathLike, frames: Iterable[tuple[float, Pixels]], fps: float, crf: int = 20) -> None:
    """Write (time in seconds, RGB picture) pairs as an H.264 MP4 that browsers play. A lower `crf` loses less."""
    frames = iter(frames)
    first = next(frames)
    height, width = first[1].shape[:2]
    tick = Fraction(1, 90000)
    with replacing(path) as scratch, av.open(str(scratch), "w", "mp4", {"movflags": "+faststart"}) as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": "superfast"})
        stream.width, stream.height, stream.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.codec_context.time_base = tick
        stream.codec_context.colorspace = 6  # BT.601, as converted below; untagged HD would be shown as BT.709
        stream.thread_type = "AUTO"
        for time_s, picture in chain([first], frames):
            even = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # 4:2:0 needs it
            frame = av.VideoFrame.from_ndarray(cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420), "yuv420p")
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
