"""A finished track, which can save, show, score and measure itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fmolib import formats, metrics
from fmolib.display.overlay import with_trails
from fmolib.files import PathLike, check_targets
from fmolib.formats import native
from fmolib.streaks import CameraPose, Pixels, Point, Progress, TrackPoint
from fmolib.video import Source, Video, write_video
from fmolib.video.interruption import reread
from fmolib.video.shots import CameraLog

if TYPE_CHECKING:  # slow to import, so each waits until it is used
    import pandas as pd
    from matplotlib.figure import Figure

    from fmolib.measuring.measures import Measures


@dataclass(frozen=True, repr=False)
class Track:
    """Everything that was followed in a video.

    Attributes:
        points: In frame order, and in each frame the ball in play first.
        frames: The numbers of the frames that were read.
        seconds: How long tracking took.
        camera: The camera's pose, by frame. If it is empty, measuring reads the video to find it.
        stills: A few of the frames as RGB, at 720p or less, in which to find the court.
    """

    points: list[TrackPoint]
    video: Video
    frames: range
    seconds: float
    camera: dict[int, CameraPose] = field(default_factory=dict, compare=False)
    stills: dict[int, Pixels] = field(default_factory=dict, compare=False)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each object and frame, as in the `csv` format."""
        import pandas as pd

        return pd.DataFrame(native.rows(self.points, self.video.size), columns=native.COLUMNS)

    def save(self, path: PathLike, format: str = "csv") -> None:
        """Write `csv`, `tracknet`, `fmo`, `mot` or `cvat`."""
        check_targets(path, inputs=self.video.files)
        formats.write_track(path, format, self.points, self.video.size, self.frames)

    def render(self, path: PathLike, progress: Progress | None = None) -> None:
        """Write the video as an MP4 with its timing and sound, a ring on each ball and a fading trail."""
        check_targets(path, inputs=self.video.files)
        pictures = with_trails(reread(self.video, self.frames, progress), self.points)
        write_video(path, pictures, self.video.played_fps, sound=self.video)

    def plot(self) -> "Figure":
        """The paths on the first frame, and the height in the picture against time."""
        from fmolib.display.plots import plot_track

        return plot_track(next(iter(self.video)), self.table)

    def measure(
        self,
        court: str | tuple[float, float] | None = None,
        corners: Sequence[Point] = (),
        progress: Progress | None = None,
    ) -> "Measures":
        """Hits, bounces and speeds. With a court and its four corners, also line calls and km/h.

        Args:
            court: A name from `fmolib.measuring.court.COURTS`, or a rectangle's (width, length) in metres.
            corners: In pixels: the two ends of one baseline, then on round the court. If the camera moves, take them
                from the first frame; if there are cuts, from the first frame of the shot with the most play.
        """
        from fmolib.measuring.measures import measure, view_of

        view_of(court, corners, self.video.size)  # refuses bad ones before the video is read
        if self.points and not self.camera:
            log = CameraLog()
            for _ in log.watch(reread(self.video, range(self.frames.start, self.points[-1].frame + 1), progress)):
                pass
            self.camera.update(log.poses)
            self.stills.update(log.stills())
        return replace(measure(self.points, self.video.size, court, corners, self.camera), inputs=self.video.files)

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
        return f"a ball in {tracked} of {len(self.frames)} frames, on {tracks} track{'s' * (tracks != 1)}"

    def _repr_html_(self) -> str:
        from fmolib.display.plots import as_html

        return as_html(f"{self.video.name}: {self!r}", self.plot())


def load(path: PathLike, source: Source) -> Track:
    """Open a track that was saved as `csv`, with the video that it came from."""
    video, points = Video(source), formats.read_points(path)
    return Track(points, video, range(max([video.count or 0, *(point.frame + 1 for point in points[-1:])])), 0.0)
