"""Track a video, or a live feed."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from fmolib.api.track import Track
from fmolib.ball.chains import LinkerSettings
from fmolib.ball.linker import link
from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.streaks import Pixels, Progress, TrackPoint
from fmolib.video import Source, Video, frames_of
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
    fps: float | None = None,
    start: float = 0,
    end: float | None = None,
    device: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Track:
    """Follow the balls in a video.

    Args:
        source: A video file, a folder of images, or (T, H, W, 3) RGB bytes.
        model: "streaknet" (the default), "enet-small", "enet-large", "difference" or a weights file.
        tracker: "linker", or the paper's "kalman". By default, the one that the model was made for.
        fps: The rate at which it was filmed, in place of its timestamps. Folders and arrays default to 30.
        start, end: The part to track, in seconds as a player shows them.
        device: "cpu", "cuda" or "mps". By default, the best present.
        exact: Compute in float32 even where half precision is faster.
        progress: Called with the frames done, and their total if it is known.

    Raises:
        Damaged, Interrupted: With what was tracked so far as their `track`.
    """
    if tracker not in (None, *TRACKERS):
        raise InputError(f"tracker must be one of {', '.join(TRACKERS)}, got {tracker!r}")
    video = Video(source, fps, start, end)
    from fmolib.api.detection import StreakDetector

    detector, reader = StreakDetector(model or DEFAULT_MODEL, device, exact), InterruptibleFrames(video, progress)
    camera = CameraLog()
    started = time.perf_counter()
    with reader.catching_interrupts():
        if tracker == "kalman" or (tracker is None and detector.segments):
            from fmolib.paper.kalman import follow_kalman

            points = list(map(_compact, follow_kalman(detector(camera.watch(reader)), video.size)))
        else:
            points = list(map(_compact, link(detector(camera.watch(reader)), video.size)))
    seconds = time.perf_counter() - started
    return reader.finished(Track(points, video, reader.frames, seconds, camera.poses, camera.stills()))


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

    detector, frames = StreakDetector(model or DEFAULT_MODEL, device), frames_of(pictures, fps)
    if (first := next(frames, None)) is None:
        return iter(())
    return link(
        detector(with_camera(chain([first], frames)), overlap=False), first.size, LinkerSettings(lag_s=lag_s / 2)
    )
