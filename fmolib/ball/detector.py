"""The default detector: StreakNet on windows of frames, at two scales."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from fmolib.ball.merging import distinct
from fmolib.ball.outlines import lengthened, outlined
from fmolib.ball.preparing import distinct_pictures
from fmolib.ball.skipping import Part, moving_part, whole
from fmolib.ball.steadying import Steadied, steadied
from fmolib.ball.streaknet import StreakNet, pack
from fmolib.ball.windows import Window, windows
from fmolib.networks.devices import choose_device
from fmolib.networks.tuning import tuned
from fmolib.networks.weights import Model
from fmolib.networks.workers import Runner, in_batches, uploaded
from fmolib.streaks import Detections, Floats, Pixels, Size, Streak, rescale
from fmolib.video import Frame
from fmolib.video.motion import halved

LEAST_SCORE = 0.1  # below it, the linker would rather bridge a gap
FINE_LOOKS, COARSE_LOOKS = 8, 4
CPU_BATCH = 1  # windows
LEAST_COARSE_RADIUS = 1.8  # in coarse pixels; what is smaller is the fine scale's business
BySlot = list[list[Streak]]  # for each picture of a window


class StreakFinder:
    """StreakNet, made ready for a device. Call it on frames to stream the candidates in each.

    Args:
        exact: Stay in float32 even where half precision is faster, so that machines agree.
    """

    def __init__(self, model: Model, device: str | None = None, exact: bool = False) -> None:
        self.device, self.pixels = choose_device(device), model.pixels
        self.network = tuned(model.build(StreakNet), self.device, torch.float32 if exact else None)

    def __call__(self, frames: Iterable[Frame], run: Runner | None = None) -> Iterator[Detections]:
        run = run or partial(in_batches, device=self.device)
        jobs = windows(distinct_pictures(frames, self.pixels), self.network.frames)
        waiting: dict[int, Detections] = {}  # interleaved windows finish out of frame order
        due = None
        for results in run(self._detect, jobs, CPU_BATCH):
            waiting |= {found.frame: found for found in results}
            due = min(waiting) if due is None else due
            while found := waiting.pop(due, None):
                due += 1 + len(found.repeats)
                yield found

    def _detect(self, batch: list[Window]) -> list[Detections]:
        views = [steadied(window.pictures) for window in batch]
        packed = [[pack(*view.planes) for view in window] for window in views]
        shrunk = [[pack(*(halved(halved(plane)) for plane in view.planes)) for view in window] for window in views]
        # Both scales are started before either is read, since reading waits for the device.
        fine, coarse = moving_part(np.array(packed)), whole(np.array(shrunk))
        looks = self._look(fine, FINE_LOOKS), self._look(coarse, COARSE_LOOKS)
        size = batch[0].pictures[0].size
        small, large = _found(*looks[0], fine, size, 0), _found(*looks[1], coarse, size, LEAST_COARSE_RADIUS)
        return list(chain.from_iterable(map(_detections, batch, views, packed, small, large)))

    def _look(self, part: Part, looks: int) -> tuple[Tensor, Tensor]:
        return self.network(uploaded(torch.from_numpy(part.packed), self.device), looks)


def _found(spots: Tensor, looks: Tensor, part: Part, size: Size, least_radius: float) -> list[BySlot]:
    """The streaks in each window of a batch."""
    (window, slot, row, column), described = spots.cpu().numpy().T, looks.cpu().numpy().astype(float)
    scores, radii = (1 + np.tanh(described[:, 0] / 2)) / 2, np.exp(described[:, 7])
    paths = rescale(_paths(described) + part.skipped_px(row, column)[:, None], part.size, size)
    zoom = math.sqrt(math.prod(size) / math.prod(part.size))
    found: list[BySlot] = [[[] for _ in pictures] for pictures in part.packed]
    for at in np.flatnonzero((scores >= LEAST_SCORE) & (radii >= least_radius)):
        start, middle, end = map(tuple, paths[at].tolist())
        found[window[at]][slot[at]].append(Streak(start, middle, end, zoom * radii.item(at), scores.item(at)))
    return found


def _paths(described: Floats) -> Floats:
    """(N, 3, 2): the start, middle and end of each streak that `StreakNet.look` described."""
    centre, doubled, bend = described[:, 1:7].copy().view(complex).T
    half = np.abs(doubled) / 2 * np.exp(0.5j * np.angle(doubled))
    points = np.column_stack([centre - bend - half, centre, centre - bend + half])
    return np.stack([points.real, points.imag], axis=-1)


def _detections(
    window: Window, views: list[Steadied], packed: list[Pixels], fine: BySlot, coarse: BySlot
) -> Iterator[Detections]:
    """Both scales' streaks, refined and merged, for each new picture of a window."""
    for slot in window.new:
        picture = window.pictures[slot]
        small = [lengthened(streak, packed, slot, picture.size) for streak in fine[slot]]
        large = [outlined(streak, packed, slot, picture.size) for streak in coarse[slot]]
        streaks = [views[slot].as_filmed(streak, picture.size) for streak in distinct(small, large)]
        (frame, time_s), *repeats = picture.shown
        yield Detections(frame, time_s, streaks, picture.cut, picture.clock_s, repeats, picture.planes, picture.camera)
