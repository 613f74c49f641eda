"""A picture as decoders and encoders hold it. Drawing on that spares a round trip through RGB."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fmolib.streaks import Pixels, Size
from fmolib.video.frames import Frame


@dataclass(frozen=True)
class PlanarPicture:
    """YUV 4:2:0 in BT.601. `stacked` is (H * 3 / 2, W): the plane Y, and under it U and V at half of each side."""

    stacked: Pixels

    @staticmethod
    def of_frame(frame: Frame, size: Size) -> "PlanarPicture":
        """A copy, since the decoder still needs its own. `size` must be even."""
        picture = PlanarPicture(np.empty((size[1] * 3 // 2, size[0]), np.uint8))
        for plane, decoded in zip(picture.planes, frame.yuv(size)):
            plane[:] = decoded
        return picture

    @staticmethod
    def of_rgb(rgb: Pixels) -> "PlanarPicture":
        """An odd side gains a pixel."""
        height, width = rgb.shape[:2]
        if width % 2 or height % 2:
            rgb = cv2.copyMakeBorder(rgb, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        return PlanarPicture(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420))

    @property
    def shape(self) -> tuple[int, int]:
        """(H, W), as for an array."""
        return len(self.stacked) * 2 // 3, self.stacked.shape[1]

    @property
    def planes(self) -> list[Pixels]:
        """Views of Y, U and V."""
        height, width = self.shape
        return [self.stacked[:height], *self.stacked[height:].reshape(2, height // 2, width // 2)]

    def rgb(self) -> Pixels:
        return cv2.cvtColor(self.stacked, cv2.COLOR_YUV2RGB_I420)


Canvas = Pixels | PlanarPicture  # an array is (H, W, 3) RGB
SHRINKS = 1, 2, 2  # how many times smaller each plane's sides are than the picture's


@cache
def as_yuv(colour: tuple[int, int, int]) -> list[int]:
    patch = PlanarPicture.of_rgb(np.full((2, 2, 3), colour, np.uint8))
    return [int(plane[0, 0]) for plane in patch.planes]
