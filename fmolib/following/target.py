"""`follow`, and its result: one object's box in every frame."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from fmolib.display.overlay import draw_sighting
from fmolib.display.rendering import VideoResult
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets, replacing
from fmolib.following.follower import LEAST_SIDE, Follower, Sighting
from fmolib.following.poses import Pose
from fmolib.following.variants import find_variant
from fmolib.streaks import Floats, Pixels, Progress
from fmolib.threads import mapped_ahead
from fmolib.video import Frame, Source, Video
from fmolib.video.interruption import InterruptibleFrames

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Frames are shrunk while the target is larger than it need be, or they are large and it is not small.
WORKING_SIDES, WORKING_PIXELS = (64, 160), 960 * 540


@dataclass(frozen=True, repr=False)
class Target(VideoResult):
    """One sighting for each of `frames`. `seconds` is how long following took."""

    sightings: list[Sighting]
    video: Video
    frames: range
    seconds: float

    @property
    def boxes(self) -> Floats:
        """(N, 4) left, top, width and height of the upright box; NaN where the target is absent."""
        return np.array([each.pose.box if each.pose else [np.nan] * 4 for each in self.sightings], float)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for every frame. `angle` is in degrees, clockwise from the first frame."""
        import pandas as pd

        table = pd.DataFrame(self.boxes.round(2), columns=["left", "top", "width", "height"])
        table.insert(0, "frame", self.frames)
        return table.assign(
            angle=[round(each.pose.angle, 1) if each.pose else np.nan for each in self.sightings],
            score=[round(each.score, 3) for each in self.sightings],
            state=[each.state for each in self.sightings],
        )

    def save(self, path: PathLike) -> None:
        """Write the table as CSV."""
        check_targets(path, inputs=self.video.files)
        with replacing(path) as scratch:
            self.table.to_csv(scratch, index=False, lineterminator="\n")

    def _drawn_on(self, frames: Iterable[Frame]) -> Iterator[tuple[float, Pixels]]:
        for frame, sighting in zip(frames, self.sightings):
            picture = frame.rgb().copy()
            draw_sighting(picture, sighting.pose, sighting.state)
            yield frame.played_s, picture

    def plot(self) -> "Figure":
        """The box's middle against the frame number."""
        from fmolib.display.plots import plot_curves

        x, y = (self.boxes[:, :2] + self.boxes[:, 2:] / 2).T.tolist()
        return plot_curves(self.frames, {"x": x, "y": y}, xlabel="frame", ylabel="pixels")

    def __repr__(self) -> str:
        return f"the target in {sum(each.pose is not None for each in self.sightings)} of {len(self.frames)} frames"


def follow(
    source: Source,
    box: Sequence[float] | Floats,
    variant: str = "default",
    *,
    start: float = 0,
    end: float | None = None,
    progress: Progress | None = None,
) -> Target:
    """Follow whatever is in a box on the first frame. The other arguments and the errors are those of `track`.

    Args:
        box: Left, top, width and height, in pixels.
        variant: "default"; the thesis's "ss", "ms", "ms-rot", "ms-rot-e" or "ms-rot-em"; its "long-term";
            or "plain", a detector alone.
    """
    settings, video = find_variant(variant), Video(source, None, start, end)
    first = _checked(box, video)
    wanted = math.sqrt(math.prod(video.size) / WORKING_PIXELS)
    shrink = max(min(wanted, first.side / WORKING_SIDES[0]), first.side / WORKING_SIDES[1], 1)
    size = max(round(video.size[0] / shrink), 1), max(round(video.size[1] / shrink), 1)

    def scaled(pose: Pose, factor: float) -> Pose:
        return pose.changed(factor).at((pose.centre + 0.5 + 0.5j) * factor - 0.5 - 0.5j)

    reader, started = InterruptibleFrames(video, progress), time.perf_counter()
    sightings = [Sighting(first, 1.0, "visible")]
    # The matrices are small, so BLAS's other threads would only spin on the decoder's core.
    with reader.catching_interrupts(), threadpool_limits(1, "blas"):
        pictures = mapped_ahead(lambda frame: frame.rgb(size), reader, ThreadPoolExecutor(1), 2)
        follower = Follower(next(pictures), scaled(first, 1 / shrink).box, settings)
        for picture in pictures:
            seen = follower.update(picture)
            sightings.append(replace(seen, pose=seen.pose and scaled(seen.pose, shrink)))
    return reader.finished(Target(sightings, video, reader.frames, time.perf_counter() - started))


def _checked(box: Sequence[float] | Floats, video: Video) -> Pose:
    if np.shape(box) != (4,) or not all(map(math.isfinite, box)):
        raise InputError(f"box must be four numbers: left, top, width and height; got {box}")
    left, top, width, height = map(float, box)
    named, (right, bottom) = f"the box {left:g},{top:g},{width:g},{height:g}", video.size
    if min(width, height) < LEAST_SIDE:
        raise InputError(f"{named} has too little area; its width and height must be at least {LEAST_SIDE} pixels")
    if not (0 <= left + width / 2 <= right and 0 <= top + height / 2 <= bottom) or width * height > 2 * right * bottom:
        raise InputError(f"{video.name}: {named} lies mostly outside the {right}x{bottom} picture")
    return Pose.of((left, top, width, height))
