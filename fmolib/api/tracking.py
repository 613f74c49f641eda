"""Track a video, or a live feed."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fmolib.api.choosing import Hint, Region, check_hints_within, checked_hints, checked_region, holds
from fmolib.api.track import Track
from fmolib.ball.chains import LinkerSettings
from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.streaks import Box, Pixels, Progress, TrackPoint, translation
from fmolib.video import Frame, Source, Video, frames_of
from fmolib.video.borders import without_bars
from fmolib.video.interruption import InterruptibleFrames
from fmolib.video.reading import check_fps
from fmolib.video.shots import CameraLog, with_camera

if TYPE_CHECKING:  # torch is slow to import, so it waits until the input has been checked
    from fmolib.networks.weights import Model

DEFAULT_MODEL = "streaknet"
TRACKERS = ("linker", "kalman")


def track(
    source: Source,
    model: "PathLike | Model | None" = None,
    tracker: str | None = None,
    *,
    at: Sequence[Hint] = (),
    region: Region | None = None,
    fps: float | None = None,
    start: float = 0,
    end: float | None = None,
    device: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
    on_frame: Callable[[Frame], None] = lambda frame: None,
) -> Track:
    """Follow the balls in a video.

    Args:
        source: A video file, a folder of images, or (T, H, W, 3) RGB bytes.
        model: "streaknet" (the default), "enet-small", "enet-large", "difference" or a weights file.
            "paper-small" and "paper-large" are the two ENets by the paper's recipe, without our repairs.
        tracker: "linker", or the paper's "kalman". By default, the one that the model was made for.
        at: The frame, x and y of the ball, once or more. Its track comes first, even if it never flies.
        region: The left, top, width and height of the only part of the picture in which to report a ball.
        fps: The rate at which it was filmed, in place of its timestamps. Folders and arrays default to 30.
        start, end: The part to track, in seconds as a player shows them.
        device: "cpu", "cuda" or "mps". By default, the best present.
        exact: Compute in float32 even where half precision is faster.
        progress: Called with the frames done, and their total if it is known. Raise `KeyboardInterrupt` to stop.
        on_frame: Called with each frame as it is decoded, so that showing it needs no second decoding.

    Raises:
        Damaged, Interrupted: With what was tracked so far as their `track`.
    """
    if tracker not in (None, *TRACKERS):
        raise InputError(f"tracker must be one of {', '.join(TRACKERS)}, got {tracker!r}")
    video = Video(source, fps, start, end)
    inside = checked_region(region, video)
    hints = checked_hints(at, inside, video)
    from fmolib.api.detection import StreakDetector

    detector, reader = StreakDetector(model or DEFAULT_MODEL, device, exact), InterruptibleFrames(video, progress)
    kalman = tracker == "kalman" or (tracker is None and detector.finds_blobs)
    if hints and (kalman or detector.finds_blobs):
        raise InputError("a hint needs the default tracker, with StreakNet weights")
    camera, started = CameraLog(), time.perf_counter()

    def follow(frames: Iterator[Frame], box: Box) -> Iterator[TrackPoint]:
        """Both trackers work in the pixels of the box."""
        from fmolib.ball import linker

        left, top, size = box[0], box[1], box[2:]
        part = inside and (inside[0] - left, inside[1] - top, *inside[2:])
        found = (
            replace(each, streaks=[s for s in each.streaks if holds(part, s.centre)])
            for each in detector(camera.watch(frames))
        )
        if kalman:
            from fmolib.paper.kalman import follow_kalman

            points = follow_kalman(found, size)
        else:
            shifted = {frame: (x - left, y - top) for frame, (x, y) in hints.items()}
            points = linker.link(found, size, hints=shifted, overlap=True)
        return (point for point in points if holds(part, point.streak.centre))

    def shown_frames() -> Iterator[Frame]:
        for frame in reader:
            on_frame(frame)
            yield frame

    with reader.catching_interrupts():
        points = list(map(_compact, _between_bars(shown_frames(), follow)))
    seconds = time.perf_counter() - started
    options = {"model": model, "region": region, "device": device, "exact": exact}
    result = reader.finished(
        Track(points, video, reader.frames, seconds, camera.poses, camera.stills(), hints, options)
    )
    check_hints_within(hints, reader.frames, video)
    return result


def _between_bars(
    frames: Iterable[Frame], follow: Callable[[Iterator[Frame], Box], Iterator[TrackPoint]]
) -> Iterator[TrackPoint]:
    """Follow each stretch of the video between its black bars, and give the points in the whole frame's pixels."""
    latest = 0
    for box, stretch in without_bars(frames):
        earlier, (left, top, width, height) = latest, box
        for point in follow(stretch, box):
            latest = max(latest, earlier + point.track)
            streak = (
                point.streak.warped(translation(left, top), (left + width, top + height))
                if left or top
                else point.streak
            )
            yield replace(point, track=earlier + point.track, streak=streak)


def _compact(point: TrackPoint) -> TrackPoint:
    if point.streak.segment:
        point.streak.segment.compress()
    return point


def live(
    pictures: Iterable[Pixels],
    fps: float = 30,
    lag_s: float = 1.0,
    model: "PathLike | Model | None" = None,
    device: str | None = None,
) -> Iterator[TrackPoint]:
    """Take (H, W, 3) RGB pictures one at a time, as from a camera, and yield points in frame order.

    A frame's points come once at most `lag_s` seconds and one window of the network have followed it. At 30 fps or
    less, a window is 9 distinct frames; above, it lasts as long. A longer lag lets the linker choose better.
    """
    check_fps(fps)
    if not 0.2 <= lag_s <= 10:
        raise InputError(f"lag_s must be from 0.2 to 10, got {lag_s}")
    from fmolib.api.detection import StreakDetector
    from fmolib.ball import linker

    detector, settings = StreakDetector(model or DEFAULT_MODEL, device), LinkerSettings(lag_s=lag_s / 2)

    def follow(frames: Iterator[Frame], box: Box) -> Iterator[TrackPoint]:
        return linker.link(detector(with_camera(frames), overlap=False), box[2:], settings)

    return _between_bars(frames_of(pictures, fps), follow)
