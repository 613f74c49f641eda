"""A metre stick in place of a court: positions and velocities in metres, and g from each free flight."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fmolib.errors import InputError
from fmolib.measuring.events import Event
from fmolib.measuring.sightings import Sightings
from fmolib.streaks import Floats, Point, Size

Stick = tuple[Point, Point, float]
LEAST_STICK_PX, END_SD_PX = 5.0, 1.0
LEAST_POINTS = 5
NOISE = 0.0015, 0.006  # the least and most that a position is thought to err, in picture heights
ARC_COST, STRAY_COST = 40.0, 25.0  # in squared standard deviations
BEND_SHARE = 0.01  # a lens and perspective bend a flight by up to this share of its extent
MAX_ARC_POINTS = 90
MAX_SIDEWAYS, MAX_GRAVITY_SD = 0.35, 0.2  # as shares of the fall's acceleration; more is no free flight


@dataclass(frozen=True)
class Scale:
    """Metres in the plane of the stick: from its first end, with x to the right and y up."""

    origin: Floats
    m_per_px: float
    sd: float  # as a share

    def metres(self, pixels: Floats) -> Floats:
        return self.per_second(pixels - self.origin)

    def per_second(self, px_per_s: Floats) -> Floats:
        return px_per_s * (self.m_per_px, -self.m_per_px)


def scale_of(stick: Stick, size: Size) -> Scale:
    try:
        (x1, y1), (x2, y2), metres = stick
        ends, metres = np.array([(x1, y1), (x2, y2)], float), float(metres)
    except (TypeError, ValueError):
        raise InputError("scale must be a stick's two ends and its length: ((x1, y1), (x2, y2), metres)") from None
    if not 0 < metres < math.inf:
        raise InputError(f"scale: the length must be above 0 metres, got {metres:g}")
    if not ((ends >= -1) & (ends <= size)).all():
        raise InputError(f"scale: both ends must lie in the {size[0]}x{size[1]} picture")
    if (length_px := math.dist(*ends)) < LEAST_STICK_PX:
        raise InputError(f"scale: the two ends must be at least {LEAST_STICK_PX:g} pixels apart")
    return Scale(ends[0], metres / length_px, math.sqrt(2) * END_SD_PX / length_px)


def free_flights(seen: Sightings, events: list[Event], scale: Scale, height: int) -> Iterator[dict[str, float]]:
    """A row for each stretch that one parabola fits, and that falls."""
    kinks = np.array([event.time_s for event in events if event.kind != "edge"])
    for arc in _joined(_arcs(seen, height), seen, kinks):
        part = _trimmed(seen[arc])
        if len(part) < LEAST_POINTS:
            continue
        (_, velocity, half_acceleration), misses, inverse = _parabola(part.times, scale.metres(part.pixels))
        sideways, gravity = 2 * half_acceleration * (1, -1)
        noise_sd = 2 * math.sqrt(inverse[2, 2] * (misses[:, 1] ** 2).sum() / (len(part) - 3))
        if abs(sideways) < MAX_SIDEWAYS * gravity and noise_sd < MAX_GRAVITY_SD * gravity:
            lost_to_tilt = math.hypot(sideways, gravity) - gravity  # if the camera leans, part of g pulls sideways
            yield {
                "track": part.tracks[0],
                "start_frame": part.frames[0],
                "end_frame": part.frames[-1],
                "start_s": part.times[0],
                "end_s": part.times[-1],
                "vx_m_per_s": velocity[0],
                "vy_m_per_s": velocity[1],
                "gravity_m_per_s2": gravity,
                "gravity_error": math.hypot(noise_sd, scale.sd * gravity, lost_to_tilt),
            }


def _parabola(times: Floats, places: Floats) -> tuple[Floats, Floats, Floats]:
    """The (3, 2) coefficients from the first time on, the misses, and the inverse of the normal matrix."""
    powers = np.vander(times - times[0], 3, increasing=True)
    inverse = np.linalg.pinv(powers.T @ powers)
    coefficients = inverse @ powers.T @ places
    return coefficients, powers @ coefficients - places, inverse


def _trimmed(part: Sightings) -> Sightings:
    """Without the points at either end that a hand or the floor has pushed off the parabola of the rest."""
    while len(part) > LEAST_POINTS + 2:
        coefficients, misses, _ = _parabola(part.times[1:-1], part.pixels[1:-1])
        ends = np.vander(part.times[[0, -1]] - part.times[1], 3, increasing=True) @ coefficients - part.pixels[[0, -1]]
        first, last = np.linalg.norm(ends, axis=1)
        if max(first, last) < 6 * np.sqrt(np.mean(misses**2)) + END_SD_PX:
            break
        part = part[1:] if first > last else part[:-1]
    return part


def _arcs(seen: Sightings, height: int) -> list[slice]:
    """The parabolas that fit best, given a price for each and for each point left out. Dynamic programming."""
    times, places = seen.times, seen.pixels / height
    # A third difference removes any parabola, and leaves noise with 20 times its variance.
    noise = np.clip(np.median(np.linalg.norm(np.diff(places, 3, axis=0), axis=1)) / np.sqrt(20), *NOISE)
    costs, starts = np.zeros(len(times) + 1), np.zeros(len(times) + 1, int)
    for stop in range(1, len(times) + 1):
        first = max(stop - MAX_ARC_POINTS, 0)
        offsets = places[first:stop][::-1] - places[stop - 1]  # newest first, so that sums run over longer arcs
        powers = np.vander(times[first:stop][::-1] - times[stop - 1], 3, increasing=True)
        normal = np.cumsum(powers[:, :, None] * powers[:, None], axis=0) + 1e-12 * np.eye(3)
        moments = np.cumsum(powers[:, :, None] * offsets[:, None], axis=0)
        explained = (np.linalg.solve(normal, moments) * moments).sum(axis=(1, 2))
        unexplained = np.cumsum((offsets**2).sum(axis=1)) - explained
        totals = costs[first:stop][::-1] + ARC_COST + unexplained / noise**2
        totals[0], totals[1:3] = costs[stop - 1] + STRAY_COST, np.inf  # any three points lie on a parabola
        costs[stop], starts[stop] = totals.min(), stop - 1 - totals.argmin()
    stops = [len(times)]
    while stops[-1]:
        stops.append(starts[stops[-1]])
    return [slice(start, stop) for start, stop in pairwise(stops[::-1]) if stop - start > 1]


def _joined(arcs: list[slice], seen: Sightings, kinks: Floats) -> list[Floats]:
    """The sightings of each flight. Arcs with no event between them are one flight if one parabola nearly fits."""
    flights: list[Floats] = []
    for arc in (np.arange(arc.start, arc.stop) for arc in arcs):
        both = seen[np.r_[flights[-1], arc]] if flights else None
        if both and not ((kinks > both.times[1]) & (kinks < both.times[-2])).any():
            misses = np.linalg.norm(_parabola(both.times, both.pixels)[1], axis=1)
            if misses.max() < BEND_SHARE * np.linalg.norm(np.ptp(both.pixels, axis=0)):
                flights[-1] = np.r_[flights[-1], arc]
                continue
        flights.append(arc)
    return flights
