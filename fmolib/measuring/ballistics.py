"""Fit a flight in three dimensions to one camera's pixels. Gravity sets the scale, and bounces pin it to the floor."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from fmolib.measuring.court import View
from fmolib.measuring.events import Leg
from fmolib.streaks import Floats
from fmolib.synthesis.flight import GRAVITY, Flight, fly

LEAST_POINTS, MAX_POINTS = 6, 40
MAX_FLIGHT_S = 4.0
MAX_DOUBT = 0.1  # no speed is given if its standard deviation is a larger share of it
MAX_MISFIT = 0.008  # of points and of corners, in picture heights
FLOOR_DOUBT_M = 0.03


@dataclass(frozen=True)
class Fit:
    """A flight that starts at `start_s`, and the standard deviation of its first speed as a share of that."""

    start_s: float
    flight: Flight
    doubt: float

    def km_per_h(self, times: Floats) -> Floats:
        path = self.flight
        velocities = np.gradient(path.positions, path.times, axis=0, edge_order=2)
        return 3.6 * np.interp(times - self.start_s, path.times, np.linalg.norm(velocities, axis=1))


def fit_flight(leg: Leg, view: View, misclicked: list[View]) -> Fit | None:
    """None where the points cannot support a speed: too few, no ballistic path fits, or too many do."""
    court, height = view.court, min(view.size)
    times = np.concatenate([arc.times for arc in leg.arcs])
    places = np.concatenate([arc.positions for arc in leg.arcs]) * height
    # Each end's time, and how high the ball is thought to be then, with the standard deviation of that.
    heights = {"bounce": (court.ball_radius_m, FLOOR_DOUBT_M), "hit": (court.contact_m, court.contact_m / 2)}
    anywhere = court.contact_m, court.length_m / 2
    end_times, end_heights, end_doubts = np.transpose(
        [
            (event.time_s, *heights[event.kind]) if event and event.kind in heights else (seen_s, *anywhere)
            for event, seen_s in ((leg.start, times[0]), (leg.end, times[-1]))
        ]
    )
    start_s, every = min(times[0], end_times[0]), -(-len(times) // MAX_POINTS)
    duration_s = max(times[-1], end_times[1]) - start_s
    if len(times) < LEAST_POINTS or duration_s > MAX_FLIGHT_S or view.misfit_px > MAX_MISFIT * height:
        return None
    pixels = np.column_stack([places.real, places.imag])
    first, last = (view.at_height(pixel, z) for pixel, z in zip(pixels[[0, -1]], end_heights))
    times, pixels, noise_px = times[::every] - start_s, pixels[::every], leg.arcs[0].noise * height

    def flight(values: Floats) -> Flight:
        """The values are position, velocity, and how unusual the drag and the spin are."""
        drag = court.drag * np.exp(court.drag_doubt * values[6].clip(-5, 5))
        gravity = GRAVITY * (1 + court.spin * values[7])
        return fly(values[:3], values[3:6], duration_s, drag=drag, gravity=gravity, step_s=duration_s / 59.5)

    def errors(values: Floats, camera: View = view) -> Floats:
        """In standard deviations. Besides the pixels and heights, play is expected to be near the court."""
        path = flight(values)
        seen = (camera.project(path.at(times)) - pixels).ravel() / noise_px
        ends = (path.at(end_times - start_s)[:, 2] - end_heights) / end_doubts
        return np.concatenate([seen, ends, values[:2] / court.length_m, values[6:]])

    guess = np.r_[first, (last - first) / duration_s + (0, 0, GRAVITY * duration_s / 2), 0, 0]
    best = least_squares(errors, guess, method="lm", x_scale="jac", ftol=1e-4, max_nfev=300)
    misfit, speed = np.sqrt(np.mean(best.fun[: pixels.size] ** 2)), np.linalg.norm(best.x[3:6])
    # How the speed would change with each measurement, and so with noise and with corners that are a little off.
    response = best.x[3:6] / speed @ np.linalg.pinv(best.jac)[3:6]
    response[: pixels.size] *= max(misfit, 1)
    shifts = [response @ (errors(best.x, other) - best.fun) for other in misclicked]
    doubt = float(np.linalg.norm([*response, *shifts]) / speed)
    fits = misfit * noise_px < MAX_MISFIT * height and np.abs(best.fun[pixels.size :]).max() < 4
    return Fit(start_s, flight(best.x), doubt) if fits and doubt < MAX_DOUBT else None
