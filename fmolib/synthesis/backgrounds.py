"""B of eq. 1: footage to paint streaks on, raw or as running medians."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from fmolib.files import PathLike
from fmolib.streaks import Pixels
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.courts import drawn_court
from fmolib.video import Video, fit_size

BUSY_SPOTS, BUSY_SPACING_PX, MAX_CHANGE = 4000, 4, 60


@dataclass
class Background:
    """A clip held in memory, as (N, H, W, 3) RGB. `weight` says how often it is drawn, relative to other clips."""

    frames: Pixels
    weight: float = 1.0

    @cached_property
    def busy_spots(self) -> np.ndarray:
        """(M, 3) frame, x and y, drawn where the picture changes most: what is not a ball but moves is there."""
        green = self.frames[:, ::BUSY_SPACING_PX, ::BUSY_SPACING_PX, 1].astype(np.int16)
        change = np.abs(np.diff(green, axis=0, prepend=green[:1])).clip(0, MAX_CHANGE).astype(np.float32)
        odds = (change**2 + 1e-3).ravel().cumsum(dtype=float)
        spots = np.searchsorted(odds, np.linspace(0, odds[-1], BUSY_SPOTS, endpoint=False))
        frame, y, x = np.unravel_index(spots, change.shape)
        return np.stack([frame, x * BUSY_SPACING_PX, y * BUSY_SPACING_PX], axis=1)


def running_median(frames: Pixels, window: int = 5) -> Pixels:
    """The per-pixel median of each `window` consecutive frames: (T, ...) in, (T - window + 1, ...) out."""
    if window % 2 == 0 or not 0 < window <= len(frames):
        raise ValueError(f"window must be odd and from 1 to {len(frames)}, got {window}")
    medians = np.empty_like(frames[window - 1 :])
    for first in range(len(medians)):
        ranks = list(frames[first : first + window])
        # Bubble the largest values up with whole-picture minima and maxima: far faster than np.median on bytes.
        for top in range(window - 1, window // 2 - 1, -1):
            for low in range(top):
                pair = ranks[low : low + 2]
                ranks[low : low + 2] = np.minimum(*pair), np.maximum(*pair)
        medians[first] = ranks[window // 2]
    return medians


def read_background(path: PathLike, pixels: int, max_frames: int, weight: float = 1.0) -> Background:
    """Up to `max_frames` of a video at about 30 fps, shrunk to `pixels`."""
    video = Video(path)
    size = fit_size(video.size, min(pixels, video.size[0] * video.size[1]), 2)
    frames = islice(video, 0, max_frames * video.stride, video.stride)
    return Background(np.stack([frame.rgb(size) for frame in frames]), weight)


def drawn_backgrounds(pixels: int, seeds: Sequence[int] = range(6), frames: int = 24) -> list[Background]:
    """The embedded default: one drawn court for each seed, each from its own viewpoint."""
    backgrounds = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        camera = Camera(fit_size((16, 9), pixels), height_m=rng.uniform(3, 8), pitch_deg=rng.uniform(12, 35))
        court = drawn_court(camera, seed, shake_px=rng.uniform(0, 0.6), noise=rng.uniform(1, 4))
        backgrounds.append(Background(np.stack(list(islice(court, frames)))))
    return backgrounds
