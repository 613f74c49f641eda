"""When and where a ball was seen, with the camera's motion and repeated pictures taken out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from fmolib.streaks import CameraPose, Floats, TrackPoint, by_track, warp_points

LONGEST_GAP_S = 2.5  # a ball that is unseen for longer is no longer the same piece of play
PULLDOWN = 6  # 25 fps stored as 30 repeats one frame in this many
REPEAT_RATIO = 0.3  # in a repeated frame, the ball moves by under this share of its steps before and after
CLEAR_STEP_PX = 4.0  # shorter steps cannot show a repeat
LEAST_REPEATS_SHOWN = 0.3  # of the repeats that such a video would have
VOTE_FRAMES = 90  # how far a repeat tells where the others fall; an edit shifts them
LEAST_POINTS = 4  # in a stretch


@dataclass(frozen=True)
class Sightings:
    """One ball within one camera shot. `pixels` are (N, 2), as that shot's first picture would show them."""

    times: Floats
    pixels: Floats
    frames: Floats
    tracks: NDArray[np.integer]
    shot: int = 0

    def __getitem__(self, which: slice | NDArray) -> "Sightings":
        return Sightings(self.times[which], self.pixels[which], self.frames[which], self.tracks[which], self.shot)

    @staticmethod
    def joined(parts: "Sequence[Sightings]") -> "Sightings":
        columns = zip(*((part.times, part.pixels, part.frames, part.tracks) for part in parts))
        times, pixels, frames, tracks = map(np.concatenate, columns)
        return Sightings(times, pixels, frames, tracks, parts[0].shot)

    def __len__(self) -> int:
        return len(self.times)

    @property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.times)))

    def pixels_at(self, times: Floats) -> Floats:
        """(N, 2), on the straight line between the sightings on either side of each time."""
        return np.column_stack([np.interp(times, self.times, axis) for axis in self.pixels.T])


def each_ball(points: Sequence[TrackPoint]) -> list[list[TrackPoint]]:
    """The points of the ball in play, which trackers put first in each frame; then those of each other ball."""
    first: dict[int, TrackPoint] = {}
    lead: Counter[tuple[int, int]] = Counter()  # by track and second, how much more often it is first than not
    for point in points:
        is_first = first.setdefault(point.frame, point) is point
        lead[point.track, round(point.time_s)] += 1 if is_first else -1

    def in_play(point: TrackPoint) -> bool:
        """A ball beside the court comes first whenever the real one is hidden, but not for long."""
        lately = sum(lead[point.track, round(point.time_s) + shift] for shift in (-1, 0, 1))
        return first[point.frame] is point and lately > 0

    others = by_track(point for point in points if not in_play(point))
    return [list(filter(in_play, points)), *others.values()]


def cut_frames(camera: Mapping[int, CameraPose], frames: Iterable[int]) -> list[int]:
    """Those of some rising frames at which the camera shot changes."""
    known = (frame for frame in frames if frame in camera)
    return [frame for before, frame in pairwise(known) if camera[frame].shot != camera[before].shot]


def main_shot(points: Sequence[TrackPoint], camera: Mapping[int, CameraPose]) -> int:
    """The camera shot in which the ball in play is seen most, or with no ball, the longest."""
    shots_seen = [seen.shot for seen in stretches(each_ball(points)[0], camera) for _ in range(len(seen))]
    return mode(shots_seen or [pose.shot for pose in camera.values()] or [0])


def stretches(points: Iterable[TrackPoint], camera: Mapping[int, CameraPose]) -> list[Sightings]:
    """One ball's sightings, split wherever the camera shot changes or the ball is long unseen."""
    seen = sorted((point for point in points if point.state != "bridged"), key=lambda point: point.frame)
    if not seen:
        return []
    poses = [camera.get(point.frame, CameraPose()) for point in seen]
    times, frames, tracks = (
        np.array([getattr(point, name) for point in seen]) for name in ("time_s", "frame", "track")
    )
    in_picture = np.array([point.streak.centre for point in seen], float)
    steady = in_picture.copy()
    for at, pose in enumerate(poses):
        if pose.moved:
            steady[at] = warp_points([in_picture[at]], np.linalg.inv(pose.homography))[0]
    gaps, cuts = np.diff(times), cut_frames(camera, range(seen[0].frame, seen[-1].frame + 1))
    # An edit that leaves the court and comes back may have dropped any amount of time.
    edited = np.diff(np.searchsorted(cuts, frames, side="right")) > 0
    breaks = np.flatnonzero((gaps > LONGEST_GAP_S) | (gaps <= 0) | edited) + 1
    found = []
    for start, stop in pairwise([0, *breaks, len(seen)]):
        part = slice(start, stop)
        stretch = Sightings(times[part], steady[part], frames[part], tracks[part], poses[start].shot)
        found.append(without_repeats(stretch, in_picture[part]))
    return [stretch for stretch in found if len(stretch) >= LEAST_POINTS]


def without_repeats(seen: Sightings, in_picture: Floats) -> Sightings:
    """A repeated picture counts once, at the time when it was filmed."""
    repeats = _repeated_frames(seen.frames, in_picture)
    if len(repeats) < 2:
        return seen
    # Between repeats, the distinct pictures were filmed at an even pace.
    count = seen.frames - np.searchsorted(repeats, seen.frames, side="right")
    repeat_count = repeats - np.arange(len(repeats)) - 1
    counts, which = np.unique(repeat_count, return_inverse=True)
    shown_at = np.bincount(which, repeats - 0.5) / np.bincount(which)
    pace = np.ptp(shown_at) / max(np.ptp(counts), 1)
    filmed_at = np.interp(count, counts, shown_at) + pace * (count - count.clip(counts[0], counts[-1]))
    frame_s = np.median(np.diff(seen.times) / np.diff(seen.frames))
    times = seen.times + (filmed_at - seen.frames) * frame_s
    is_new_picture = np.diff(count, prepend=-np.inf) > 0
    return replace(seen, times=times)[is_new_picture]


def _repeated_frames(frames: Floats, pixels: Floats) -> Floats:
    """The frames that only repeat the one before.

    A repeat shows as a stall: a moving ball stands still for a frame. If the stalls come every `PULLDOWN` frames,
    they also place the repeats that a slow or hidden ball does not show.
    """
    if len(frames) < 2 * PULLDOWN:
        return frames[:0]
    steps = np.linalg.norm(np.diff(pixels, axis=0), axis=1)
    around = np.minimum(steps[:-2], steps[2:])
    clear = (around > CLEAR_STEP_PX) & (np.diff(frames)[1:-1] == 1)
    stalls = frames[2:-1][clear & (steps[1:-1] < REPEAT_RATIO * around)]
    if len(stalls) < max(2, LEAST_REPEATS_SHOWN * clear.sum() / PULLDOWN):
        return frames[:0]
    keeps_beat = np.mean(np.diff(stalls) % PULLDOWN == 0) > 0.5 and np.median(np.diff(stalls)) >= PULLDOWN
    if keeps_beat:
        return _on_the_beat(stalls, np.arange(frames[0], frames[-1] + 1))
    exact = frames[1:][(steps == 0) & (np.diff(frames) == 1)]
    return exact if np.isin(stalls, exact).mean() > 0.8 else frames[:0]


def _on_the_beat(stalls: Floats, every: Floats) -> Floats:
    """One frame in each `PULLDOWN` of `every`. The stalls vote on which, and nearer ones count for more."""
    votes = np.zeros((PULLDOWN, len(every)))
    for stall in stalls.astype(int):
        at = stall - int(every[0])
        near = slice(max(at - VOTE_FRAMES, 0), at + VOTE_FRAMES)
        votes[stall % PULLDOWN, near] += 1 / (1 + np.abs(every[near] - stall) / PULLDOWN) ** 2
    beat = every[votes.argmax(axis=0) == every % PULLDOWN]
    return beat[np.diff(beat, prepend=-np.inf) > PULLDOWN / 2]
