"""Captioned panels for the notebooks, drawn with OpenCV so that a widget can redraw them at once."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from fmolib.display.overlay import COLOURS, draw_path
from fmolib.streaks import Floats, Pixels, Point

PAGE_WIDTH = 900
CAPTION_HEIGHT = 22
GAP = 4


@dataclass(frozen=True, repr=False)
class Picture:
    """(H, W, 3) RGB that shows itself in Jupyter."""

    pixels: Pixels

    def _repr_jpeg_(self) -> bytes:
        quality = [cv2.IMWRITE_JPEG_QUALITY, 88, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        return cv2.imencode(".jpg", cv2.cvtColor(self.pixels, cv2.COLOR_RGB2BGR), quality)[1].tobytes()

    def __repr__(self) -> str:
        return "<picture>"


def as_jpeg(picture: Pixels, quality: int = 80) -> bytes:
    """Smaller and quicker than a `Picture`'s own, since colour is kept at half the resolution."""
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[
        1
    ].tobytes()


def panels(pictures: Mapping[str, np.ndarray], columns: int | None = None) -> Picture:
    """Lay out pictures under their captions. Each is RGB or grey: bytes, booleans, or floats from 0 to 1."""
    columns = columns or len(pictures)
    width = PAGE_WIDTH // columns - GAP
    height = max(round(width * picture.shape[0] / picture.shape[1]) for picture in pictures.values())
    pitch = height + CAPTION_HEIGHT + GAP
    page = np.full((-(-len(pictures) // columns) * pitch, PAGE_WIDTH, 3), 255, np.uint8)
    for place, (caption, picture) in enumerate(pictures.items()):
        if picture.dtype != np.uint8:
            picture = (np.clip(picture, 0, 1) * 255).astype(np.uint8)
        method = cv2.INTER_NEAREST_EXACT if width > 1.5 * picture.shape[1] else cv2.INTER_AREA  # show the pixels
        picture = cv2.resize(picture, (width, round(width * picture.shape[0] / picture.shape[1])), interpolation=method)
        left, top = place % columns * (width + GAP), place // columns * pitch + CAPTION_HEIGHT
        page[top : top + len(picture), left : left + width] = np.atleast_3d(picture)
        cv2.putText(page, caption, (left, top - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (30, 30, 30), 1, cv2.LINE_AA)
    return Picture(page)


def around(picture: np.ndarray, centre: Point, width: int = 96, height: int = 54) -> np.ndarray:
    """A close-up that stays inside the picture."""
    left = max(min(round(centre[0]) - width // 2, picture.shape[1] - width), 0)
    top = max(min(round(centre[1]) - height // 2, picture.shape[0] - height), 0)
    return picture[top : top + height, left : left + width]


def path_in_space(positions: Floats, width: int = 448, height: int = 252) -> Pixels:
    """An oblique view of (N, 3) world positions, above their shadow on a floor ruled in metres."""
    low = np.floor(positions.min(axis=0) - 0.5) * (1, 1, 0)
    high = np.ceil(positions.max(axis=0) + 0.5)
    view = np.array([[1, 0], [0.5, -0.35], [0, -1]])
    extent = (high - low) @ np.abs(view)
    scale = 0.92 * min(width / extent[0], height / extent[1])

    def seen(points: Floats | list[list[float]]) -> Floats:
        return (points - (low + high) / 2) @ view * scale + (width / 2, height / 2)

    picture = np.full((height, width, 3), 245, np.uint8)
    for x in np.arange(low[0], high[0] + 1):
        draw_path(picture, seen([[x, low[1], 0], [x, high[1], 0]]), (205, 205, 205))
    for y in np.arange(low[1], high[1] + 1):
        draw_path(picture, seen([[low[0], y, 0], [high[0], y, 0]]), (205, 205, 205))
    draw_path(picture, seen(positions * (1, 1, 0)), (130, 130, 130))
    draw_path(picture, seen(positions), COLOURS["truth"], 2)
    return picture
