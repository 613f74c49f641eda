"""What users call: track a video, score a track, make a labelled clip."""

import base64
import html
import io
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fmolib import formats, metrics
from fmolib.display.overlay import with_trails
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.formats import native
from fmolib.streaks import Pixels, Progress, TrackPoint
from fmolib.synthesis.scenes import Rally
from fmolib.tracking.linker import link
from fmolib.video import Frame, Source, Video, write_video

if TYPE_CHECKING:  # slow to import, so each waits until it is used
    import pandas as pd
    from matplotlib.figure import Figure

    from fmolib.networks.weights import Model

DEFAULT_MODEL = "streaknet"
TRACKERS = ("linker", "kalman")


@dataclass(frozen=True, repr=False)
class Track:
    """Everything that was followed in a video.

    Attributes:
        points: In frame order, and in each frame the ball in play first.
        frames: How many frames were read.
        seconds: How long tracking took.
    """

    points: list[TrackPoint]
    video: Video
    frames: int
    seconds: float

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each object and frame, as in the `csv` format."""
        import pandas as pd

        return pd.DataFrame(native.rows(self.points, self.video.size), columns=native.COLUMNS)

    def save(self, path: PathLike, format: str = "csv") -> None:
        """Write `csv`, `tracknet` or `fmo`."""
        check_targets(path, inputs=self.video.files)
        formats.write_track(path, format, self.points, self.video.size, self.frames)

    def render(self, path: PathLike, progress: Progress | None = None) -> None:
        """Write the video as an MP4, with a ring on each ball and a fading trail."""
        check_targets(path, inputs=self.video.files)
        write_video(path, with_trails(_reporting(self.video, progress), self.points), self.video.fps)

    def plot(self) -> "Figure":
        """The paths on the first frame, and the height in the picture against time."""
        from fmolib.display.plots import plot_track

        return plot_track(next(iter(self.video)), self.table)

    def score(self, labels: PathLike | list[TrackPoint], protocol: str | None = None) -> metrics.Score:
        """Compare with a label file, or with a synthetic clip's true track."""
        found, truth = self.labels_beside(labels)
        return metrics.score(found, truth, protocol or metrics.natural_protocol(truth), self.video.size)

    def labels_beside(self, labels: PathLike | list[TrackPoint]) -> tuple[formats.Labels, formats.Labels]:
        """This track and the truth, as `metrics` takes them. Masks are drawn only if the truth has some."""
        size = self.video.size
        truth = formats.labels_of(labels, size) if isinstance(labels, list) else formats.read_labels(labels, size)
        return formats.labels_of(self.points, size, masks=truth.masks is not None), truth

    def __repr__(self) -> str:
        tracked, tracks = len({point.frame for point in self.points}), len({point.track for point in self.points})
        return f"a ball in {tracked} of {self.frames} frames, on {tracks} track{'s' * (tracks != 1)}"

    def _repr_html_(self) -> str:
        picture = io.BytesIO()
        self.plot().savefig(picture, format="jpeg")
        source = "data:image/jpeg;base64," + base64.b64encode(picture.getvalue()).decode()
        return f'<p><b>{html.escape(self.video.name)}</b>: {self!r}</p><img src="{source}" alt="The track">'


def track(
    source: Source,
    model: "PathLike | Model | None" = None,
    tracker: str | None = None,
    *,
    fps: float | None = None,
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
        device: "cpu", "cuda" or "mps". By default, the best present.
        exact: Compute in float32 even where half precision is faster.
        progress: Called with the frames done, and their total if it is known.
    """
    if tracker not in (None, *TRACKERS):
        raise InputError(f"tracker must be one of {', '.join(TRACKERS)}, got {tracker!r}")
    video = Video(source, fps)
    from fmolib.detection import Detector

    detector = Detector(model or DEFAULT_MODEL, device, exact)
    frames, started = 0, time.perf_counter()

    def count(done: int, total: int | None) -> None:
        nonlocal frames
        frames = done
        if progress:
            progress(done, total)

    detections = detector(_reporting(video, count))
    if tracker == "kalman" or (tracker is None and detector.segments):
        from fmolib.tracking.kalman import follow_kalman

        points = list(follow_kalman(detections, video.size))
    else:
        points = list(link(detections, video.size))
    return Track(points, video, frames, time.perf_counter() - started)


def evaluate(
    prediction: PathLike, labels: PathLike, source: Source | None = None, protocol: str | None = None
) -> tuple[str, metrics.Score]:
    """Score a saved track against a label file. Returns the protocol (by default, the labels' own) and the score."""
    size = None if source is None else Video(source).size
    truth = formats.read_labels(labels, size)
    protocol, size = protocol or metrics.natural_protocol(truth), size or truth.size
    found = formats.read_labels(prediction, size, masks=protocol.startswith("mask"))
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
    formats.write_track(ends, "csv", points, rally.size, rally.frames)
    formats.write_track(masks, "fmo", points, rally.size, rally.frames)
    return [clip, ends, masks]


def _reporting(video: Video, progress: Progress | None) -> Iterable[Frame]:
    for frame in video:
        yield frame
        if progress:
            progress(frame.index + 1, video.count)
