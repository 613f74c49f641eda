"""The default detector: StreakNet on windows of frames, at two scales."""

import cmath
import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch

from fmolib.ball.merging import distinct
from fmolib.ball.outlines import lengthened, outlined
from fmolib.ball.preparing import PreparedFrame, distinct_pictures
from fmolib.ball.steadying import steadied
from fmolib.ball.streaknet import StreakNet, pack
from fmolib.networks.workers import Runner
from fmolib.streaks import Detections, Pixels, Size, Streak
from fmolib.video import Frame
from fmolib.video.motion import halved

TRAINED_FPS = 30
MAX_STRIDE = 8
LEAST_SCORE, OUTLINED, LENGTHENED = 0.04, 0.1, 0.5  # scores
FINE_LOOKS, COARSE_LOOKS = 10, 3
LEAST_COARSE_RADIUS = 1.8  # in coarse pixels; what is smaller is the fine scale's business


def detect_streaks(
    frames: Iterable[Frame], network: StreakNet, pixels: int, device: torch.device, run: Runner
) -> Iterator[Detections]:
    def find(packed: list[Pixels], looks: int, size: Size, least_radius: float) -> list[list[Streak]]:
        spots, described = network(torch.from_numpy(np.stack(packed))[None].to(device), looks)
        described[:, 0].sigmoid_()
        described[:, 7].exp_()
        found: list[list[Streak]] = [[] for _ in packed]
        scale = size[0] / packed[0].shape[1] / 2, size[1] / packed[0].shape[0] / 2
        for frame, row in zip(spots[:, 1].tolist(), described.tolist()):
            if row[0] >= LEAST_SCORE and row[7] >= least_radius:
                found[frame].append(_streak(row, *scale))
        return found

    def detect(job: tuple[list[PreparedFrame], range]) -> list[tuple[PreparedFrame, list[Streak]]]:
        window, wanted = job
        size, views = window[0].size, steadied(window)
        packed = [pack(*view.planes) for view in views]
        fine = find(packed, FINE_LOOKS, size, 0)
        small = [pack(*(halved(halved(plane)) for plane in view.planes)) for view in views]
        coarse = find(small, COARSE_LOOKS, size, LEAST_COARSE_RADIUS)
        for slot in wanted:
            coarse[slot] = [outlined(s, packed, slot, size) if s.score > OUTLINED else s for s in coarse[slot]]
            fine[slot] = [lengthened(s, packed, slot, size) if s.score > LENGTHENED else s for s in fine[slot]]
        return [
            (window[slot], [views[slot].as_filmed(s, size) for s in distinct(fine[slot], coarse[slot])])
            for slot in wanted
        ]

    waiting: dict[int, tuple[PreparedFrame, list[Streak]]] = {}  # interleaved windows finish out of frame order
    due = None
    for results in run(detect, _windows(distinct_pictures(frames, pixels), network.frames)):
        waiting |= {picture.shown[0][0]: (picture, streaks) for picture, streaks in results}
        due = min(waiting) if due is None else due
        while due in waiting:
            picture, streaks = waiting.pop(due)
            due += len(picture.shown)
            yield Detections(
                *picture.shown[0],
                streaks,
                picture.cut,
                picture.clock_s,
                picture.shown[1:],
                picture.planes[0],
                picture.camera,
            )


def _windows(pictures: Iterable[PreparedFrame], length: int) -> Iterator[tuple[list[PreparedFrame], range]]:
    """Windows that never span a cut, each with the slots whose results are new.

    Above 30 fps, windows are interleaved, so that the network sees the motion that it was trained on.
    """
    done: list[PreparedFrame] = []
    block: list[PreparedFrame] = []

    def stride() -> int:
        recent = done + block
        seconds = (recent[-1].clock_s - recent[0].clock_s) / max(len(recent) - 1, 1)
        return min(max(round(1 / (TRAINED_FPS * seconds)), 1), MAX_STRIDE) if seconds else 1

    def split() -> Iterator[tuple[list[PreparedFrame], range]]:
        step = stride()
        for phase in range(min(step, len(block))):
            new = block[phase::step][:length]
            earlier = (done + block[:phase])[::-1][step - 1 :: step][: length - len(new)][::-1]
            known = earlier + new
            mirrored = (known + known[-2:0:-1]) * length  # a shot shorter than the window plays back and forth
            yield mirrored[:length], range(len(earlier), len(known))
        if rest := block[step * length :]:  # the frame rate fell while the block filled
            yield from _windows(rest, length)

    for picture in pictures:
        if picture.cut:
            yield from split() if block else ()
            done, block = [], []
        block.append(picture)
        if len(block) >= length * stride():
            yield from split()
            done, block = block, []
    yield from split() if block else ()


def _streak(row: list[float], scale_x: float, scale_y: float) -> Streak:
    """One row of `StreakNet.look`, in source pixels."""
    score, x, y, cosine, sine, bend_x, bend_y, radius = row
    half = cmath.rect(math.hypot(cosine, sine) / 2, math.atan2(sine, cosine) / 2)
    centre = complex(x, y)
    chord = centre - complex(bend_x, bend_y)
    start, middle, end = (
        ((z.real + 0.5) * scale_x - 0.5, (z.imag + 0.5) * scale_y - 0.5) for z in (chord - half, centre, chord + half)
    )
    return Streak(start, middle, end, radius * math.sqrt(scale_x * scale_y), score)
