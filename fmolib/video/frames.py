"""One decoded frame, and its pixels at any size."""

import math
from dataclasses import dataclass, field

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from fmolib.errors import InputError
from fmolib.streaks import CameraPose, Pixels, Size
from fmolib.video.colours import as_bt601, as_ordinary_rgb, needs_mapping, yuv_planes
from fmolib.video.motion import halved

MAX_PIXELS = 8192 * 4320


@dataclass(frozen=True)
class Frame:
    """Scaling and colour conversion happen together, in one pass, when pixels are asked for.

    Attributes:
        time_s: When it was filmed, from the first frame of the file.
        played_s: When a player shows it. The two differ in slow motion.
        size: Of the upright picture, with square pixels.
        mirrored: Whether the file asks for the picture to be mirrored as well as turned.
        camera, cut: The camera's pose, and whether an edit leads to this frame, once `with_camera` has set them.
    """

    index: int
    time_s: float
    played_s: float
    stored: av.VideoFrame
    size: Size
    scaler: VideoReformatter
    mirrored: bool
    camera: CameraPose = CameraPose()
    cut: bool = False
    _planes: dict[Size, list[Pixels]] = field(default_factory=dict, repr=False)
    _halves: dict[Size, Pixels] = field(default_factory=dict, repr=False)

    def rgb(self, size: Size | None = None) -> Pixels:
        """(H, W, 3) upright RGB, at `size` or else the original size."""
        pixels = self._upright(self._scaled(size or self.size, "rgb24").to_ndarray())
        return as_ordinary_rgb(pixels, *self._colours) if needs_mapping(*self._colours) else pixels

    def yuv(self, size: Size) -> list[Pixels]:
        """The upright planes Y (H, W), U and V (H/2, W/2), in BT.601 and video range. `size` must be even."""
        if size not in self._planes:  # the camera's estimate and the network ask for the same ones
            self._planes[size] = self._yuv(size)
        return self._planes[size]

    def half_luma(self, size: Size) -> Pixels:
        """Y of `yuv`, at half of each side."""
        if size not in self._halves:
            self._halves[size] = halved(self.yuv(size)[0])
        return self._halves[size]

    def _yuv(self, size: Size) -> list[Pixels]:
        if needs_mapping(*self._colours):
            return yuv_planes(self.rgb(size))
        planes = self._scaled(size, "yuv420p", "MPEG").planes
        rows = [np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size) for plane in planes]
        upright = [self._upright(padded[: plane.height, : plane.width]) for padded, plane in zip(rows, planes)]
        return as_bt601(upright, self.stored.colorspace)

    @property
    def _colours(self) -> tuple[int, int]:
        return self.stored.color_trc, self.stored.color_primaries

    def _scaled(self, size: Size, pixel_format: str, colour_range: str | None = None) -> av.VideoFrame:
        width, height = size[::-1] if _quarter_turns(self.stored) % 2 else size
        source = self.stored
        if pixel_format == "yuv420p" and source.format.name == "rgb24" and source.width > width:
            source = _as_yuv(source)
        return self.scaler.reformat(
            source, width, height, pixel_format, dst_color_range=colour_range, interpolation="AREA", threads=1
        )

    def _upright(self, pixels: np.ndarray) -> Pixels:
        if (turns := _quarter_turns(self.stored)) or self.mirrored:
            # The rotation says where the x axis goes, so any mirroring is of the y axis.
            return np.ascontiguousarray(np.rot90(pixels[::-1] if self.mirrored else pixels, turns))
        return pixels


def _as_yuv(rgb: av.VideoFrame) -> av.VideoFrame:
    """Before scaling, since FFmpeg scales RGB three times as slowly. 4:2:0 needs even sides."""
    if rgb.width % 2 or rgb.height % 2:
        return rgb
    return av.VideoFrame.from_numpy_buffer(cv2.cvtColor(rgb.to_ndarray(), cv2.COLOR_RGB2YUV_I420), "yuv420p")


def is_mirrored(stored: av.VideoFrame) -> bool:
    """Ask this of one frame only: its side data refers back to it, which keeps its pixels from being freed."""
    matrix = stored.side_data.get("DISPLAYMATRIX")
    return matrix is not None and np.linalg.det(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]) < 0


def _quarter_turns(stored: av.VideoFrame) -> int:
    return round(stored.rotation / 90) % 4


def upright_size(stored: av.VideoFrame, pixel_aspect: float = 1.0) -> Size:
    width, height = round(stored.width * pixel_aspect), stored.height
    return (height, width) if _quarter_turns(stored) % 2 else (width, height)


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width}x{height} is past the limit of 8K (8192x4320)")


def fit_size(size: Size, pixels: int, multiple: int = 8) -> Size:
    """The size with about `pixels` pixels and the shape of `size`, each side a multiple of `multiple`."""
    scale = math.sqrt(pixels / (size[0] * size[1])) / multiple
    return max(round(size[0] * scale), 1) * multiple, max(round(size[1] * scale), 1) * multiple
