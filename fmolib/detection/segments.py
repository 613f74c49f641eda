"""The paper's detector: segment the middle of a few frames, then measure each connected component."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

import cv2
import numpy as np
import torch

from fmolib.detection.workers import Runner
from fmolib.networks.enet import ENet
from fmolib.streaks import Detections, Floats, Mask, Pixels, Size, Streak
from fmolib.video import Frame, fit_size

Item = TypeVar("Item")
THRESHOLD = 0.5
MAX_BLOBS = 12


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

    def detect(batch: list[list[tuple[int, float, Size, Pixels]]]) -> list[Detections]:
        probabilities = segmenter.segment(np.array([[picture for *_, picture in window] for window in batch]))
        middles = (window[len(window) // 2] for window in batch)
        return [
            Detections(index, time_s, list(filter(segmenter.keep, blobs(probability, size))))
            for (index, time_s, size, _), probability in zip(middles, probabilities)
        ]

    resized = ((f.index, f.time_s, f.size, f.rgb(fit_size(f.size, segmenter.pixels))) for f in frames)
    windows = centred_windows(resized, segmenter.frames)
    batches = iter(lambda: list(islice(windows, batch_size(segmenter.pixels))), [])
    return chain.from_iterable(run(detect, batches))


def batch_size(pixels: int) -> int:
    """Small pictures go several at a time, or starting each of ENet's many layers would cost more than running it."""
    return min(max(round(400_000 / pixels), 1), 4)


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


def blobs(probability: Floats, size: Size) -> list[Streak]:
    """The strongest connected components of an (H, W) map, as streaks in a source picture of `size`."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((probability > THRESHOLD).astype(np.uint8))
    scale = np.divide(size, probability.shape[::-1])
    streaks = []
    for label in 1 + np.argsort(-boxes[1:count, cv2.CC_STAT_AREA], kind="stable")[:MAX_BLOBS]:
        left, top, width, height, _ = boxes[label]
        x0, y0 = max(left - 1, 0), max(top - 1, 0)
        box = np.s_[y0 : top + height + 1, x0 : left + width + 1]
        inside = labels[box] == label
        own = np.where(inside | (labels[box] == 0), probability[box], 0).astype(np.float32)
        # Enlarge the probabilities, not the mask, so that its edge falls between working pixels.
        corner = np.floor((x0, y0) * scale).astype(int)
        warp = np.column_stack([np.diag(scale), (np.array([x0, y0]) + 0.5) * scale - 0.5 - corner])
        enlarged = cv2.warpAffine(own, warp, (np.ceil(own.shape[::-1] * scale).astype(int) + 1).tolist())
        mask = Mask(int(corner[0]), int(corner[1]), enlarged > THRESHOLD).clipped(size)
        if mask.area:
            streaks.append(measure(mask, float(own[inside].mean())))
    return streaks


def measure(mask: Mask, score: float = 1.0) -> Streak:
    """The swept disc that best fits a mask. Its axis comes from the second central moments."""
    points = np.argwhere(mask.pixels)[:, ::-1] + (mask.left, mask.top)
    centre = points.mean(axis=0)
    offsets = points - centre
    axis = np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, 1]
    extent = float(np.ptp(offsets @ axis)) + 0.5
    # Solve area = pi r^2 + 2 r (extent - 2 r) for r.
    corners = 4 - math.pi
    radius = (extent - math.sqrt(max(extent**2 - corners * len(points), 0))) / corners
    half = axis * max(extent / 2 - radius, 0)
    (x0, y0), (x, y), (x1, y1) = np.array([centre - half, centre, centre + half]).tolist()
    return Streak((x0, y0), (x, y), (x1, y1), max(radius, 0.5), score, mask)
