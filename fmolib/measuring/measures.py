"""A track's hits, bounces, speeds and line calls, as tables that can show themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets, replacing
from fmolib.measuring.arcs import observations, split
from fmolib.measuring.ballistics import Fit, fit_flight
from fmolib.measuring.court import View, find_court
from fmolib.measuring.events import Event, Leg, legs
from fmolib.measuring.stabilising import POSE_ERROR, by_shot
from fmolib.streaks import CameraPose, Point, Size, TrackPoint, by_track, warp_points

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPEED_COLUMNS = ["frame", "time_s", "track", "px_per_s", "km_per_h"]
EVENT_COLUMNS = [
    *("frame", "time_s", "track", "kind", "x", "y", "px_per_s", "km_per_h", "km_per_h_error"),
    *("court_x_m", "court_y_m", "inside_m", "margin_m", "call"),
]


@dataclass(frozen=True, repr=False)
class Measures:
    """What a track says about the play. A value that it cannot support is NaN.

    Attributes:
        speeds: A row for each point in free flight.
        events: A row for each hit and bounce, with the speed just after it.
        view: The court and camera, if they were given.
        inputs: The files that `save` must not replace.
    """

    speeds: pd.DataFrame
    events: pd.DataFrame
    view: View | None
    inputs: Sequence[PathLike] = ()

    def __repr__(self) -> str:
        kinds, fastest = self.events.kind, self.speeds.km_per_h.max()
        speed = f"{self.speeds.px_per_s.max():.0f} px/s" if pd.isna(fastest) else f"{fastest:.0f} km/h"
        counts = f"hits: {sum(kinds == 'hit')}, bounces: {sum(kinds == 'bounce')}"
        if self.view and pd.isna(fastest):
            speed += " (no flight fits this court well enough for km/h)"
        return f"{counts}, top speed {speed}" if len(self.speeds) else counts

    def save(self, events: PathLike, speeds: PathLike | None = None, plot: PathLike | None = None) -> None:
        """Write the tables as CSV, and the plot as PNG."""
        check_targets(events, speeds, plot, inputs=self.inputs)
        for path, table in ((events, self.events), (speeds, self.speeds)):
            if path:
                with replacing(path) as scratch:
                    table.to_csv(scratch, index=False, lineterminator="\n")
        if plot:
            with replacing(plot) as scratch:
                self.plot().savefig(scratch, format="png")

    def plot(self) -> "Figure":
        """Speed against time, beside the bounces from above if there is a court."""
        from fmolib.measuring.plots import plot_measures

        return plot_measures(self.speeds, self.events, self.view.court if self.view else None)

    def _repr_html_(self) -> str:
        from fmolib.display.plots import as_html

        return as_html(repr(self), self.plot())


def measure(
    points: Sequence[TrackPoint],
    size: Size,
    court: str | tuple[float, float] | None = None,
    corners: Sequence[Point] = (),
    camera: Mapping[int, CameraPose] | None = None,
) -> Measures:
    """As `Track.measure`, for any points in a picture of `size`. Without its poses, the `camera` stands still."""
    view, camera = view_of(court, corners, size), camera or {}
    misclicked = view.misclicked() if view else []
    main_shot = mode([camera.get(point.frame, CameraPose()).shot for point in points] or [0])  # the corners' own
    speeds, events, height = [], [], min(size)
    for shot, track in (part for whole in by_track(points).values() for part in by_shot(whole, camera).items()):
        times, frames = np.array([point.time_s for point in track]), np.array([point.frame for point in track])
        number, known = track[0].track, view if shot == main_shot else None
        for leg in legs(split(*observations(track, height))):
            fit = fit_flight(leg, known, misclicked) if known else None
            speeds += [(frames[at], times[at], number, *speed) for at, *speed in _speeds(leg, fit, times, height)]
            if leg.start and leg.start.kind != "break":
                frame = float(np.interp(leg.start.time_s, times, frames))
                row = _describe(leg.start, leg, fit, known, camera.get(round(frame), CameraPose()), height)
                events.append({"frame": frame, "track": number} | row)
    speed_table = pd.DataFrame(speeds, columns=SPEED_COLUMNS).sort_values("frame", kind="stable", ignore_index=True)
    event_table = pd.DataFrame(events, columns=EVENT_COLUMNS).sort_values("frame", kind="stable", ignore_index=True)
    decimals = dict.fromkeys(EVENT_COLUMNS, 2) | {"time_s": 4, "px_per_s": 0, "km_per_h": 1, "km_per_h_error": 1}
    return Measures(speed_table.round(decimals), event_table.round(decimals), view)


def view_of(court: str | tuple[float, float] | None, corners: Sequence[Point], size: Size) -> View | None:
    if court is None and len(corners):
        raise InputError("corners need a court, such as tennis")
    return None if court is None else View(find_court(court), corners, size)


def _speeds(leg: Leg, fit: Fit | None, times: np.ndarray, height: int) -> Iterator[tuple[int, float, float]]:
    """For each of the track's `times` during the leg: its index, and the speed in px/s and km/h."""
    first, stop = np.searchsorted(times, [leg.arcs[0].times[0] - 1e-6, leg.arcs[-1].times[-1] + 1e-6])
    during = times[first:stop]
    owners = np.searchsorted([arc.times[0] for arc in leg.arcs[1:]], during, side="right")
    px_per_s = np.zeros(len(during))
    for number, arc in enumerate(leg.arcs):
        px_per_s[owners == number] = np.abs(arc.curve(arc.times[0]).deriv()(during[owners == number] - arc.times[0]))
    return zip(range(first, stop), px_per_s * height, fit.km_per_h(during) if fit else during * np.nan)


def _describe(
    event: Event, leg: Leg, fit: Fit | None, view: View | None, pose: CameraPose, height: int
) -> dict[str, object]:
    place = event.position.real * height, event.position.imag * height
    x, y = warp_points([place], pose.homography)[0]
    px_per_s = abs(leg.arcs[0].curve(event.time_s).deriv()(0)) * height
    row: dict[str, object] = {"time_s": event.time_s, "kind": event.kind, "x": x, "y": y, "px_per_s": px_per_s}
    if fit:
        speed = float(fit.km_per_h(np.array(event.time_s)))
        row |= {"km_per_h": speed, "km_per_h_error": speed * fit.doubt}
    if view and event.kind == "bounce":
        spot, inside, margin = view.call(place, (event.error + POSE_ERROR * pose.moved) * height)
        call = "too close" if abs(inside) <= margin else "in" if inside > 0 else "out"
        row |= {"court_x_m": spot[0], "court_y_m": spot[1], "inside_m": inside, "margin_m": margin, "call": call}
    return row
