"""A few pictures of a video, spread over its tracked frames and decoded only if they are asked for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from fmolib.streaks import Pixels
from fmolib.video.reading import Video
from fmolib.video.shots import MAX_STILLS, still_of


def still_frames(frames: range) -> range:
    """The frames that `CameraLog` keeps as it watches these."""
    while len(frames) > MAX_STILLS:
        frames = frames[::2]
    return frames


class LazyStills(Mapping[int, Pixels]):
    """RGB pictures by frame."""

    def __init__(self, video: Video, frames: Sequence[int]) -> None:
        self._video, self._frames = video, frames

    @cached_property
    def _pictures(self) -> dict[int, Pixels]:
        return {frame.index: still_of(frame) for frame in self._video.frames_at(self._frames)}

    def __getitem__(self, frame: int) -> Pixels:
        return self._pictures[frame]

    def __iter__(self) -> Iterator[int]:
        return iter(self._pictures)

    def __len__(self) -> int:
        return len(self._pictures)
