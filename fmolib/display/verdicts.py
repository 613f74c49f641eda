"""Close-ups of the frames behind a score."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import cv2
import numpy as np

from fmolib.display.overlay import COLOURS, draw_ellipse, draw_mask
from fmolib.display.pictures import Picture, around, panels
from fmolib.formats import Labels
from fmolib.metrics import natural_protocol, score_frames
from fmolib.streaks import Floats, Pixels

PER_PAGE = 6


def verdict_browser(results: Mapping[str, tuple[Any, Mapping[str, Any]]]) -> Callable[[str, str, str, int], Picture]:
    """A function from sequence, method, kind ("hits", "misses" or "false") and page to a sheet of those frames.

    `results` has, by name, each sequence with its `truth`, and its track by each method, as Table I gives them.
    """
    # Decoded once and kept as JPEG, so that turning a page never waits for a video.
    videos = {name: next(iter(tracks.values())).video for name, (_, tracks) in results.items()}
    stills = {name: [cv2.imencode(".jpg", frame.rgb())[1] for frame in video] for name, video in videos.items()}

    @cache
    def judged(name: str, method: str) -> tuple[Labels, Labels, dict]:
        sequence, tracks = results[name]
        found, truth = tracks[method].labels_beside(sequence.truth)
        protocol = "mask" if truth.masks else natural_protocol(truth)
        return found, truth, score_frames(found, truth, protocol, videos[name].size)

    def browse(name: str, method: str, kind: str, page: int) -> Picture:
        found, truth, verdicts = judged(name, method)
        frames = [frame for frame, score in verdicts.items() if getattr(score, kind) and frame < len(stills[name])]
        first = (page - 1) % max(-(-len(frames) // PER_PAGE), 1) * PER_PAGE
        views = {}
        for place, frame in enumerate(frames[first : first + PER_PAGE], start=first + 1):
            picture = cv2.imdecode(stills[name][frame], cv2.IMREAD_COLOR)
            true, ours = _mark(picture, truth, frame, "truth"), _mark(picture, found, frame, "seen")
            x, y, extent = (ours + true if kind == "false" else true + ours)[0]
            width = max(2 * round(extent), picture.shape[1] // 10)
            views[f"frame {frame} ({place} of {len(frames)})"] = around(picture, (x, y), width, width * 2 // 3)
        return panels(views or {f"no frames under '{kind}'": np.full((2, 3), 0.9)}, columns=3)

    return browse


def _mark(picture: Pixels, labels: Labels, frame: int, role: str) -> list[Floats]:
    """Draw a frame's masks, or else its point. Returns the x, y and extent of each."""
    if masks := (labels.masks or {}).get(frame):
        for mask in masks:
            draw_mask(picture, mask, COLOURS[role])
        return [np.array([x + w / 2, y + h / 2, max(w, h)]) for x, y, w, h in (mask.box for mask in masks)]
    if point := (labels.points or {}).get(frame):
        draw_ellipse(picture, point, np.eye(2) * (picture.shape[1] / 128) ** 2, COLOURS[role])
        return [np.array([*point, 0])]
    return []
