"""What needs no camera: the ball's velocity in the picture, and the corner that each event leaves in its path."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fmolib.measuring.events import Event
from fmolib.measuring.sightings import Sightings
from fmolib.streaks import Floats

REACH_S, LEAST_NEIGHBOURS = 0.12, 3  # a parabola is fitted to the points this near, and at least this many a side
MAX_NEIGHBOURS = 120  # a side; it bounds the memory that a high-speed camera's track takes
USUAL_ACCELERATION = 10.0  # picture heights a second squared; it keeps the parabola through a few points plausible
NOISE, STRAY = 0.002, 0.012  # in picture heights


def local_motion(seen: Sightings, times: Floats, spans: Floats, height: int) -> tuple[Floats, Floats]:
    """At each time, the (N, 3, 2) coefficients of a parabola through the nearest sightings within its (N, 2) span.

    Also how far the worst of those lies from the parabola. Both are NaN where a span holds under two sightings.
    """
    reach = min(max(round(REACH_S / seen.step_s), LEAST_NEIGHBOURS), MAX_NEIGHBOURS)
    first, stop = np.searchsorted(seen.times, spans.T)
    start = np.maximum(np.minimum(np.searchsorted(seen.times, times) - reach, stop - 2 * reach - 1), first)
    near = start[:, None] + np.arange(2 * reach + 1)
    used, near = near < stop[:, None], np.minimum(near, len(seen) - 1)
    powers = (seen.times[near] - times[:, None])[..., None] ** np.arange(3) * used[..., None]
    pixels = seen.pixels[near] * used[..., None]
    normal = powers.swapaxes(1, 2) @ powers + np.diag([1e-12, 1e-12, (2 * NOISE / USUAL_ACCELERATION) ** 2])
    parabolas = np.linalg.solve(normal, powers.swapaxes(1, 2) @ pixels)
    parabolas[used.sum(axis=1) < 2] = np.nan
    return parabolas, np.linalg.norm(powers @ parabolas - pixels, axis=2).max(axis=1, initial=0) / height


def spans_between(events: list[Event]) -> Floats:
    """(N + 1, 2): the times before the first event, between each two, and after the last."""
    times = [-np.inf, *(event.time_s for event in events), np.inf]
    return np.column_stack([times[:-1], times[1:]])


def sharpened(events: list[Event], seen: Sightings, height: int) -> tuple[list[Event], Floats, Floats]:
    """Time each event by where the paths before and after it meet. Also its (N, 2) pixel, and the speed after it."""
    times, sds = np.array([(event.time_s, event.time_sd) for event in events]).reshape(-1, 2).T
    spans = spans_between(events)
    (before, miss_before), (after, miss_after) = (
        local_motion(seen, times, part, height) for part in (spans[:-1], spans[1:])
    )
    gap, closing = np.nan_to_num(before - after)[:, :2].swapaxes(0, 1)
    # Least squares for the shift in time that closes the gap, given how sure the network was.
    prior_weight = (2 * (NOISE + np.nan_to_num(miss_before + miss_after)) * height / sds) ** 2
    room = np.minimum(3 * sds, 0.4 * np.minimum(times - spans[:-1, 0], spans[1:, 1] - times))
    shifts = np.clip(-(gap * closing).sum(axis=1) / ((closing**2).sum(axis=1) + prior_weight), -room, room)
    powers = shifts[:, None, None] ** np.arange(3)
    meeting = (powers @ (before + after))[:, 0] / 2
    nearest = seen.pixels_at(times + shifts)
    trusted = np.linalg.norm(powers @ (before - after), axis=2) < 4 * STRAY * height
    speeds = np.linalg.norm(after[:, 1] + 2 * shifts[:, None] * after[:, 2], axis=1)
    timed = [replace(event, time_s=time) for event, time in zip(events, (times + shifts).tolist())]
    return timed, np.where(trusted, meeting, nearest), np.where(miss_after < 2 * STRAY, speeds, np.nan)


def velocities(events: list[Event], seen: Sightings, height: int) -> Floats:
    """(N, 2) px/s at each sighting; NaN where the path is too rough to tell."""
    parabolas, misses = local_motion(seen, seen.times, spans_between(events)[following(events, seen.times)], height)
    return np.where(misses[:, None] < 2 * STRAY, parabolas[:, 1], np.nan)


def following(events: list[Event], times: Floats) -> NDArray[np.integer]:
    """How many events come before each time."""
    return np.searchsorted([event.time_s for event in events], times, side="right")
