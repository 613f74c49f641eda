"""The default detector: StreakNet on windows of frames, at two scales."""

import cmath
import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import torch

from fmolib.ball.merging import distinct
from fmolib.ball.outlines import lengthened, outlined
from fmolib.ball.preparing import distinct_pictures
from fmolib.ball.steadying import steadied
from fmolib.ball.streaknet import StreakNet, pack
from fmolib.ball.windows import Window, windows
from fmolib.networks.devices import choose_device
from fmolib.networks.tuning import tuned
from fmolib.networks.weights import Model
from fmolib.networks.workers import Runner, overlapped
from fmolib.streaks import Detections, Pixels, Size, Streak, rescale
from fmolib.video import Frame
from fmolib.video.motion import halved

LEAST_SCORE = 0.1  # below it, the linker would rather bridge a gap
FINE_LOOKS, COARSE_LOOKS = 8, 4
LEAST_COARSE_RADIUS = 1.8  # in coarse pixels; what is smaller is the fine scale's business


class StreakFinder:
    """StreakNet, made ready for a device. Call it on frames to stream the candidates in each.

    Args:
        exact: Stay in float32 even where half precision is faster, so that machines agree.
    """

    def __init__(self, model: Model, device: str | None = None, exact: bool = False) -> None:
        self.device, self.pixels = choose_device(device), model.pixels
        self.network = tuned(model.build(StreakNet), self.device, torch.float32 if exact else None)

    def __call__(self, frames: Iterable[Frame], run: Runner | None = None) -> Iterator[Detections]:
        run = run or partial(overlapped, device=self.device)
        waiting: dict[int, Detections] = {}  # interleaved windows finish out of frame order
        due = None
        for results in run(self._detect, windows(distinct_pictures(frames, self.pixels), self.network.frames)):
            waiting |= {found.frame: found for found in results}
            due = min(waiting) if due is None else due
            while found := waiting.pop(due, None):
                due += 1 + len(found.repeats)
                yield found

    def _detect(self, window: Window) -> list[Detections]:
        size, views = window.pictures[0].size, steadied(window.pictures)
        packed = [pack(*view.planes) for view in views]
        shrunk = [pack(*(halved(halved(plane)) for plane in view.planes)) for view in views]
        fine, coarse = (
            self._find(packed, FINE_LOOKS, size, 0),
            self._find(shrunk, COARSE_LOOKS, size, LEAST_COARSE_RADIUS),
        )
        results = []
        for slot in window.new:
            small = [lengthened(streak, packed, slot, size) for streak in fine[slot]]
            large = [outlined(streak, packed, slot, size) for streak in coarse[slot]]
            streaks = [views[slot].as_filmed(streak, size) for streak in distinct(small, large)]
            picture = window.pictures[slot]
            (frame, time_s), *repeats = picture.shown
            results.append(
                Detections(
                    frame, time_s, streaks, picture.cut, picture.clock_s, repeats, picture.planes, picture.camera
                )
            )
        return results

    def _find(self, packed: list[Pixels], looks: int, size: Size, least_radius: float) -> list[list[Streak]]:
        spots, described = self.network(torch.from_numpy(np.stack(packed))[None].to(self.device), looks)
        described[:, 0].sigmoid_()
        described[:, 7].exp_()
        found: list[list[Streak]] = [[] for _ in packed]
        working_size = 2 * packed[0].shape[1], 2 * packed[0].shape[0]
        for frame, row in zip(spots[:, 1].tolist(), described.tolist()):
            if row[0] >= LEAST_SCORE and row[7] >= least_radius:
                found[frame].append(_streak(row, working_size, size))
        return found


def _streak(row: list[float], working_size: Size, size: Size) -> Streak:
    """One row of `StreakNet.look`, in source pixels."""
    score, x, y, cosine, sine, bend_x, bend_y, radius = row
    half = cmath.rect(math.hypot(cosine, sine) / 2, math.atan2(sine, cosine) / 2)
    centre = complex(x, y)
    chord = centre - complex(bend_x, bend_y)
    points = np.array([(z.real, z.imag) for z in (chord - half, centre, chord + half)])
    start, middle, end = map(tuple, rescale(points, working_size, size).tolist())
    return Streak(start, middle, end, radius * math.sqrt(math.prod(size) / math.prod(working_size)), score)
