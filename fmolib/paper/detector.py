"""The paper's detector: segment the middle of a few frames, then measure each connected component."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import torch

from fmolib.networks.workers import Runner
from fmolib.paper.blobs import blobs
from fmolib.paper.enet import ENet
from fmolib.streaks import Detections, Floats, Pixels, Streak
from fmolib.video import Frame, fit_size

Item = TypeVar("Item")
BATCH_PIXELS, MAX_BATCH = 400_000, 4


@dataclass(frozen=True)
class Segmenter:
    """`segment` maps (B, frames, H, W, 3) RGB, of about `pixels` pixels, to (B, H, W) middle frames' probabilities."""

    segment: Callable[[Pixels], Floats]
    frames: int
    pixels: int
    keep: Callable[[Streak], bool] = lambda streak: True


def enet_segmenter(network: ENet, pixels: int, device: torch.device) -> Segmenter:
    def segment(windows: Pixels) -> Floats:
        return network(torch.from_numpy(windows).to(device)).float().sigmoid().cpu().numpy()

    return Segmenter(segment, network.frames, pixels)


def detect_segments(frames: Iterable[Frame], segmenter: Segmenter, run: Runner) -> Iterator[Detections]:
    """Each frame is resized once, however many windows it is part of."""

    def detect(batch: list[list[tuple[Frame, Pixels]]]) -> list[Detections]:
        probabilities = segmenter.segment(np.array([[picture for _, picture in window] for window in batch]))
        middles = (window[len(window) // 2] for window in batch)
        return [
            Detections(
                frame.index, frame.time_s, list(filter(segmenter.keep, blobs(probability, frame.size))), frame.cut
            )
            for (frame, _), probability in zip(middles, probabilities)
        ]

    resized = ((frame, frame.rgb(fit_size(frame.size, segmenter.pixels))) for frame in frames)
    windows = centred_windows(resized, segmenter.frames)
    batches = iter(lambda: list(islice(windows, batch_size(segmenter.pixels))), [])
    return chain.from_iterable(run(detect, batches))


def batch_size(pixels: int) -> int:
    """Small pictures go several at a time, or starting each of ENet's many layers would cost more than running it."""
    return min(max(round(BATCH_PIXELS / pixels), 1), MAX_BATCH)


def centred_windows(items: Iterable[Item], length: int) -> Iterator[list[Item]]:
    """One window of odd `length` around each item. Past either end, the stream is mirrored."""
    half, held, last = length // 2, {}, 0
    for newest, item in enumerate(chain(items, [None] * half)):
        if item is not None:
            held[newest], last = item, newest
        held.pop(newest - length, None)
        if newest >= half and held:
            mirrored = (last - abs(last - abs(index)) for index in range(newest - length + 1, newest + 1))
            yield [held[max(index, 0)] for index in mirrored]
