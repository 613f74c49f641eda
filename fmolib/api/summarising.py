"""From the tables of `Measures` to what a report shows."""

from typing import Any

import numpy as np
import pandas as pd

from fmolib.api.track import Track
from fmolib.display.summary import CourtMap, ShownLanding, ShownRally, ShownShot
from fmolib.measuring.court import View
from fmolib.measuring.measures import Measures
from fmolib.streaks import Floats, Size, rescale

BEFORE_S, AFTER_S = 1.0, 1.0  # a rally is shown from the toss, and until its outcome is plain


def court_map(view: View) -> CourtMap:
    net = _on_map(view.net()[:, :2], view) if view.court.net_m else None
    return CourtMap(_on_map(np.array(view.court.lines), view), net)


def shown_rallies(track: Track, measures: Measures, size: Size) -> list[ShownRally]:
    """The rallies, for a video of the track's frames at `size`. No two share a frame."""
    first, count, fps = track.frames.start, len(track.frames), track.video.fps
    starts = measures.rallies.start_frame.to_numpy() - first
    stops = measures.rallies.end_frame.to_numpy() - first + 1
    halfway = (stops[:-1] + starts[1:]) // 2
    shown_from = np.maximum(starts - round(BEFORE_S * fps), [0, *halfway])
    shown_until = np.minimum(stops + round(AFTER_S * fps), [*halfway, count])
    landings = _landings(track, measures, size)
    rallies = []
    for at, (number, shots) in enumerate(measures.shots.groupby("rally")):
        hits = [round(frame) - first for frame in shots.frame]
        spans = [range(hit, max(stop, hit + 1)) for hit, stop in zip(hits, [*hits[1:], stops[at]])]
        shown = [_shown_shot(shot, span, landings.get(shot.shot)) for shot, span in zip(shots.itertuples(), spans)]
        rallies.append(ShownRally(number, range(shown_from[at], shown_until[at]), shown))
    return rallies


def _shown_shot(shot: Any, frames: range, landing: ShownLanding | None) -> ShownShot:
    speed, error = (None, None) if pd.isna(shot.km_per_h) else (shot.km_per_h, shot.km_per_h_error)
    court_end, call = ("" if pd.isna(word) else word for word in (shot.court_end, shot.call))
    return ShownShot(shot.shot, frames, shot.serve, court_end, speed, error, call, landing)


def _landings(track: Track, measures: Measures, size: Size) -> dict[int, ShownLanding]:
    """By shot, its first called bounce."""
    if not measures.view:
        return {}
    landings = {}
    for bounce in measures.events.dropna(subset=["shot", "call"]).drop_duplicates("shot").itertuples():
        x, y = rescale(np.array([bounce.x, bounce.y]), track.size, size).tolist()
        right, down = _on_map(np.array([bounce.court_x_m, bounce.court_y_m]), measures.view).tolist()
        frame = round(bounce.frame) - track.frames.start
        landings[bounce.shot] = ShownLanding(frame, (x, y), (right, down), bounce.call)
    return landings


def _on_map(metres: Floats, view: View) -> Floats:
    """(..., 2): from the court's x and y to the map's right and down."""
    return metres @ view.upright().T * (1, -1)
