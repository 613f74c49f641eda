"""B of eq. 1: footage to paint streaks on, raw or as running medians."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import cv2
import numpy as np

from fmolib.files import PathLike
from fmolib.streaks import Floats, Pixels, Point, Size, TrackPoint, rescale
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.courts import drawn_court
from fmolib.video import Video, fit_size

# The columns of a label. Certainty is 1 for a ball, and 0 for something that is neither a ball nor background.
START, CENTRE, END, RADIUS, CERTAINTY = slice(0, 2), slice(2, 4), slice(4, 6), 6, 7


@dataclass
class Background:
    """A clip held in memory.

    Attributes:
        frames: (N, H, W, 3) RGB.
        balls: (N, K, 8) labels of the real balls known to be in it; NaN where a frame has fewer than K.
        weight: How often it is drawn, relative to other clips.
        decoy_spots: (M, 3) frame, x and y of things that look like a ball and are none.
    """

    frames: Pixels
    balls: Floats
    weight: float = 1.0
    decoy_spots: np.ndarray = field(default_factory=lambda: np.empty((0, 3), int))

    @cached_property
    def busy_spots(self) -> np.ndarray:
        """(M, 3) frame, x and y, drawn where the picture changes most: the hard negatives are there."""
        step = 4
        sparse = np.ascontiguousarray(self.frames[:, ::step, ::step, 1])
        change = np.abs(np.diff(sparse.astype(np.int16), axis=0, prepend=sparse[:1])).clip(0, 60).astype(np.float32)
        odds = (change**2 + 1e-3).ravel().cumsum(dtype=float)
        spots = np.searchsorted(odds, np.linspace(0, odds[-1], 4000, endpoint=False))
        frame, y, x = np.unravel_index(spots, change.shape)
        return np.stack([frame, x * step, y * step], axis=1)

    @cached_property
    def ball_spots(self) -> np.ndarray:
        """(M, 3) frame, x and y of the real balls."""
        frame, slot = np.nonzero(self.balls[..., CERTAINTY] == 1)
        return np.column_stack([frame, self.balls[frame, slot, CENTRE]]).astype(int)


def part_of(background: Background, first: float, last: float) -> Background:
    """The frames from one share of a clip's length to another. It is drawn that much less often."""
    start, stop = (round(share * len(background.frames)) for share in (first, last))
    spots = background.decoy_spots
    spots = spots[(start <= spots[:, 0]) & (spots[:, 0] < stop)] - (start, 0, 0)
    return Background(
        background.frames[start:stop], background.balls[start:stop], background.weight * (last - first), spots
    )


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


def read_background(
    path: PathLike,
    pixels: int,
    max_frames: int,
    weight: float = 1.0,
    balls: Iterable[tuple[TrackPoint, bool]] = (),
    decoys: Iterable[tuple[int, Point]] = (),
) -> Background:
    """Up to `max_frames` of a video at about 30 fps, shrunk to `pixels`. Each of `balls` says if it is certain."""
    video = Video(path)
    size = fit_size(video.size, min(pixels, video.size[0] * video.size[1]), 2)
    skip = video.stride
    frames = np.stack([frame.rgb(size) for frame in islice(video, 0, max_frames * skip, skip)])
    rows: list[list[list[float]]] = [[] for _ in frames]
    for point, certain in balls:
        if point.frame % skip == 0 and point.frame // skip < len(frames):
            streak = point.streak
            ends = rescale(np.array([streak.start, streak.centre, streak.end]), video.size, size)
            rows[point.frame // skip].append([*ends.ravel(), streak.radius * size[0] / video.size[0], certain])
    labels = np.full((len(frames), max(map(len, rows)), 8), np.nan)
    for slots, row in zip(labels, rows):
        slots[: len(row)] = np.reshape(row, (-1, 8))
    spots = np.reshape([(frame // skip, *xy) for frame, xy in decoys if frame % skip == 0], (-1, 3))
    spots[:, 1:] = rescale(spots[:, 1:], video.size, size)
    return Background(frames, labels, weight, spots[spots[:, 0] < len(frames)].astype(int))


def shrunk(background: Background, pixels: int, weight: float) -> Background:
    """The same clip with about `pixels` pixels a frame, in which people and their limbs are ball-sized."""
    old: Size = background.frames.shape[2], background.frames.shape[1]
    new = fit_size(old, min(pixels, old[0] * old[1]), 2)
    balls = background.balls.copy()
    for column in (START, CENTRE, END):
        balls[..., column] = rescale(balls[..., column], old, new)
    balls[..., RADIUS] *= new[0] / old[0]
    balls[..., CERTAINTY] *= balls[..., RADIUS] >= 1
    frames = np.stack([cv2.resize(frame, new, interpolation=cv2.INTER_AREA) for frame in background.frames])
    return Background(frames, balls, weight, (background.decoy_spots * (1, *np.divide(new, old))).astype(int))


def drawn_backgrounds(pixels: int, seeds: Sequence[int] = range(6), frames: int = 24) -> list[Background]:
    """The embedded default: one drawn court for each seed, each from its own viewpoint."""
    backgrounds = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        camera = Camera(fit_size((16, 9), pixels), height_m=rng.uniform(3, 8), pitch_deg=rng.uniform(12, 35))
        court = drawn_court(camera, seed, shake_px=rng.uniform(0, 0.6), noise=rng.uniform(1, 4))
        backgrounds.append(Background(np.stack(list(islice(court, frames))), np.empty((frames, 0, 8))))
    return backgrounds
