"""What a fitted path supports: speeds and places, each with its error, and where the frame rate looks wrong."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_propagation

from fmolib.measuring.ballistics import LOG_GRAVITY, PLACE, TIME, between_nodes
from fmolib.measuring.court import View
from fmolib.measuring.events import Event
from fmolib.measuring.fitting import FittedPath, fit_path
from fmolib.measuring.sightings import Sightings
from fmolib.streaks import Floats

KM_PER_H = 3.6  # in one m/s
# The view cannot tell a speed whose standard deviation is a larger share of it: even at the flight's surest moment, or
# at the moment that is asked for. A shuttle slows so fast that the two differ widely.
MAX_FLIGHT_SD, MAX_SPEED_SD = 0.1, 0.33
MODEL_SD = 0.015  # the share by which a speed errs because air and spin are not quite as modelled
LEAST_POINTS = 3  # for a flight to have a speed
ODD_GRAVITY, SURE_SDS, SURE_POINTS = 1.6, 3.0, 8  # gravity is wrong if it is off by this factor, with this much proof


@dataclass(frozen=True)
class Estimates:
    """For each event, and the flight that leaves it. What the fit does not support is NaN.

    Attributes:
        places, place_covariances: (N, 3) and (N, 3, 3), in metres.
        speeds, speed_sds: (N, nodes) in km/h.
        odd_gravity: Where the ball falls as it cannot at this frame rate: the share of 9.81 at which it seems to.
        evidence: How well the path explains the sightings, as log odds.
    """

    times: Floats
    places: Floats
    place_covariances: Floats
    speeds: Floats
    speed_sds: Floats
    over_net_m: Floats
    odd_gravity: Floats
    evidence: float

    def speed(self, flights: NDArray[np.integer], times: Floats) -> tuple[Floats, Floats]:
        """The km/h and its standard deviation, at a time in each of some flights."""
        seconds = np.diff(self.times, append=np.inf)[flights]
        weights = between_nodes((times - self.times[flights]) / np.maximum(seconds, 1e-6), self.speeds.shape[1])
        speeds, sds = ((weights * values[flights]).sum(axis=1) for values in (self.speeds, self.speed_sds))
        sds = np.hypot(sds, MODEL_SD * speeds)
        surest = (self.speed_sds / self.speeds).min(axis=1)[flights]
        known = (surest < MAX_FLIGHT_SD) & (sds < MAX_SPEED_SD * speeds)
        return np.where(known, speeds, np.nan), np.where(known, sds, np.nan)


def estimate(events: list[Event], seen: Sightings, view: View, pose_sd_px: float) -> Estimates | None:
    """None if there is no flight to fit."""
    if not any(event.flies for event in events):
        return None
    path = fit_path(events, seen, view, pose_sd_px)
    free, odd = path, np.zeros(len(events), bool)
    if path.strained.any():
        free = fit_path(_only(events, binary_dilation(path.strained, iterations=2)), seen, view, pose_sd_px, True)
        odd = _falls_oddly(free)
    # Slowed flights, and those that a ramp spoils, would pull on their neighbours.
    sound = ~odd & ~(binary_dilation(odd) & path.strained)
    if odd.any() and any(event.flies for event in _only(events, sound)):
        path = fit_path(_only(events, sound), seen, view, pose_sd_px)
    timed, slowed = path.fits & sound, _placed(free, odd)  # slow motion hides the speed, but not where the ball lands
    placed = _placed(path, timed) | slowed
    values = np.where(slowed[:, None], free.values, path.values)
    covariances = np.where(slowed[:, None, None], free.covariances, path.covariances)
    odd_gravity = np.where(odd, np.exp(free.values[:, LOG_GRAVITY]), np.nan)
    shown = np.where(timed & (path.sightings >= LEAST_POINTS), 1.0, np.nan)
    return Estimates(
        np.maximum.accumulate(np.where(placed, values[:, TIME], [event.time_s for event in events])),
        np.where(placed[:, None], values[:, PLACE], np.nan),
        covariances[:, PLACE, PLACE],
        KM_PER_H * path.speeds * shown[:, None],
        KM_PER_H * path.speed_sds,
        path.over_net_m * shown,
        odd_gravity,
        path.evidence,
    )


def _only(events: list[Event], flights: NDArray[np.bool_]) -> list[Event]:
    return [replace(event, flies=event.flies and kept) for event, kept in zip(events, flights.tolist())]


def _placed(path: FittedPath, good: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The events at either end of a good flight."""
    seen = good & (path.sightings >= LEAST_POINTS)
    return seen | np.roll(seen, 1)


def _falls_oddly(free: FittedPath) -> NDArray[np.bool_]:
    """The flights whose gravity is surely wrong, and the doubtful ones that join on to them."""
    error = np.abs(free.values[:, LOG_GRAVITY])
    sd = np.sqrt(np.abs(free.covariances[:, LOG_GRAVITY, LOG_GRAVITY]))
    odd = free.fits & (error > np.log(ODD_GRAVITY))
    sure = odd & (error - SURE_SDS * sd > np.log(ODD_GRAVITY) / 2) & (free.sightings >= SURE_POINTS)
    return binary_propagation(sure, mask=odd)
