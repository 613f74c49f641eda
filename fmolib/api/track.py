"""A finished track, which can save, show, score and measure itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fmolib import formats, metrics
from fmolib.display.overlay import with_trails
from fmolib.display.rendering import VideoResult
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.formats import native
from fmolib.formats.origin import Origin
from fmolib.formats.table import Table
from fmolib.streaks import CameraPose, Pixels, Point, Progress, TrackPoint
from fmolib.video import Frame, Video, frames_of
from fmolib.video.interruption import reread
from fmolib.video.planar import Canvas
from fmolib.video.shots import CameraLog
from fmolib.video.stills import LazyStills, still_frames

if TYPE_CHECKING:  # slow to import, so each waits until it is used
    import pandas as pd
    from matplotlib.figure import Figure

    from fmolib.measuring.measures import Corners, Measures


@dataclass(frozen=True, repr=False)
class Track(VideoResult):
    """Everything that was followed in a video.

    Attributes:
        points: In frame order, and in each frame the ball in play first.
        video: A `NoVideo` if the track has only a size and a rate.
        frames: The numbers of the frames that were read.
        seconds: How long tracking took.
        camera: The camera's pose, by frame. If it is empty, `find_camera` reads the video to find it.
        stills: A few of the frames as RGB, at 720p or less, in which to find the court. If none are given,
            they are decoded when first used. With no video there are none.
        hints: By frame, the pixels at which the user said that the ball is.
        options: The arguments of `fmolib.track` that a correction uses again.
        notes: What loading had to assume. They lead the notes of `measure`.
    """

    points: list[TrackPoint]
    video: Video
    frames: range
    seconds: float
    camera: dict[int, CameraPose] = field(default_factory=dict, compare=False)
    stills: Mapping[int, Pixels] = field(default_factory=dict, compare=False)
    hints: Mapping[int, Point] = field(default_factory=dict, compare=False)
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    notes: Sequence[str] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.stills, dict) and not self.stills and self.video.has_pictures:
            object.__setattr__(self, "stills", LazyStills(self.video, still_frames(self.frames)))

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each object and frame, as in the `csv` format."""
        import pandas as pd

        return pd.DataFrame(native.rows(self.points, self.size), columns=native.COLUMNS)

    def save(self, path: PathLike, format: str = "csv") -> None:
        """Write `csv`, `tracknet`, `fmo`, `mot` or `cvat`."""
        check_targets(path, inputs=self.video.files)
        if format != "csv":
            return formats.write_track(path, format, self.points, self.size, self.frames)
        needed = {*still_frames(self.frames), *(point.frame for point in self.points)}
        origin = Origin(self.size, self.frames, self.video.length, self.video.thumbnail)
        formats.write_csv(path, self.points, origin, {at: self.camera[at] for at in needed if at in self.camera})

    def with_ball_at(self, frame: int, x: float, y: float, progress: Progress | None = None) -> "Track":
        """A new track, whose ball in play passes through this pixel. Only the seconds around it are tracked again."""
        from fmolib.api.correcting import with_ball_at

        return with_ball_at(self, (frame, x, y), progress)

    def without(self, first: int, last: int) -> "Track":
        """A new track with nothing in the frames from `first` to `last`, both included."""
        if not first <= last:
            raise InputError(f"a stretch must not end before it starts, got frames {first} to {last}")
        points = [point for point in self.points if not first <= point.frame <= last]
        hints = {frame: pixel for frame, pixel in self.hints.items() if not first <= frame <= last}
        return replace(self, points=points, hints=hints)

    def _drawn_on(self, frames: Iterable[Frame]) -> Iterator[tuple[float, Canvas]]:
        return with_trails(frames, self.points)

    def plot(self) -> "Figure":
        """The paths on the first frame, or on grey if there is no video, and the height in the picture against time."""
        from fmolib.display.plots import plot_track

        if self.video.has_pictures:
            return plot_track(next(self.video.frames_at([self.frames.start])), self.table)
        grey = np.full((self.size[1], self.size[0], 3), 64, np.uint8)
        return plot_track(next(frames_of([grey], self.video.fps)), self.table)

    def find_camera(self, progress: Progress | None = None) -> None:
        """Fill in `camera` from the video, if the track came without it. With no video, it stands still."""
        if self.points and not self.camera and self.video.has_pictures:
            log = CameraLog()
            for _ in log.watch(reread(self.video, range(self.frames.start, self.points[-1].frame + 1), progress)):
                pass
            self.camera.update(log.poses)
            object.__setattr__(self, "stills", log.stills())

    @cached_property
    def main_frame(self) -> int:
        """The frame in whose pixels `measure` takes corners and a scale: the first of the shot with the most play."""
        from fmolib.measuring.sightings import main_shot

        self.find_camera()
        shot = main_shot(self.points, self.camera)
        return min((frame for frame, pose in self.camera.items() if pose.shot == shot), default=self.frames.start)

    def measure(
        self,
        court: str | tuple[float, float] | None = None,
        corners: "Corners" = (),
        progress: Progress | None = None,
        *,
        scale: tuple[Point, Point, float] | None = None,
    ) -> "Measures":
        """Hits, bounces, shots and rallies. With a court in view, also km/h and line calls.

        Args:
            court: A name from `fmolib.measuring.court.COURTS`, or a rectangle's (width, length) in metres.
            corners: In pixels, in order round the court. Without them, a sport's court is looked for in the video.
            scale: In place of a court, a stick's two ends in pixels and its length in metres.
                If the camera moves, or there are cuts, take pixels from `main_frame`.
        """
        from fmolib.measuring.measures import check_request, measure

        check_request(self.size, court, corners, scale)  # before the video is read
        self.find_camera(progress)
        result = measure(self.points, self.size, court, corners, self.camera, self.stills, scale)
        return replace(result, notes=[*self.notes, *result.notes], inputs=self.video.files)

    def score(self, labels: "Table | list[TrackPoint]", protocol: str | None = None) -> metrics.Score:
        """Compare with a label file or DataFrame, or with a synthetic clip's true track."""
        found, truth = self.labels_beside(labels)
        return metrics.score(found, truth, protocol or metrics.natural_protocol(truth), self.size)

    def labels_beside(self, labels: "Table | list[TrackPoint]") -> tuple[formats.Labels, formats.Labels]:
        """This track and the truth, as `metrics` takes them. Masks are drawn only if the truth has some."""
        size = self.size
        truth = formats.labels_of(labels, size) if isinstance(labels, list) else formats.read_labels(labels, size)
        return formats.labels_of(self.points, size, masks=truth.masks is not None), truth

    def __repr__(self) -> str:
        if not self.points:
            return f"no ball found in {len(self.frames)} frames; point at one with --at FRAME,X,Y (at= in Python)"
        tracked, tracks = len({point.frame for point in self.points}), len({point.track for point in self.points})
        return f"a ball in {tracked} of {len(self.frames)} frames, on {tracks} track{'s' * (tracks != 1)}"
