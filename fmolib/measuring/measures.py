"""A track's hits, bounces, shots, rallies and speeds, as tables that can show themselves."""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets, replacing
from fmolib.measuring import tables
from fmolib.measuring.court import View, views_of
from fmolib.measuring.explaining import Account, Venue, account_of, has_play, likeliest
from fmolib.measuring.finding import Backdrop, backdrop_of, checked_views, find_view
from fmolib.measuring.scale import LEAST_POINTS, Stick, scale_of
from fmolib.measuring.sightings import cut_frames, each_ball, main_shot, stretches
from fmolib.measuring.sports import Sport, sport_of
from fmolib.measuring.tables import as_table
from fmolib.streaks import CameraPose, Floats, Pixels, Point, Size, TrackPoint
from fmolib.synthesis.flight import GRAVITY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Court = str | tuple[float, float]
Corners = Sequence[Point] | Floats | None
FIGURE_SUFFIXES = ".png", ".jpg", ".jpeg", ".svg", ".pdf"
LEAST_FITTING = 0.5  # of the flights; if fewer fit the court, something is wrong with it
ODD_G_SHARE = 0.3  # a metre stick's g that is off by this share has a cause


@dataclass(frozen=True, repr=False)
class Measures:
    """What a track says about the play. A value that it cannot support is NaN. docs/measuring.md has the columns.

    Attributes:
        speeds: A row for each sighting.
        events: A row for each hit and bounce, with the speed just after it.
        shots, rallies: A row for each.
        flights: With a scale, a row for each free flight, with its g.
        view: The court and camera, if they were given or found.
        notes: What the user should know, such as that no court was found. Each is a sentence.
        backdrop: Gives the picture that the corners belong to, if there is a video.
        inputs: The files that `save` must not replace.
    """

    speeds: pd.DataFrame
    events: pd.DataFrame
    shots: pd.DataFrame
    rallies: pd.DataFrame
    flights: pd.DataFrame
    view: View | None
    notes: Sequence[str] = ()
    backdrop: Callable[[], Backdrop | None] = field(default=lambda: None, compare=False)
    inputs: Sequence[PathLike] = ()

    @property
    def corners(self) -> Floats | None:
        """(4, 2) pixels: one baseline's ends, then on round the court. None with no court."""
        return self.view.corners.copy() if self.view else None

    def __repr__(self) -> str:
        kinds = self.events.kind
        parts = [f"hits: {sum(kinds == 'hit')}, bounces: {sum(kinds == 'bounce')}, rallies: {len(self.rallies)}"]
        parts += self._top_speed()
        if self.view:
            parts.append(f"km/h for {self.shots.km_per_h.count()} of {len(self.shots)} shots")
        if len(self.flights):
            best = self.flights.loc[(self.flights.gravity_error / self.flights.gravity_m_per_s2).idxmin()]
            parts.append(f"free flights: {len(self.flights)}")
            parts.append(f"surest g {best.gravity_m_per_s2:.2f} +- {best.gravity_error:.2f} m/s2")
        return ". ".join([", ".join(parts), *(note.removesuffix(".") for note in self.notes)])

    def _top_speed(self) -> list[str]:
        """In the best unit that the tables have. Empty if they have no speed."""
        both = pd.concat(
            [table[[*tables.SPEED, "px_per_s"]] for table in (self.speeds, self.events)], ignore_index=True
        )
        if both.km_per_h.count():
            fastest = both.loc[both.km_per_h.idxmax()]
            return [f"top speed {fastest.km_per_h:.1f} km/h (+- {fastest.km_per_h_error:.1f})"]
        if "x_m" in self.speeds and self.speeds.vx_m_per_s.count():
            return [f"top speed {np.hypot(self.speeds.vx_m_per_s, self.speeds.vy_m_per_s).max():.2f} m/s"]
        return [f"top speed {both.px_per_s.max():.0f} px/s"] if both.px_per_s.count() else []

    def save(
        self,
        events: PathLike | None = None,
        speeds: PathLike | None = None,
        plot: PathLike | None = None,
        *,
        shots: PathLike | None = None,
        rallies: PathLike | None = None,
        flights: PathLike | None = None,
        lines: PathLike | None = None,
    ) -> None:
        """Write tables as CSV, and the figures of `plot` and `plot_lines` as PNG, or as a name's suffix says."""
        check_targets(events, speeds, plot, shots, rallies, flights, lines, inputs=self.inputs)
        figures = [(path, draw()) for path, draw in ((plot, self.plot), (lines, self.plot_lines)) if path]
        paths = events, speeds, shots, rallies, flights
        for path, table in zip(paths, (self.events, self.speeds, self.shots, self.rallies, self.flights)):
            if path:
                with replacing(path) as scratch:
                    table.to_csv(scratch, index=False, lineterminator="\n")
        for path, figure in figures:
            with replacing(path) as scratch:
                suffix = Path(path).suffix.lower()
                figure.savefig(scratch, format=suffix[1:] if suffix in FIGURE_SUFFIXES else "png")

    def plot(self) -> "Figure":
        """Speed against time, beside the map of landings if there is a court. With a scale, the motion in metres."""
        from fmolib.measuring import plots

        if "x_m" in self.speeds:
            return plots.plot_motion(self.speeds, self.flights)
        return plots.plot_measures(self.speeds, self.events, self.view)

    def plot_map(self) -> "Figure":
        """The court from above, the same way up as in the video, with each landing and its shot's number."""
        from fmolib.measuring.plots import plot_map

        if not self.view:
            raise InputError("a map needs a court that was found or given")
        return plot_map(self.events, self.view)

    def plot_lines(self) -> "Figure":
        """The fitted lines and the net, on the picture that the corners belong to. With no court, the picture alone."""
        from fmolib.measuring.plots import plot_lines

        return plot_lines(self.backdrop(), self.view)

    def _repr_html_(self) -> str:
        from fmolib.display.plots import as_html

        return as_html(repr(self), self.plot())


def check_request(size: Size, court: Court | None, corners: Corners, scale: Stick | None) -> list[View]:
    """Refuse what cannot be measured, before any long work. Returns the views that the corners allow."""
    has_corners = corners is not None and not (isinstance(corners, Sized) and len(corners) == 0)
    if scale is not None:
        if court is not None or has_corners:
            raise InputError("give a court or a scale, not both")
        scale_of(scale, size)
    if court is None:
        if has_corners:
            raise InputError("corners need a court, such as tennis")
        return []
    sport = sport_of(court)
    if corners is not None and has_corners:
        return views_of(sport, corners, size)
    if not sport.rules:
        raise InputError(f"a {sport.width_m:g}x{sport.length_m:g} court has no lines to look for; give its corners")
    return []


def measure(
    points: Sequence[TrackPoint],
    size: Size,
    court: Court | None = None,
    corners: Corners = (),
    camera: Mapping[int, CameraPose] | None = None,
    stills: Mapping[int, Pixels] | None = None,
    scale: Stick | None = None,
) -> Measures:
    """As `Track.measure`, for any points in a picture of `size`. Without its poses, the `camera` stands still."""
    views, poses = check_request(size, court, corners, scale), camera or {}
    sport = None if court is None else sport_of(court)
    in_play, *others = (stretches(ball, poses) for ball in each_ball(points))
    venue = Venue(size, poses, main_shot(points, poses), sport, None, None if scale is None else scale_of(scale, size))
    backdrop = cache(partial(backdrop_of, {} if stills is None else stills, poses, venue.main_shot, size))
    # A loaded track must decode its stills. To check given corners, that is worth it only if there is play.
    if sport and sport.rules and (not views or has_play(in_play, venue)) and (picture := backdrop()):
        if views:
            views = checked_views(views, picture)
        elif found := find_view(sport, picture):
            views = [found]

    view = likeliest(views, in_play, venue)
    venue = replace(venue, view=view)
    account = account_of(in_play, venue)
    events, shots, rallies = tables.play_rows(account.moments, sport, view, cut_frames(poses, sorted(poses)))
    # Under a sport's rules there is one ball. Any other lies beside the court.
    rest = [] if sport and sport.rules else [account_of(ball, venue) for ball in others if ball]
    for other in rest:
        events += [row | {"rally": None, "shot": None} for row in tables.play_rows(other.moments, sport, view)[0]]

    speeds = pd.concat([pd.DataFrame(), *(part for each in (account, *rest) for part in each.speeds)])
    flights = as_table([row for each in (account, *rest) for row in each.flights], tables.FLIGHT_COLUMNS)
    notes = _court_notes(sport, view, account, has_pictures=bool(sport and not view and stills))
    notes += _camera_notes(shots, venue) + (_scale_notes(flights) if venue.scale else _rate_notes(account))
    return Measures(
        as_table(speeds, tables.SPEED_COLUMNS + (tables.SCALE_COLUMNS if venue.scale else ()), frame=int),
        as_table(events, tables.EVENT_COLUMNS, rally="Int64", shot="Int64"),
        as_table(shots, tables.SHOT_COLUMNS),
        as_table(rallies, tables.RALLY_COLUMNS),
        flights,
        view,
        notes,
        backdrop,
    )


def _court_notes(sport: Sport | None, view: View | None, account: Account, has_pictures: bool) -> list[str]:
    if sport and not view:
        cause = f"No {sport.name} court was found" if has_pictures else "With no video, no court can be found"
        return [f"{cause}, so speeds are in pixels only; give its corners."]
    if not view or not account.flight_count or account.fitted_count >= LEAST_FITTING * account.flight_count:
        return []
    if account.fitted_count:
        few = f"Only {account.fitted_count} of {account.flight_count} flights fit this court, so trust none of them"
    else:
        few = "No flight fits this court"
    return [f"{few}; check the sport, the corners and the frame rate."]


def _camera_notes(shots: list[tables.Row], venue: Venue) -> list[str]:
    elsewhere = sum(venue.poses.get(round(shot["frame"]), CameraPose()).shot != venue.main_shot for shot in shots)
    if venue.view and elsewhere:
        return [f"A cut puts {elsewhere} of the {len(shots)} shots in another view, where there are no km/h or calls."]
    return []


def _rate_notes(account: Account) -> list[str]:
    if account.sped_up:
        return [
            "The frame rate may be wrong: the whole clip falls as if filmed at 25 fps and played at 30 (or 50 at 60), "
            "so km/h is for the slower rate."
        ]
    if account.odd_gravity:
        starts, ends, shares = np.transpose(account.odd_gravity)
        speed_up = np.median(shares) ** -0.5
        return [
            f"The frame rate may be wrong, or the court's size: between {max(starts.min(), 0):.1f} and "
            f"{ends.max():.1f} s, the ball falls as if filmed at {speed_up:.2g} times the stated rate. "
            "Those flights get no km/h."
        ]
    return []


def _scale_notes(flights: pd.DataFrame) -> list[str]:
    if flights.empty:
        return [
            f"No free flight was found, so there is no g: it takes {LEAST_POINTS} sightings on one falling parabola."
        ]
    if (abs(flights.gravity_m_per_s2 / GRAVITY - 1) > ODD_G_SHARE + 2 * flights.gravity_error / GRAVITY).any():
        return [
            f"A flight's g is far from {GRAVITY}: the frame rate may be wrong, or the stick's length in metres, "
            "or the stick is nearer or farther than the ball."
        ]
    return []
