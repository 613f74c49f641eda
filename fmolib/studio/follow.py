"""The studio for any other object, which is followed from a box drawn on the first frame."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import fmolib
from fmolib.files import PathLike
from fmolib.streaks import Progress
from fmolib.studio import marks, summaries
from fmolib.studio.widget import Data, Download, VideoWidget

if TYPE_CHECKING:
    from fmolib.following.target import Target


class FollowStudio(VideoWidget):
    """Follow any object in a video of your own, from a box that you draw, and download the results.

    Args:
        source, folder: As for `Studio`.
        variant: Which follower, as for `fmolib.follow`.
    """

    measures = None  # only a ball's track is measured

    def __init__(self, source: PathLike | None = None, *, variant: str = "default", folder: PathLike = ".") -> None:
        self._variant = variant
        self._versions: list[tuple[Target, Data]] = []  # each with its part of `state`
        super().__init__(source, folder)

    @property
    def track(self) -> "Target | None":
        """What `fmolib.follow` returned for the box that is shown. None until there is one."""
        return self._versions[-1][0] if self._versions else None

    def follow(self, box: Sequence[float]) -> Self:
        """As drawing this box does: left, top, width and height on the first frame."""
        preview = self._shown

        def work(progress: Progress) -> None:
            frames = iter(preview.video)

            def keep_pace(done: int, total: int | None) -> None:
                while len(preview) < done:
                    preview.add(next(frames))
                progress(done, total)

            source = preview.video.source
            target, extent = self._as_far_as_it_goes(
                lambda: fmolib.follow(source, box, self._variant, progress=keep_pace)
            )
            self._versions.append((target, extent | {"result": summaries.of_target(target)}))

        self._start("Following the object", work)
        return self

    def _opened(self) -> None:
        self._versions = []

    def _described(self) -> Data:
        target, described = self._versions[-1] if self._versions else (None, {})
        return described | {
            "kind": "follow",
            "runs": target and marks.runs_of(at for at, each in enumerate(target.sightings) if each.pose),
            "undo": "the new box" if len(self._versions) > 1 else None,
        }

    def _marks(self, frame: int) -> Data:
        return marks.target_marks(target, frame) if (target := self.track) else {}

    def _downloads(self) -> dict[str, Download]:
        if (target := self.track) is None:
            return {}

        def save_plot(path: Path, _: Progress) -> None:
            target.plot().savefig(path)

        return {
            "video": Download("Video with the box (MP4)", "_followed.mp4", target.render),
            "boxes": Download("Boxes (CSV)", "_boxes.csv", lambda path, _: target.save(path)),
            "plot": Download("Plot (PNG)", "_plot.png", save_plot),
        }

    def _on_follow(self, box: Sequence[float]) -> None:
        self.follow(box)

    def _on_undo(self) -> None:
        self._check_idle()
        self._versions = self._versions[:-1] or self._versions
        self._notice = self._error = ""
        self._publish()
