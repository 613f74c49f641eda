"""The studio for a ball: track it, correct the track, and measure the play."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self
from zipfile import ZipFile

import fmolib
from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.streaks import Point, Progress
from fmolib.studio import marks, summaries
from fmolib.studio.lanes import Lane
from fmolib.studio.widget import Data, Download, VideoWidget

if TYPE_CHECKING:
    from fmolib.measuring.measures import Measures

Stick = tuple[Point, Point, float]
MAX_UNDOS = 100


@dataclass(frozen=True)
class Setup:
    """The arguments of `Track.measure`."""

    court: str | tuple[float, float] | None = None
    corners: tuple[Point, ...] = ()
    scale: Stick | None = None


@dataclass
class Version:
    """One state of the work. Undo goes back to the one before.

    Attributes:
        change: What led to it, as the Undo button names it.
        extent: What the page says of a track that was cut short.
        result: What the page shows of `measures`.
        refusal: Why there are no measures, if measuring failed.
    """

    track: fmolib.Track
    setup: Setup
    change: str
    extent: Data
    measures: "Measures | None" = None
    result: Data | None = None
    refusal: str = ""


class Studio(VideoWidget):
    """Track the ball in a video of your own, correct it, measure the play and download the results.

    Args:
        source: A video to start on. Without one, the widget offers an upload and a list of files.
        court: What to measure against at first: a name such as "tennis", or (width, length) in metres.
        fps: The rate at which `source` was filmed, if it is slow motion.
        model: Weights from `fmolib.adapt`, in place of the shipped ones.
        folder: Where the list of files starts. Uploads are kept in its folder `uploads`.
    """

    def __init__(
        self,
        source: PathLike | None = None,
        *,
        court: str | tuple[float, float] | None = None,
        fps: float | None = None,
        model: PathLike | None = None,
        folder: PathLike = ".",
    ) -> None:
        self._versions: list[Version] = []
        self._setup, self._model = Setup(summaries.court_choice(court)), model
        self._first_fps = fps
        self._measuring = Lane()
        super().__init__(source, folder)

    @property
    def track(self) -> fmolib.Track | None:
        """The track that is shown, with its corrections. None until a video has been tracked."""
        return self._versions[-1].track if self._versions else None

    @property
    def measures(self) -> "Measures | None":
        """What was measured from `track`. None until that is done, or if it failed."""
        return self._versions[-1].measures if self._versions else None

    def wait(self) -> Self:
        super().wait()
        self._measuring.wait()
        return self

    def _opened(self) -> None:
        self._versions, self._setup = [], Setup(self._setup.court)  # corners and a stick belong to one video
        fps, self._first_fps = self._first_fps, None
        self._on_track(fps)

    def _described(self) -> Data:
        latest = self._versions[-1] if self._versions else None
        return (latest.extent if latest else {}) | {
            "kind": "ball",
            "courts": summaries.COURT_LABELS,
            "setup": vars(self._setup),
            "fps": latest and latest.track.video.fps,
            "runs": latest and marks.runs_of(point.frame for point in latest.track.points),
            "main_frame": latest and latest.track.main_frame,
            "result": latest and latest.result,
            "refusal": latest and latest.refusal,
            "measuring": bool(latest and not latest.result and not latest.refusal),
            "undo": latest.change if latest and len(self._versions) > 1 else None,
        }

    def _marks(self, frame: int) -> Data:
        if not self._versions:
            return {}
        latest = self._current
        view, caption = marks.view_of(latest.track, frame), ""
        if latest.measures and not latest.setup.scale:
            caption = summaries.caption_at(latest.measures.shots, frame, latest.track.video.fps)
        return marks.ball_marks(latest.track, frame) | {"view": view, "caption": caption}

    def _downloads(self) -> dict[str, Download]:
        track, measures = self.track, self.measures
        if track is None:
            return {}
        downloads = {
            "video": Download("Video with the trail (MP4)", "_tracked.mp4", track.render),
            "track": Download("Positions (CSV)", "_track.csv", lambda path, _: track.save(path)),
        }
        if measures is None:
            return downloads

        if not self._setup.scale:
            downloads = {"report": Download("Report to send (ZIP)", "_report.zip", self._write_report)} | downloads

        def saved(part: str, label: str, suffix: str = ".csv") -> Download:
            def write(path: Path, _: Progress) -> None:
                paths: dict[str, Any] = {part: path}
                measures.save(**paths)

            return Download(label, f"_{part}{suffix}", write)

        tables = {"shots": "Shots", "rallies": "Rallies", "events": "Hits and bounces", "speeds": "Speeds"}
        if self._setup.scale:
            tables = {"speeds": "Motion in metres", "flights": "Flights and g", "events": "Hits and bounces"}
        downloads |= {part: saved(part, f"{name} (CSV)") for part, name in tables.items()}
        return downloads | {"plot": saved("plot", "Plot (PNG)", ".png")}

    def _write_report(self, path: Path, progress: Progress) -> None:
        track, setup = self._current.track, self._current.setup
        with TemporaryDirectory(dir=path.parent) as folder, ZipFile(path, "w") as archive:
            fmolib.report(track, folder, setup.court, setup.corners, progress=progress)
            for file in sorted(Path(folder).iterdir()):
                archive.write(file, file.name)

    @property
    def _current(self) -> Version:
        if not self._versions:
            raise InputError("there is no track yet")
        return self._versions[-1]

    def _keep(self, track: fmolib.Track, change: str, extent: Data | None = None) -> None:
        with self._lock:
            version = Version(track, self._setup, change, self._current.extent if extent is None else extent)
            self._versions = [*self._versions[-MAX_UNDOS:], version]
            self._measure(self._current)

    def _measure(self, version: Version) -> None:
        """In its own lane, so that the user can go on correcting while a long video is measured."""

        def measure(progress: Progress) -> None:
            progress(0, None)  # a later version may be waiting already
            setup = version.setup
            try:
                measures = version.track.measure(setup.court, setup.corners, scale=setup.scale)
                version.result = summaries.of_measures(measures, version.track, has_scale=bool(setup.scale))
                version.measures = measures
            except Exception as error:
                advice = ". Move the corners, or undo them." if setup.corners else ""
                version.refusal = f"Nothing was measured: {self._worded(error)}{advice}"
            self._publish()

        if not version.result and not version.refusal:
            self._measuring.start(measure)
        self._publish()

    def _on_track(self, fps: float | None = None) -> None:
        preview = self._shown

        def work(progress: Progress) -> None:
            source = preview.video.source
            track, extent = self._as_far_as_it_goes(
                lambda: fmolib.track(source, self._model, fps=fps, progress=progress, on_frame=preview.add)
            )
            self._keep(track, "tracking again", extent)

        self._start("Tracking the ball", work)

    def _on_hint(self, frame: int, x: float, y: float) -> None:
        before = self._current.track

        def work(progress: Progress) -> None:
            after = before.with_ball_at(frame, x, y, progress)
            self._notice = summaries.of_correction(before, after)
            self._keep(after, "your click")

        self._start("Tracking from your click", work)

    def _on_delete(self, first: int, last: int) -> None:
        self._begin_edit()
        self._notice = f"Deleted the marks in frames {first} to {last}."
        self._keep(self._current.track.without(first, last), "the deletion")

    def _on_setup(self, court: Any = None, corners: Any = (), scale: Any = None) -> None:
        """It may come while the video is still being tracked, and then waits for the track."""
        with self._lock:
            self._setup = Setup(summaries.court_choice(court), tuple(map(tuple, corners)), scale and tuple(scale))
            self._error = ""
            if self._versions:
                self._keep(self._current.track, "the corners" if corners else "the stick" if scale else "the choice")
            self._publish()

    def _on_undo(self) -> None:
        self._begin_edit()
        with self._lock:
            if len(self._versions) > 1:
                self._notice = f"Undid {self._versions.pop().change}."
                self._setup = self._current.setup
                self._measure(self._current)

    def _begin_edit(self) -> None:
        self._check_idle()
        self._notice = self._error = ""
