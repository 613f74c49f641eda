"""Leave out black bars, as around a screen recording or a portrait clip, so that the picture gets all the pixels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import cv2
import numpy as np

from fmolib.streaks import Box, Pixels, Size
from fmolib.video.frames import Frame

CHECK_EVERY = 30  # frames
BLACK = 22  # luma; video black is 16
BAR_SHARE, PICTURE_SHARE = 0.9, 0.5  # a bar's lines are this black, in spite of icons; the picture's edge is this lit
LEAST_BAR, LEAST_PICTURE = 0.02, 0.2  # of the frame's side
SAMPLES = 64  # along each line


@dataclass(frozen=True)
class CroppedFrame(Frame):
    """The part of a `whole` frame inside a `box` with even edges."""

    whole: Frame = field(kw_only=True)
    box: Box = field(kw_only=True)

    def rgb(self, size: Size | None = None) -> Pixels:
        return self._cut(self.whole.rgb(), 1, size or self.size)

    def _yuv(self, size: Size) -> list[Pixels]:
        luma, *chromas = _full_planes(self.whole)
        return [self._cut(luma, 1, size), *(self._cut(each, 2, (size[0] // 2, size[1] // 2)) for each in chromas)]

    def _cut(self, pixels: Pixels, shrink: int, size: Size) -> Pixels:
        left, top, width, height = (value // shrink for value in self.box)
        return cv2.resize(pixels[top : top + height, left : left + width], size, interpolation=cv2.INTER_AREA)


def without_bars(frames: Iterable[Frame]) -> Iterator[tuple[Box, Iterator[Frame]]]:
    """Each stretch of frames that has the same bars: the box between them, and its frames cut to that box."""

    def boxed() -> Iterator[tuple[Box, Frame]]:
        box = None
        for number, frame in enumerate(frames):
            if number % CHECK_EVERY == 0 or box is None:
                box = _picture_box(frame, box)
            if box == (0, 0, *frame.size):
                yield box, frame
            else:
                yield (
                    box,
                    CroppedFrame(**vars(replace(frame, size=box[2:], _planes={}, _halves={})), whole=frame, box=box),
                )

    for box, stretch in groupby(boxed(), key=lambda pair: pair[0]):
        yield box, (frame for _, frame in stretch)


def _full_planes(frame: Frame) -> list[Pixels]:
    return frame._yuv((max(frame.size[0] // 2, 1) * 2, max(frame.size[1] // 2, 1) * 2))


def _picture_box(frame: Frame, before: Box | None) -> Box:
    """Bars that were found stay until they light up, so that a fade to black changes nothing."""
    lit, whole = _full_planes(frame)[0] > BLACK, (0, 0, *frame.size)
    if before and before != whole:
        left, top, width, height = before
        outside = np.count_nonzero(lit) - np.count_nonzero(lit[top : top + height, left : left + width])
        if outside < (1 - BAR_SHARE) * (lit.size - width * height):
            return before
    top, height = _between_bars(lit, frame.size[1])
    left, width = _between_bars(lit[top : top + height].T, frame.size[0])
    return left, top, width, height


def _between_bars(lit: np.ndarray, whole: int) -> tuple[int, int]:
    """The first row and the number of rows of a picture that has a bar on both sides. A night sky is on only one."""
    shares = lit[:, :: max(lit.shape[1] // SAMPLES, 1)].mean(axis=1)
    rows = np.flatnonzero(shares > PICTURE_SHARE)
    if not len(rows):
        return 0, whole
    first, stop = -(-rows[0] // 2) * 2, (rows[-1] + 1) // 2 * 2
    bars = shares[:first], shares[stop:]
    thinner, thicker = sorted(map(len, bars))
    if stop - first < LEAST_PICTURE * whole or thinner < max(LEAST_BAR * whole, thicker / 2):
        return 0, whole
    return (
        (int(first), int(stop - first))
        if all(np.quantile(bar, BAR_SHARE) < 1 - BAR_SHARE for bar in bars)
        else (0, whole)
    )
