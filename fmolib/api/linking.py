"""Link another detector's candidates into tracks."""

import time
from dataclasses import replace

import numpy as np

from fmolib.api.loading import share_outside
from fmolib.api.track import Track
from fmolib.errors import InputError
from fmolib.formats.detections import read_detections
from fmolib.formats.table import Table, name_of
from fmolib.streaks import Detections, Size
from fmolib.video import NoVideo

USUAL_RADIUS = 0.006  # in picture heights, for rows that give none
FAR_OUTSIDE = 0.5  # of a side
GOOD_QUANTILE = 0.75  # this quantile of each frame's best score is taken for a clear ball
GOOD_SCORE = 0.97  # what StreakNet gives a clear ball


def link(detections: Table, size: Size, fps: float = 30) -> Track:
    """Make a track of a table of `frame, x, y, score`, which may also have `radius`, and many rows for a frame.

    Only the scores' ratios count, since each detector has its own scale.
    """
    video = NoVideo(size, fps, "the detections")
    found = read_detections(detections, USUAL_RADIUS * min(video.size))
    for frame, streaks in found.items():
        if any(share_outside(streak.centre, video.size) > FAR_OUTSIDE for streak in streaks):
            raise InputError(
                f"{name_of(detections)}: frame {frame} has a row far outside the {size[0]}x{size[1]} picture"
            )
    from fmolib.ball import linker
    from fmolib.ball.merging import MAX_CANDIDATES

    good = float(np.quantile([streaks[0].score for streaks in found.values() if streaks] or [1], GOOD_QUANTILE)) or 1
    frames, started = range(max(found, default=-1) + 1), time.perf_counter()

    def candidates(frame: int) -> Detections:
        best = found.get(frame, [])[:MAX_CANDIDATES]
        return Detections(
            frame, frame / video.fps, [replace(s, score=GOOD_SCORE * min(s.score / good, 1)) for s in best]
        )

    points = list(linker.link(map(candidates, frames[min(found, default=0) :]), video.size))
    return Track(points, video, frames, time.perf_counter() - started)
