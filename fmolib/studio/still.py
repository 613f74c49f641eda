"""The picture that stands in for a widget where no kernel runs, as in a saved notebook or on a web page."""

from typing import Any

import cv2
import numpy as np

from fmolib.display.overlay import draw_ellipse, draw_path
from fmolib.streaks import Pixels, Size, rescale

CARD_SHAPE = 110, 768, 3
CARD_LINES = "Your own video goes here.", "Run this notebook, then upload a video or pick one."
RING_PX = 9


def empty_card() -> Pixels:
    card = np.full(CARD_SHAPE, 240, np.uint8)
    for number, line in enumerate(CARD_LINES):
        cv2.putText(card, line, (24, 44 + 38 * number), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (60, 60, 60), 1, cv2.LINE_AA)
    return card


def marked(picture: Pixels, marks: dict[str, Any], size: Size) -> Pixels:
    """A copy of a small picture, with marks that are in the pixels of a video of `size`."""
    picture, small = picture.copy(), (picture.shape[1], picture.shape[0])
    for line in (*marks.get("trails", ()), *marks.get("outlines", ())):
        draw_path(picture, rescale(np.array(line["points"]), size, small), line["colour"], 2)
    for ring in marks.get("rings", ()):
        x, y = rescale(np.array(ring["at"]), size, small)
        draw_ellipse(picture, (x, y), np.eye(2) * RING_PX**2, ring["colour"], 2)
    return picture
