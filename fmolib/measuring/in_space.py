"""What a fitted path supports: speeds and places, each with its error, and where the frame rate looks wrong."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_opening, binary_propagation

from fmolib.measuring.ballistics import LOG_GRAVITY, PLACE, TIME, between_nodes
from fmolib.measuring.court import View
from fmolib.measuring.events import Event
from fmolib.measuring.fitting import FittedPath, fit_path
from fmolib.measuring.sightings import Sightings
from fmolib.streaks import Floats

KM_PER_H = 3.6  # in one m/s
MODEL_SD = 0.015  # the share by which a speed errs because air and spin are not quite as modelled
LEAST_POINTS = 3  # for a flight to have a speed
ODD_GRAVITY, SURE_SDS, SURE_POINTS = 1.4, 3.0, 8  # gravity is wrong if it is off by this factor, with this much proof
NEIGHBOURS = 4  # flights on either side of a strained one, whose gravity is fitted with it
GRAVITIES = 1 / 150, 20  # the shares of g that a wrong frame rate explains; beyond them, the path is no flight
SPEED_UP, SPEED_UP_SD = 30 / 25, 0.03  # the clip may also have been filmed at 24 fps
SPIN_BIAS = 0.22  # in log g; heavy topspin passes in part for more gravity


@dataclass(frozen=True)
class Estimates:
    """For each event, and the flight that leaves it. What the fit does not support is NaN.

    Attributes:
        places, place_covariances: (N, 3) and (N, 3, 3), in metres.
        speeds, speed_sds: (N, nodes) in km/h.
        odd_gravity: Where the ball falls as it cannot at this frame rate: the share of 9.81 at which it seems to.
        fits: Whether a ball could have made the flight, at the stated frame rate or at another.
        evidence: How well the path explains the sightings, as log odds.
        sped_up: Whether the speeds are those of a clip filmed at 25 fps and played at 30.
    """

    times: Floats
    places: Floats
    place_covariances: Floats
    speeds: Floats
    speed_sds: Floats
    over_net_m: Floats
    odd_gravity: Floats
    fits: NDArray[np.bool_]
    evidence: float
    max_speed_sd: float
    sped_up: bool

    def speed(self, flights: NDArray[np.integer], times: Floats) -> tuple[Floats, Floats]:
        """The km/h and its standard deviation, at a time in each of some flights."""
        seconds = np.diff(self.times, append=np.inf)[flights]
        weights = between_nodes((times - self.times[flights]) / np.maximum(seconds, 1e-6), self.speeds.shape[1])
        speeds, sds = ((weights * values[flights]).sum(axis=1) for values in (self.speeds, self.speed_sds))
        sds = np.hypot(sds, MODEL_SD * speeds)
        known = sds < self.max_speed_sd * speeds
        return np.where(known, speeds, np.nan), np.where(known, sds, np.nan)


def estimate(events: list[Event], seen: Sightings, view: View, pose_sd_px: float) -> Estimates | None:
    """None if there is no flight to fit."""
    if not any(event.flies for event in events):
        return None
    path = fit_path(events, seen, view, pose_sd_px)
    free, odd = path, np.zeros(len(events), bool)
    if path.strained.any():
        suspects = _only(events, binary_dilation(path.strained, iterations=NEIGHBOURS))
        free = fit_path(suspects, seen, view, pose_sd_px, gravity=None)
        odd = _falls_oddly(free)
    if sped_up := _is_sped_up(free, odd, seen):
        path = fit_path(events, seen, view, pose_sd_px, gravity=SPEED_UP**2)
        odd = np.zeros_like(odd)
    # Slowed flights, and those that a ramp spoils, would pull on their neighbours.
    sound = ~odd & ~(binary_dilation(odd) & path.strained)
    if odd.any() and any(event.flies for event in _only(events, sound)):
        path = fit_path(_only(events, sound), seen, view, pose_sd_px)
    timed, slowed = path.fits & sound, _placed(free, odd)  # slow motion hides the speed, but not where the ball lands
    placed = _placed(path, timed) | slowed
    values = np.where(slowed[:, None], free.values, path.values)
    covariances = np.where(slowed[:, None, None], free.covariances, path.covariances)
    # One odd flight among many is a fault of the track, not of the clock.
    blamed = odd if odd.sum() >= timed.sum() else binary_opening(odd, [1, 1])
    odd_gravity = np.where(blamed, np.exp(free.values[:, LOG_GRAVITY]), np.nan)
    shown = np.where(timed & (path.sightings >= LEAST_POINTS), 1.0, np.nan)
    if not view.court.rules:  # any ball is allowed, so an unsure launch may be a shuttle's that drag then slows
        shown[path.speed_sds[:, 0] > view.court.ball.max_speed_sd * path.speeds[:, 0]] = np.nan
    unit = KM_PER_H / SPEED_UP if sped_up else KM_PER_H
    return Estimates(
        np.maximum.accumulate(np.where(placed, values[:, TIME], [event.time_s for event in events])),
        np.where(placed[:, None], values[:, PLACE], np.nan),
        covariances[:, PLACE, PLACE],
        unit * path.speeds * shown[:, None],
        unit * np.hypot(path.speed_sds, sped_up * SPEED_UP_SD * path.speeds),
        path.over_net_m * shown,
        odd_gravity,
        timed | blamed,
        path.evidence,
        view.court.ball.max_speed_sd,
        sped_up,
    )


def _is_sped_up(free: FittedPath, odd: NDArray[np.bool_], seen: Sightings) -> bool:
    """Whether the whole clip falls as 25 fps does when played at 30, or 50 at 60. No other usual rate is near."""
    if odd.sum() < max(3, 0.7 * free.fits.sum()) or not any(abs(fps * seen.step_s - 1) < 0.02 for fps in (30, 60)):
        return False
    error = np.median(free.values[odd, LOG_GRAVITY]) - 2 * np.log(SPEED_UP)
    return bool(abs(error) < SPIN_BIAS)


def _only(events: list[Event], flights: NDArray[np.bool_]) -> list[Event]:
    """The same events, with only those flights left to fit."""
    return [replace(event, flies=event.flies and kept) for event, kept in zip(events, flights.tolist())]


def _placed(path: FittedPath, good: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The events at either end of a good flight."""
    seen = good & (path.sightings >= LEAST_POINTS)
    return seen | np.roll(seen, 1)


def _falls_oddly(free: FittedPath) -> NDArray[np.bool_]:
    """The flights whose gravity is surely wrong, and the doubtful ones that join on to them."""
    log_gravity, (least, most) = free.values[:, LOG_GRAVITY], np.log(GRAVITIES)
    error, sd = np.abs(log_gravity), np.sqrt(np.abs(free.covariances[:, LOG_GRAVITY, LOG_GRAVITY]))
    possible = (least < log_gravity) & (log_gravity < most)
    odd = free.fits & possible & (error > np.log(ODD_GRAVITY) / 2)
    proven = (error > np.log(ODD_GRAVITY)) & (error - SURE_SDS * sd > np.log(ODD_GRAVITY) / 2)
    sure = odd & proven & (free.sightings >= SURE_POINTS)
    return binary_propagation(sure, mask=odd)
