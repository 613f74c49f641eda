"""Correct a track from a hint: track the seconds around it again, and splice the named ball's path in."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median

from fmolib.api import tracking
from fmolib.api.choosing import Hint, check_hints_within, checked_hints
from fmolib.api.track import Track
from fmolib.errors import Damaged, InputError, Interrupted
from fmolib.streaks import Point, Progress, Streak, TrackPoint
from fmolib.video import Video

BACK_S = 6.0  # as far back as the linker follows a named ball
AHEAD_S = 4.0  # tracked at a time, for as long as the named ball goes on moving
EDGE_S = 1.0  # near the edge of a part, the linker has too little to go on
JOINED_S = 0.5  # two paths that agree for this long have joined
SAME_BALL = 0.01  # in picture heights; how far apart two sightings of one ball may be, beside its own size


def with_ball_at(track: Track, hint: Hint, progress: Progress | None) -> Track:
    """As `Track.with_ball_at`."""
    if not track.video.has_pictures:
        raise InputError(f"{track.video.name}: has no video, and a hint needs its pictures; load it with its video")
    ((frame, pixel),) = checked_hints([hint], track.options.get("region"), track.video).items()
    check_hints_within({frame: pixel}, track.frames, track.video)

    parts = _PartTracker(track, progress)
    path = parts.named_path(frame, pixel, BACK_S) or [parts.lone_point(frame, pixel)]
    earlier = _until_joined([point for point in reversed(path) if point.frame <= frame], track)
    later = _until_joined(parts.onward([point for point in path if point.frame >= frame]), track)
    points = _spliced(track, [*reversed(earlier[1:]), *later])
    return replace(track, points=points, hints={**track.hints, frame: pixel})


class _PartTracker:
    """Tracks parts of a track's video again, with its options and on its clock."""

    def __init__(self, track: Track, progress: Progress | None) -> None:
        self.track, self.progress = track, progress
        self.fps = _given_fps(track)
        self.played_s = _played_times(track.video)
        self.frames_per_s = self.fps or track.video.fps

    def named_path(self, frame: int, pixel: Point, back_s: float) -> list[TrackPoint]:
        """The path of the ball at this pixel, from at most `back_s` before the frame to `AHEAD_S` after it."""
        frames = self.track.frames
        first = max(frame - round(back_s * self.frames_per_s), frames.start)
        stop = min(frame + round(AHEAD_S * self.frames_per_s) + 1, frames.stop)
        try:
            part = tracking.track(
                self.track.video.source,
                at=[(frame, *pixel)],
                fps=self.fps,
                start=max(self.played_s[first], 0),
                end=self.played_s[stop] if stop < len(self.played_s) else None,
                progress=self.progress,
                **self.track.options,
            )
        except Damaged as damage:  # the track that is being corrected ended there too
            part = damage.track
        except Interrupted as interruption:
            raise Interrupted(str(interruption), self.track) from None
        for named in _points_in(part.points, frame)[:1]:
            if _is_same_ball(_dot(pixel), named.streak, self.track):
                return [point for point in part.points if point.track == named.track and point.frame in frames]
        return []

    def lone_point(self, frame: int, pixel: Point) -> TrackPoint:
        """Where the tracker makes nothing of a hint, the user's word still stands for that one frame."""
        time_s = frame / self.fps if self.fps else self.track.video.times[frame]
        radius = median([point.streak.radius for point in self.track.points] or [0])
        return TrackPoint(frame, time_s, 0, _dot(pixel, radius), "followed")

    def onward(self, path: list[TrackPoint]) -> Iterator[TrackPoint]:
        """A path that starts at its hint. While the ball still moves near the end of a part, the next is tracked."""
        while path:
            handover_s = path[0].time_s + AHEAD_S - EDGE_S
            sightings = (point for point in path if point.time_s >= handover_s and point.state in ("seen", "followed"))
            if (handover := next(sightings, None)) is None:
                yield from path
                return
            yield from (point for point in path if point.frame <= handover.frame)
            following = self.named_path(handover.frame, handover.streak.centre, EDGE_S)
            path = [point for point in following if point.frame > handover.frame]


def _given_fps(track: Track) -> float | None:
    """The steady rate that the track's times follow, if those are not the video's timestamps."""
    video = track.video
    for last in track.points[-1:]:
        if 0 < last.frame < len(video.times) and abs(last.time_s - video.times[last.frame]) > 0.5 / video.fps:
            return last.frame / last.time_s
    return video.fps if video.fps != video.played_fps or video.origin_s is None else None


def _played_times(video: Video) -> list[float]:
    """When a player shows each frame. In slow motion, that is not when it was filmed."""
    if video.fps == video.played_fps:
        return video.times
    as_stored = Video(video.source)
    return [time_s * as_stored.fps / as_stored.played_fps for time_s in as_stored.times]


def _until_joined(path: Iterable[TrackPoint], track: Track) -> list[TrackPoint]:
    """The part of a path, which leads away from its hint, that is to replace the track's ball in play."""
    kept: list[TrackPoint] = []
    agreeing: list[TrackPoint] = []
    for point in path:
        if not kept:
            kept.append(point)
            continue
        old = _points_in(track.points, point.frame)
        if old and _is_same_ball(old[0].streak, point.streak, track):
            agreeing.append(point)
            if abs(point.time_s - agreeing[0].time_s) >= JOINED_S:
                break
            continue
        if (pixel := track.hints.get(point.frame)) and not _is_same_ball(_dot(pixel), point.streak, track):
            return kept[: (len(kept) + 1) // 2]  # two hints name different things, so each has the frames nearer it
        if old and point.state == "resting" and abs(point.time_s - kept[0].time_s) > JOINED_S:
            break  # this ball is dead, and play goes on with another
        kept += [*agreeing, point]
        agreeing = []
    return kept


def _spliced(track: Track, path: list[TrackPoint]) -> list[TrackPoint]:
    """In each of its frames, the path takes the place of the ball in play. Other balls stay."""
    number = _number_for(path, track)
    frames = {point.frame for point in path}
    points = [point for point in track.points if point.frame not in frames]
    for point in path:
        others = _points_in(track.points, point.frame)[1:]
        points.append(replace(point, track=number))
        points += [old for old in others if old.track != number and not _is_same_ball(old.streak, point.streak, track)]
    return sorted(points, key=lambda point: point.frame)


def _number_for(path: list[TrackPoint], track: Track) -> int:
    """That of the old track which the path carries on or leads into, or else a new one."""
    for inward, beyond in ((path[:2], path[0].frame - 1), (path[::-1][:2], path[-1].frame + 1)):
        step_px = math.dist(inward[0].streak.centre, inward[-1].streak.centre)
        for old in _points_in(track.points, beyond)[:1]:
            if _is_same_ball(old.streak, inward[0].streak, track, spare_px=2 * step_px):
                return old.track
    return max((point.track for point in track.points), default=0) + 1


def _dot(pixel: Point, radius: float = 0) -> Streak:
    return Streak(pixel, pixel, pixel, radius)


def _points_in(points: Sequence[TrackPoint], frame: int) -> Sequence[TrackPoint]:
    first, stop = (bisect_left(points, edge, key=lambda point: point.frame) for edge in (frame, frame + 1))
    return points[first:stop]


def _is_same_ball(one: Streak, other: Streak, track: Track, spare_px: float = 0) -> bool:
    reach_px = other.radius + other.length / 2 + SAME_BALL * min(track.size) + spare_px
    return math.dist(one.centre, other.centre) < reach_px
