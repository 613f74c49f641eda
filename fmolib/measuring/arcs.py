"""Cut a track into smooth arcs. Positions are complex numbers, x + iy, in picture heights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from fmolib.streaks import Floats, TrackPoint

MAX_ARC_S = 1.2
ARC_COST, OUTLIER_COST = 40.0, 25.0  # in squared standard deviations
USUAL_ACCELERATION = 5.0  # picture heights a second squared
NOISE = 0.0012, 0.006  # the least and most that a position is thought to err


@dataclass(frozen=True)
class Arc:
    """Points that one parabola fits."""

    times: Floats
    positions: np.ndarray
    noise: float

    def curve(self, around_s: float, reach_s: float = np.inf) -> Polynomial:
        """Position against time since `around_s`, from the four nearest points and any others within reach."""
        offsets = self.times - around_s
        near = np.abs(offsets) <= max(reach_s, np.sort(np.abs(offsets))[:4][-1])
        powers = np.vander(offsets[near], 3, increasing=True)
        return Polynomial(np.linalg.solve(powers.T @ powers + _prior(self.noise), powers.T @ self.positions[near]))


def observations(points: Sequence[TrackPoint], height: int) -> tuple[Floats, np.ndarray]:
    """When and where one track's ball was seen. A repeated picture counts once, at the time when it was filmed."""
    distinct = [b for a, b in zip([None, *points], points) if not a or b.state == "resting" or a.streak != b.streak]
    times = np.array([point.time_s for point in distinct])
    if len(points) > 1.05 * len(distinct) > 5:
        from scipy.signal import savgol_filter  # slow to import, and seldom needed

        times = savgol_filter(times, min(len(times) - 1 + len(times) % 2, 15), 1)
    seen = [point.state != "bridged" for point in distinct]
    return times[seen], np.array([complex(*point.streak.centre) for point in distinct])[seen] / height


def split(times: Floats, positions: np.ndarray) -> list[Arc]:
    """The arcs that fit best, given a price for each arc and for each point left out. Dynamic programming."""
    if len(times) < 4:
        return []
    # A third difference removes any parabola, and leaves noise with 20 times its variance.
    noise = float(np.clip(np.median(np.abs(np.diff(positions, 3))) / np.sqrt(20), *NOISE))
    costs, starts = np.zeros(len(times) + 1), np.zeros(len(times) + 1, int)
    for stop in range(1, len(times) + 1):
        first = max(min(int(np.searchsorted(times, times[stop - 1] - MAX_ARC_S)), stop - 3), 0)
        offsets = positions[first:stop][::-1] - positions[stop - 1]
        powers = np.vander(times[first:stop][::-1] - times[stop - 1], 3, increasing=True)
        normal = np.cumsum(powers[:, :, None] * powers[:, None], axis=0) + _prior(noise)
        moments = np.cumsum(powers * offsets[:, None], axis=0)
        explained = (np.linalg.solve(normal, moments[..., None])[..., 0] * moments.conj()).real.sum(axis=1)
        totals = costs[first:stop][::-1] + ARC_COST + (np.cumsum(np.abs(offsets) ** 2) - explained) / noise**2
        totals[0] = costs[stop - 1] + OUTLIER_COST
        totals[1:2] = np.inf  # any two points lie on a line
        costs[stop], starts[stop] = totals.min(), stop - 1 - totals.argmin()
    arcs, stop = [], len(times)
    while stop:
        if stop - starts[stop] > 1:
            arcs.append(Arc(times[starts[stop] : stop], positions[starts[stop] : stop], noise))
        stop = starts[stop]
    return arcs[::-1]


def _prior(noise: float) -> Floats:
    """Keeps a short arc's acceleration plausible."""
    return np.diag([0, 1e-12, (2 * noise / USUAL_ACCELERATION) ** 2])
