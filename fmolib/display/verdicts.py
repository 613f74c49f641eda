"""Close-ups of the frames behind a score."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from fmolib.display.overlay import COLOURS, draw_ellipse
from fmolib.display.pictures import Picture, panels
from fmolib.display.widgets import Explorer
from fmolib.formats import Labels
from fmolib.metrics import Score, natural_protocol, score_frames
from fmolib.streaks import Mask, Pixels, Point

Mark = Mask | Point
Results = Mapping[str, tuple[Any, Mapping[str, Any]]]
KINDS = ["hits", "misses", "false"]
PER_PAGE = 6
CLOSE_UP = 296, 185  # its size on the page
LEAST_VIEW = 1 / 20  # of the picture's width
RING_PX, MARGIN_PX = 24, 2  # on the page: a ring's radius, and the gap between a mask and its outline


def close_up(picture: Pixels, subject: Mark, marks: Mapping[str, Sequence[Mark]]) -> Pixels:
    """`subject`, enlarged. Each role's masks are outlined and its points ringed, which leaves the ball in view."""
    left, top, width, height = subject.box if isinstance(subject, Mask) else (*subject, 1, 1)
    aspect = CLOSE_UP[0] / CLOSE_UP[1]
    view_width = math.ceil(max(1.6 * width, 1.6 * aspect * height, LEAST_VIEW * picture.shape[1]))
    view_height = round(view_width / aspect)
    view = round(left + (width - view_width) / 2), round(top + (height - view_height) / 2), view_width, view_height

    crop = cv2.warpAffine(picture, np.array([[1.0, 0, -view[0]], [0, 1, -view[1]]]), view[2:])
    enlarged = cv2.resize(crop, CLOSE_UP, interpolation=cv2.INTER_NEAREST_EXACT)
    for role, drawn in marks.items():
        for mark in drawn:
            if isinstance(mark, Mask):
                inside = cv2.resize(mark.within(view).astype(np.uint8), CLOSE_UP, interpolation=cv2.INTER_NEAREST_EXACT)
                grown = cv2.dilate(inside, None, iterations=MARGIN_PX)
                outlines, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
                cv2.drawContours(enlarged, outlines, -1, COLOURS[role], 2)
            else:
                x, y = (np.subtract(mark, view[:2]) + 0.5) * CLOSE_UP[0] / view_width
                draw_ellipse(enlarged, (x, y), np.eye(2) * RING_PX**2, COLOURS[role], 2)
    return enlarged


class VerdictBrowser:
    """Call it with a sequence, a method, a kind ("hits", "misses" or "false") and a page, for a sheet of such frames.

    `results` has, by name, each sequence with its `truth`, and its track by each method, as Table I gives them.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self._verdicts: dict[tuple[str, str], tuple[Labels, Labels, dict[int, Score]]] = {}
        # Decoded once and kept as JPEG, so that turning a page never waits for a video.
        videos = {name: next(iter(tracks.values())).video for name, (_, tracks) in results.items()}
        self._stills = {name: [cv2.imencode(".jpg", f.rgb())[1] for f in video] for name, video in videos.items()}

    def __call__(self, sequence: str, method: str, kind: str, page: int) -> Picture:
        """Any page past the end is the last one."""
        found, truth, _ = self._judged(sequence, method)
        frames = self.frames(sequence, method, kind)
        first = (min(page, self.pages(sequence, method, kind)) - 1) * PER_PAGE
        views = {}
        for place, frame in enumerate(frames[first : first + PER_PAGE], start=first + 1):
            picture = cv2.imdecode(self._stills[sequence][frame], cv2.IMREAD_COLOR)
            true, ours = _marks(truth, frame), _marks(found, frame)
            subject = (ours + true if kind == "false" else true + ours)[0]
            marks = {"truth": true, "seen": ours}
            views[f"frame {frame} ({place} of {len(frames)})"] = close_up(picture, subject, marks)
        return panels(views or {f"no frames under '{kind}'": np.full((2, 3), 0.9)}, columns=3)

    def frames(self, sequence: str, method: str, kind: str) -> list[int]:
        _, _, verdicts = self._judged(sequence, method)
        length = len(self._stills[sequence])
        return [frame for frame, score in verdicts.items() if getattr(score, kind) and frame < length]

    def pages(self, sequence: str, method: str, kind: str) -> int:
        return max(math.ceil(len(self.frames(sequence, method, kind)) / PER_PAGE), 1)

    def explorer(self, sequence: str, method: str, kind: str = "hits") -> Explorer:
        """Controls that start at these choices. The page slider always ends at the last page."""

        def show(sequence: str = sequence, method: str = method, kind: str = kind, page: int = 1) -> Picture:
            return self(sequence, method, kind, page)

        def fit_slider(_change: object = None) -> None:
            slider.max = self.pages(*(choice.value for choice in choices))

        methods = list(self.results[sequence][1])
        explorer = Explorer(show, sequence=list(self.results), method=methods, kind=KINDS, page=(1, 1, 1))
        *choices, slider = explorer.controls.values()
        for choice in choices:
            choice.observe(fit_slider, "value")
        fit_slider()
        return explorer

    def _judged(self, name: str, method: str) -> tuple[Labels, Labels, dict[int, Score]]:
        if (name, method) not in self._verdicts:
            sequence, tracks = self.results[name]
            found, truth = tracks[method].labels_beside(sequence.truth)
            protocol = "mask" if truth.masks else natural_protocol(truth)
            self._verdicts[name, method] = found, truth, score_frames(found, truth, protocol, tracks[method].size)
        return self._verdicts[name, method]


def _marks(labels: Labels, frame: int) -> list[Mark]:
    """A frame's masks, or else its point."""
    point = (labels.points or {}).get(frame)
    return [*(labels.masks or {}).get(frame, [])] or ([point] if point else [])
