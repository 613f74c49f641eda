"""What users call: track a video or a live feed, open or score a saved track, make a labelled clip."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from fmolib import formats, metrics
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.reader import Reader
from fmolib.result import Track
from fmolib.streaks import Pixels, Progress, TrackPoint
from fmolib.synthesis.scenes import Rally
from fmolib.tracking.chains import LinkerSettings
from fmolib.tracking.linker import link
from fmolib.video import Source, Video, frames_of, write_video
from fmolib.video.reading import check_fps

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
    from fmolib.detection import Detector

    detector, reader = Detector(model or DEFAULT_MODEL, device, exact), Reader(video, progress)
    started = time.perf_counter()
    with reader.catching_interrupts():
        if tracker == "kalman" or (tracker is None and detector.segments):
            from fmolib.tracking.kalman import follow_kalman

            points = list(map(_compact, follow_kalman(detector(reader), video.size)))
        else:
            points = list(map(_compact, link(detector(reader), video.size)))
    return reader.finished(Track(points, video, reader.frames, time.perf_counter() - started))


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
    from fmolib.detection import Detector

    detector, frames = Detector(model or DEFAULT_MODEL, device), frames_of(pictures, fps)
    if (first := next(frames, None)) is None:
        return iter(())
    return link(detector(chain([first], frames), overlap=False), first.size, LinkerSettings(lag_s=lag_s / 2))


def load(path: PathLike, source: Source) -> Track:
    """Open a track that was saved as `csv`, with the video that it came from."""
    video, points = Video(source), formats.read_points(path)
    return Track(points, video, range(max([video.count or 0, *(point.frame + 1 for point in points[-1:])])), 0.0)


def evaluate(
    prediction: PathLike, labels: PathLike, source: Source | None = None, protocol: str | None = None
) -> tuple[str, metrics.Score]:
    """Score a saved track against a label file. Returns the protocol (by default, one that suits) and the score."""
    size = None if source is None else Video(source).size
    truth = formats.read_labels(labels, size)
    size = size or truth.size
    if Path(prediction).is_file() and not Path(prediction).stat().st_size:
        found = formats.Labels(boxes={})  # how `mot` says that nothing was found
    else:
        masks = (protocol or metrics.natural_protocol(truth)).startswith("mask")
        found = formats.read_labels(prediction, size, masks)
    protocol = protocol or metrics.natural_protocol(truth, found)
    try:
        return protocol, metrics.score(found, truth, protocol, size)
    except InputError as error:
        raise InputError(f"{prediction} against {labels}: {error}") from None


def synthesize(out: PathLike, rally: Rally | None = None, progress: Progress | None = None) -> list[Path]:
    """Write a synthetic rally as CLIP.mp4, its true ends as CLIP_gt.csv and its masks as CLIP_gt.txt."""
    rally, clip = rally or Rally(), Path(out)
    check_targets(clip)
    ends, masks = (clip.with_name(f"{clip.stem}_gt{suffix}") for suffix in (".csv", ".txt"))
    check_targets(ends, masks)
    points: list[TrackPoint] = []

    def frames() -> Iterator[tuple[float, Pixels]]:
        for index, (frame, point) in enumerate(rally):
            points.extend([point] if point else [])
            yield index / rally.fps, frame
            if progress:
                progress(index + 1, rally.frames)

    write_video(clip, frames(), rally.fps, crf=16)
    formats.write_track(ends, "csv", points, rally.size, range(rally.frames))
    formats.write_track(masks, "fmo", points, rally.size, range(rally.frames))
    return [clip, ends, masks]
