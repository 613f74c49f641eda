"""The paper's detector: segment the middle of a few frames, then measure each connected component."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import torch

from fmolib.paper.blobs import best_by_size_and_shape, blobs
from fmolib.paper.enet import ENet
from fmolib.streaks import Detections, Floats, Pixels, Size, Streak
from fmolib.video import Frame, fit_size

Item = TypeVar("Item")
BATCH_PIXELS, MAX_BATCH = 400_000, 4


@dataclass(frozen=True)
class Segmenter:
    """`segment` maps (B, frames, H, W, 3) RGB, of about `pixels` pixels, to (B, H, W) middle frames' probabilities."""

    segment: Callable[[Pixels], Floats]
    frames: int
    pixels: int
    streaks: Callable[[Floats, Size], list[Streak]] = blobs  # what the tracker gets from a frame's probabilities


def enet_segmenter(network: ENet, pixels: int, device: torch.device) -> Segmenter:
    def segment(windows: Pixels) -> Floats:
        return network(torch.from_numpy(windows).to(device)).float().sigmoid().cpu().numpy()

    return Segmenter(segment, network.frames, pixels, best_by_size_and_shape if network.size_and_shape else blobs)


def detect_segments(frames: Iterable[Frame], segmenter: Segmenter, run: Callable) -> Iterator[Detections]:
    """Each frame is resized once, however many windows it is part of. `run` maps over batches of a given size."""

    def detect(windows: list[list[tuple[Frame, Pixels]]]) -> list[Detections]:
        pictures = np.array([[picture for _, picture in window] for window in windows])
        found = []
        for window, probability in zip(windows, segmenter.segment(pictures)):
            frame, _ = window[len(window) // 2]
            found.append(Detections(frame.index, frame.time_s, segmenter.streaks(probability, frame.size), frame.cut))
        return found

    resized = ((frame, frame.rgb(fit_size(frame.size, segmenter.pixels))) for frame in frames)
    windows = centred_windows(resized, segmenter.frames)
    return chain.from_iterable(run(detect, windows, batch_size(segmenter.pixels)))


def batch_size(pixels: int) -> int:
    """Small pictures go several at a time, or starting each of ENet's many layers would cost more than running it."""
    return min(max(round(BATCH_PIXELS / pixels), 1), MAX_BATCH)


def centred_windows(items: Iterable[Item], length: int) -> Iterator[list[Item]]:
    """One window of odd `length` around each item. Past either end, the stream is mirrored."""
    half, stream = length // 2, iter(items)
    if not (first := list(islice(stream, half + 1))):
        return
    places = np.pad(np.arange(len(first)), (half, half + 1 - len(first)), "reflect")  # as in 2, 1, 0, 1, 2
    yield (window := [first[place] for place in places])
    for item in stream:
        yield (window := [*window[1:], item])
    for beyond in range(1, len(first)):  # what lies this far past the last item is what lies as far before it
        yield (window := [*window[1:], window[-2 * beyond]])
