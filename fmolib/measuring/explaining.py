"""From one ball's sightings to its moments and speeds: propose events, choose among them, and fit the path."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fmolib.measuring import in_picture, network
from fmolib.measuring.court import View
from fmolib.measuring.events import Event, explain
from fmolib.measuring.in_space import Estimates, estimate
from fmolib.measuring.rallies import TimedEvent
from fmolib.measuring.scale import Scale, free_flights
from fmolib.measuring.sightings import Sightings
from fmolib.measuring.sports import Sport
from fmolib.measuring.tables import SCALE_COLUMNS, Row
from fmolib.streaks import CameraPose, Size, warp_points

POSE_SD = 0.0015  # about how far off the pose of a camera that moved may be, in picture heights
SAMPLE_POINTS = 600  # of a stretch; enough to tell whether it is play, and which view fits it
AS_GIVEN_ODDS = 15.0  # the log odds that corners start on a baseline


@dataclass(frozen=True)
class Venue:
    """What is known of the place. The view and the scale hold in the camera shot `main_shot` alone."""

    size: Size
    poses: Mapping[int, CameraPose]
    main_shot: int = 0
    sport: Sport | None = None
    view: View | None = None
    scale: Scale | None = None


@dataclass
class Account:
    """What one ball did.

    Attributes:
        speeds: Parts of the table of speeds.
        odd_gravity: The start, the end and the seeming share of g of each flight that falls as it cannot.
        flight_count, fitted_count: How many flights the view saw, and how many of them fit its court.
        evidence: How well the fitted path explains the sightings, as log odds.
        sped_up: Whether the speeds are those of a clip filmed at 25 fps and played at 30.
    """

    moments: list[TimedEvent] = field(default_factory=list)
    speeds: list[pd.DataFrame] = field(default_factory=list)
    flights: list[Row] = field(default_factory=list)
    odd_gravity: list[tuple[float, float, float]] = field(default_factory=list)
    flight_count: int = 0
    fitted_count: int = 0
    evidence: float = 0.0
    sped_up: bool = False


def has_play(stretches: list[Sightings], venue: Venue) -> bool:
    """Whether the ball is hit or bounces more than once."""
    count = 0
    for seen in stretches:
        count += sum(
            moment.kind not in ("edge", "stop") for moment in account_of([seen[:SAMPLE_POINTS]], venue).moments
        )
        if count > 1:
            return True
    return False


def likeliest(views: list[View], stretches: list[Sightings], venue: Venue) -> View | None:
    """Corners that could start on a baseline or on a sideline are settled by which view explains the play."""
    in_view = [seen for seen in stretches if seen.shot == venue.main_shot]
    if len(views) < 2:
        return next(iter(views), None)
    sample = [seen[:SAMPLE_POINTS] for seen in sorted(in_view, key=len)[-1:]]
    odds = [account_of(sample, replace(venue, view=view)).evidence - view.surprise / 2 for view in views]
    return views[1] if odds[1] > odds[0] + AS_GIVEN_ODDS else views[0]


def account_of(stretches: list[Sightings], venue: Venue) -> Account:
    account, height = Account(), min(venue.size)
    to_fit: list[tuple[Sightings, list[TimedEvent], pd.DataFrame]] = []
    for seen in stretches:
        view, scale = (venue.view, venue.scale) if seen.shot == venue.main_shot else (None, None)
        sport = venue.sport if venue.sport and venue.sport.rules else None
        reading = network.read(seen, venue.size, sport, view.camera if view and sport else None)
        events, pixels, px_per_s = in_picture.sharpened(
            explain(reading, seen, sport.rules if sport else None), seen, height
        )
        moments = [_moment(*parts, seen, venue.poses) for parts in zip(events, pixels.tolist(), px_per_s)]
        speeds = _speeds(events, seen, height, scale, flights_only=bool(sport))
        account.moments += moments
        account.speeds.append(speeds)
        account.flights += free_flights(seen, events, scale, height) if scale else []
        if view:
            to_fit.append((seen, moments, speeds))
    if to_fit and venue.view:
        _add_depth(account, to_fit, venue.view, venue.poses)
    return account


def _moment(
    event: Event, pixel: list[float], px_per_s: float, seen: Sightings, poses: Mapping[int, CameraPose]
) -> TimedEvent:
    frame = float(np.interp(event.time_s, seen.times, seen.frames))
    track = seen.tracks[min(int(np.searchsorted(seen.times, event.time_s)), len(seen) - 1)]
    in_frame = warp_points([(pixel[0], pixel[1])], poses.get(round(frame), CameraPose()).homography)[0]
    return TimedEvent(event, frame, int(track), in_frame, px_per_s)


def _speeds(events: list[Event], seen: Sightings, height: int, scale: Scale | None, flights_only: bool) -> pd.DataFrame:
    velocities = in_picture.velocities(
        [event for event in events if flights_only or event.kind != "edge"], seen, height
    )
    columns = {"frame": seen.frames, "time_s": seen.times, "track": seen.tracks, "px_per_s": np.hypot(*velocities.T)}
    if scale:
        columns |= dict(zip(SCALE_COLUMNS, [*scale.metres(seen.pixels).T, *scale.per_second(velocities).T]))
        return pd.DataFrame(columns)
    in_flight = np.array([False, *(event.flies for event in events)])[in_picture.following(events, seen.times)]
    return pd.DataFrame(columns)[np.isfinite(columns["px_per_s"]) & (in_flight | (not flights_only))].copy()


def _add_depth(
    account: Account,
    parts: list[tuple[Sightings, list[TimedEvent], pd.DataFrame]],
    view: View,
    poses: Mapping[int, CameraPose],
) -> None:
    """Fit all the play that the view sees at once, since it shares one tracker's noise."""
    seen = Sightings.joined([part[0] for part in parts])
    moments = [moment for part in parts for moment in part[1]]
    moved = any(poses.get(frame, CameraPose()).moved for frame in seen.frames.tolist())
    estimates = estimate([moment.event for moment in moments], seen, view, moved * POSE_SD * min(view.size))
    if not estimates:
        return
    _place(moments, estimates, seen)
    for _, _, speeds in parts:
        times = speeds.time_s.to_numpy()
        # A time before the first event gets -1, the last event, which starts no flight and so has no speed.
        flights = np.searchsorted(estimates.times, times, side="right") - 1
        speeds["km_per_h"], speeds["km_per_h_error"] = estimates.speed(flights, times)
    odd = np.flatnonzero(np.isfinite(estimates.odd_gravity))
    account.odd_gravity = list(zip(estimates.times[odd], estimates.times[odd + 1], estimates.odd_gravity[odd]))
    account.flight_count = sum(moment.event.flies for moment in moments)
    account.fitted_count = int(estimates.fits.sum())
    account.evidence, account.sped_up = estimates.evidence, estimates.sped_up


def _place(moments: list[TimedEvent], estimates: Estimates, seen: Sightings) -> None:
    speeds, errors = estimates.speed(np.arange(len(moments)), estimates.times)
    frames = np.interp(estimates.times, seen.times, seen.frames)
    for at, moment in enumerate(moments):
        moment.place, moment.covariance = estimates.places[at], estimates.place_covariances[at]
        moment.km_per_h, moment.km_per_h_error, moment.over_net_m = speeds[at], errors[at], estimates.over_net_m[at]
        if moment.placed:
            moment.event, moment.frame = replace(moment.event, time_s=estimates.times[at]), frames[at]
