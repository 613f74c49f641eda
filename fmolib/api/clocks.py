"""The times of a loaded track. A file may give none, or times that a spreadsheet has rounded."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from fmolib.errors import InputError
from fmolib.formats import SavedTrack
from fmolib.streaks import Floats
from fmolib.video import Video

FINE_DECIMALS = 5  # times with this many are taken as they stand
USUAL_FPS = 30, 25, 60, 50, 24, 120, 240, 100, 480, 960, 15


def frame_times(saved: SavedTrack, video: Video, fps: float | None) -> dict[int, float]:
    """When each frame with a point was filmed. An `fps` overrules the file."""
    frames = sorted({point.frame for point in saved.points})
    stated = {point.frame: point.time_s for point in saved.points if not math.isnan(point.time_s)}
    if not frames:
        return {}
    if fps:
        return {frame: frame / fps for frame in frames}
    known = _unrounded(stated, saved.times, video) if stated else saved.times or _video_times(video, frames)
    return dict(zip(frames, _at(known, frames, video.fps).tolist()))


def _unrounded(stated: dict[int, float], exact: dict[int, float], video: Video) -> dict[int, float]:
    """The first clock that rounds to the stated times, or else those themselves."""
    frames, times = list(stated), np.array(list(stated.values()))
    if len(times) > 1 and not np.ptp(times):
        raise InputError(f"its time_s is {times[0]:g} in every row; delete that column, or give the frame rate")
    decimals = next((count for count in range(FINE_DECIMALS) if np.allclose(times.round(count), times, 0, 1e-9)), None)
    if decimals is not None:
        error_s = 0.5 * 10**-decimals + 1e-6
        for clock in _clocks(stated, error_s, exact, video):
            if clock and np.abs(_at(clock, frames, video.fps) - times).max() <= error_s:
                return clock
    for before, frame in pairwise(frames):
        if stated[frame] <= stated[before]:
            raise InputError(f"its time_s does not rise at frame {frame}; delete that column, or give the frame rate")
    return stated


def _clocks(
    stated: dict[int, float], error_s: float, exact: dict[int, float], video: Video
) -> Iterator[dict[int, float]]:
    """Times by frame, the most trusted first: those that we saved as text, the video's, and those of a steady rate."""
    yield exact
    if video.has_pictures:
        yield _video_times(video, list(stated))
    shortest_s = max(((time_s - error_s) / frame for frame, time_s in stated.items() if frame), default=0)
    longest_s = min(((time_s + error_s) / frame for frame, time_s in stated.items() if frame), default=0)
    steps_s = [slowing / fps for slowing in (1, 1.001) for fps in USUAL_FPS] + [(shortest_s + longest_s) / 2]
    for step_s in steps_s:
        if shortest_s <= step_s <= longest_s and step_s > 0:
            yield {frame: frame * step_s for frame in stated}


def _video_times(video: Video, frames: Sequence[int]) -> dict[int, float]:
    if not video.has_pictures:
        return {frame: frame / video.fps for frame in frames}
    return dict(enumerate(video.times))


def _at(clock: dict[int, float], frames: Sequence[int], fps: float) -> Floats:
    """The clock's times at `frames`. A row that a user added lies between its neighbours, or goes on at their rate."""
    known = sorted(clock)
    first, last = known[0], known[-1]
    step_s = (clock[last] - clock[first]) / (last - first) if last > first else 1 / fps
    beyond = np.subtract(frames, np.clip(frames, first, last))
    return np.interp(frames, known, [clock[frame] for frame in known]) + beyond * step_s
