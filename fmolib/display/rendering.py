"""What the results of tracking and of following share: a video, on which they can draw themselves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fmolib.files import PathLike, check_targets
from fmolib.streaks import Progress, Size
from fmolib.video import Frame, Video, write_video
from fmolib.video.interruption import reread
from fmolib.video.planar import Canvas
from fmolib.video.writing import QUICKEST

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OVERLAY_CRF = 24


class VideoResult(ABC):
    """A result for some `frames` of a `video`."""

    video: Video
    frames: range

    @property
    def size(self) -> Size:
        """The picture's width and height."""
        return self.video.size

    def render(self, path: PathLike, progress: Progress | None = None) -> None:
        """Write the video as an MP4 with its timing and sound, and the result drawn on it."""
        check_targets(path, inputs=self.video.files)
        pictures = self._drawn_on(reread(self.video, self.frames, progress))
        write_video(path, pictures, self.video.played_fps, OVERLAY_CRF, self.video, QUICKEST)

    @abstractmethod
    def _drawn_on(self, frames: Iterable[Frame]) -> Iterator[tuple[float, Canvas]]:
        """When each frame is played, and its picture with the result drawn on a copy."""

    @abstractmethod
    def plot(self) -> "Figure": ...

    def _repr_html_(self) -> str:
        from fmolib.display.plots import as_html

        return as_html(f"{self.video.name}: {self!r}", self.plot())
