"""Small square pictures, cut from a frame's planes at any place and scale."""

from collections.abc import Sequence

import cv2
import numpy as np

from fmolib.streaks import Pixels, Point, Size, rescale


def cut_patch(planes: Sequence[Pixels], size: Size, centre: Point, width_px: float, side: int) -> Pixels:
    """(side, side, planes): the square of `width_px` around `centre`, both in pixels of a picture of `size`."""
    patches = []
    for plane in planes:
        plane_size = plane.shape[1], plane.shape[0]
        across = max(round(width_px * plane_size[0] / size[0]), 2)
        square = cv2.getRectSubPix(plane, (across, across), rescale(np.array(centre), size, plane_size).tolist())
        patches.append(
            cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA if across > side else cv2.INTER_LINEAR)
        )
    return np.dstack(patches)
