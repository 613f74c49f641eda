"""Fit play as one path in three dimensions, to one camera's pixels.

The unknowns are each event's time and place, and each flight's spin and drag, so the path is continuous by design.
Gravity sets the scale, bounces pin the path to the floor, and the sport says what is usual. Errors follow Student's t
distribution, so a few strays do little harm; the fit is Gauss-Newton with reweighting.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fmolib.measuring.ballistics import (
    END_TIME,
    LOG_GRAVITY,
    PER_EVENT,
    PER_FLIGHT,
    PLACE,
    SHORTEST_S,
    TIME,
    TOPSPIN,
    between_nodes,
    fly_between,
)
from fmolib.measuring.banded import NormalEquations
from fmolib.measuring.court import View
from fmolib.measuring.events import Event
from fmolib.measuring.priors import bounce_errors, first_guess, net_crossing, usual_values
from fmolib.measuring.projection import CENTRE, Projection
from fmolib.measuring.sightings import Sightings
from fmolib.streaks import Floats

ROUNDS, SETTLED = 24, 0.02  # a flight has settled once no value moves by this share of its longest step
MAX_POINTS = 32  # of each flight
DEGREES = 4  # of freedom, in Student's t
NOISE = 0.0007, 0.006  # the least and most that a sighting is thought to err, in picture heights
JITTER_S = 0.0005, 0.008  # the same for its time
MAX_MISS, LEAST_NEAR = 0.008, 0.7  # a path fits if this share of its points lies this near, in picture heights
MAX_ODDNESS = 5.0  # in standard deviations
FAR_OUT = 0.15  # of a court's longer side
FLIGHT_BOUNDS = (-1.5, -1.5, -4, -6), (1.5, 1.5, 2.5, 3)  # the least and most topspin, sidespin, log drag and log g
NET_SD = 0.01  # how far under the net's top a fitted path may pass, in lengths of the court
LOG_GRAVITY_STEP_SD = 0.1  # from one flight to the next
SD_PER_MEDIAN = 1.48  # a normal error's standard deviation, over the median of its size
NUDGE = 1e-5  # the step of the finite differences


@dataclass(frozen=True)
class FittedPath:
    """For each event: its values, as `ballistics` orders them, and the flight that leaves it. NaN if there is none.

    Attributes:
        covariances: (N, 8, 8), with the camera's uncertainty.
        speeds, speed_sds: (N, nodes) in m/s.
        over_net_m: How high the ball's centre is as it crosses the net's plane, if it does.
        fits: Whether the flight passes through its sightings, and is one that the sport's ball could make.
        strained: Whether it fits badly or takes an odd stroke or spin to fit.
        sightings: How many lie on the flight.
        evidence: Roughly, the log odds of the whole path against points that lie anywhere near it.
    """

    values: Floats
    covariances: Floats
    speeds: Floats
    speed_sds: Floats
    over_net_m: Floats
    fits: NDArray[np.bool_]
    strained: NDArray[np.bool_]
    sightings: NDArray[np.integer]
    evidence: float


def fit_path(
    events: list[Event], seen: Sightings, view: View, pose_sd_px: float = 0.0, gravity: float | None = 1.0
) -> FittedPath:
    """At least one event must start a flight.

    Args:
        pose_sd_px: How far off a moving camera's pose may be.
        gravity: As a share of g, by the video's clock. None fits it, for each flight.
    """
    fit = _Fit(events, seen, view, gravity)
    damping, last_step = np.zeros((len(events), 1)), np.zeros_like(fit.values)
    moved = np.ones(len(events), bool)
    for _ in range(ROUNDS):
        fit.linearise(moved[fit.starts] | moved[fit.starts + 1])
        equations = fit.equations()
        step = -equations.solve(equations.gradient, ((1 + damping) / fit.longest_step**2).ravel())
        step = step.reshape(-1, PER_EVENT) / fit.longest_step
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        # As in Levenberg-Marquardt, but event by event: one that swings to and fro is damped.
        swings = (step * last_step).sum(axis=1, keepdims=True) < -0.3 * (last_step**2).sum(axis=1, keepdims=True)
        damping = np.where(swings, 4 * damping + 10, damping / 2)
        moved = np.abs(step).max(axis=1) > SETTLED
        if not moved.any():
            break
        last_step = step * moved[:, None]
        fit.move(last_step * fit.longest_step)
    fit.linearise(moved[fit.starts] | moved[fit.starts + 1])
    return fit.result(pose_sd_px)


class _Fit:
    """The values, and each flight's predictions with their Jacobians. `starts` are the events that start a flight."""

    def __init__(self, events: list[Event], seen: Sightings, view: View, gravity: float | None) -> None:
        self.seen, self.view, self.sport, self.height = seen, view, view.court, min(view.size)
        self.starts = np.flatnonzero([event.flies for event in events])
        self.means, self.sds = usual_values(events, self.sport, gravity)
        self.values = first_guess(events, seen, view, self.means, self.sds, gravity is None)
        reach_m = 0.12 * self.sport.length_m
        self.longest_step = np.tile([0.04, reach_m, reach_m, reach_m / 2, 0.3, 0.3, 0.3, 0.6], (len(events), 1))
        self.joins = np.flatnonzero(np.diff(self.starts) == 1)  # the flights that another follows at once
        self.is_bounce = np.array([event.kind == "bounce" for event in events])
        self.bounces = self.joins[self.is_bounce[self.starts[self.joins] + 1]]  # those of them that end in a bounce
        flights, nodes = len(self.starts), fly_between(self._flights()[:1], self.sport)[0].shape[1]
        self.chosen, self.used = np.zeros((flights, MAX_POINTS), int), np.zeros((flights, MAX_POINTS), bool)
        # Along the last axis: a prediction, then its derivatives by the flight's twelve values.
        self.pixels = np.zeros((flights, MAX_POINTS, 2, 1 + PER_FLIGHT))
        self.velocities = np.zeros((flights, nodes, 3, 1 + PER_FLIGHT))
        self.over_net = np.zeros((flights, 1 + PER_FLIGHT))
        self.points = np.zeros((flights, MAX_POINTS, 3))  # in metres
        self.flow = np.zeros((flights, MAX_POINTS, 2))  # the velocity in the picture, in px/s

    def _flights(self) -> Floats:
        return self.values.ravel()[PER_EVENT * self.starts[:, None] + np.arange(PER_FLIGHT)]

    def move(self, step: Floats) -> None:
        self.values += step
        self.values[:, TOPSPIN:] = self.values[:, TOPSPIN:].clip(*FLIGHT_BOUNDS)
        self.values[:, TIME] = np.maximum.accumulate(self.values[:, TIME])

    def linearise(self, which: NDArray[np.bool_]) -> None:
        """Predict some of the flights anew, a few at a time so that memory stays flat."""
        flights, todo = self._flights(), np.flatnonzero(which)
        for start in range(0, len(todo), 64):
            self._predict(todo[start : start + 64], flights[todo[start : start + 64]])

    def _predict(self, at: NDArray[np.integer], flights: Floats) -> None:
        first, stop = np.searchsorted(self.seen.times, flights[:, [TIME, END_TIME]].T)[..., None]
        offsets = (np.arange(MAX_POINTS) * np.maximum((stop - first - 1) / (MAX_POINTS - 1), 1)).round().astype(int)
        self.used[at], self.chosen[at] = offsets < stop - first, np.minimum(first + offsets, len(self.seen) - 1)
        nudged = flights[:, None] + NUDGE * np.eye(1 + PER_FLIGHT, PER_FLIGHT, -1)
        positions, velocities = fly_between(nudged, self.sport)  # (flights, 13, nodes, 3)

        seconds = np.maximum(flights[:, [END_TIME]] - flights[:, [TIME]], SHORTEST_S)
        shares = (self.seen.times[self.chosen[at]] - flights[:, [TIME]]) / seconds
        weights = between_nodes(shares, positions.shape[2])
        points, moving = weights[:, None] @ positions, weights @ velocities[:, 0]
        points[:, 1 + TIME] -= NUDGE * (1 - shares[..., None]) * moving  # a later start is an earlier share
        points[:, 1 + END_TIME] -= NUDGE * shares[..., None] * moving
        pixels = self.view.project(points)
        self.points[at] = points[:, 0]
        self.flow[at] = (self.view.project(points[:, 0] + NUDGE * moving) - pixels[:, 0]) / NUDGE
        self.pixels[at], self.velocities[at] = _with_derivatives(pixels), _with_derivatives(velocities)
        self.over_net[at] = _with_derivatives(net_crossing(positions))

    def _misses(self) -> Floats:
        return self.pixels[..., 0] - self.seen.pixels[self.chosen]

    def _whitening(self) -> Floats:
        """(flights, points, 2, 2): turns a miss into weighted standard deviations, along the path and across it."""
        speed = np.linalg.norm(self.flow, axis=-1) + 1e-9
        x, y = np.moveaxis(self.flow, -1, 0) / speed
        axes = np.stack([np.stack([x, y], -1), np.stack([-y, x], -1)], -2)
        along, across = np.moveaxis(np.abs(axes @ self._misses()[..., None])[..., 0], -1, 0)
        self.noise_px = jitter_s = 0.0
        if count := self.used.sum():
            # A median gives the spread, and a fit hides part of it.
            spread = SD_PER_MEDIAN / np.sqrt(max(1 - 3 * len(self.starts) / count, 0.3))
            self.noise_px = spread * np.median(across[self.used])
            fast = self.used & (speed >= np.median(speed[self.used]))
            excess = np.sqrt(max((spread * np.median(along[fast])) ** 2 - self.noise_px**2, 0))
            jitter_s = excess / np.median(speed[fast])
        self.noise_px = max(self.noise_px, NOISE[0] * self.height)
        along_sd = np.hypot(self.noise_px, np.clip(jitter_s, *JITTER_S) * speed)
        self.squares = (along / along_sd) ** 2 + (across / self.noise_px) ** 2
        weight = self.used * np.sqrt((DEGREES + 1) / (DEGREES + self.squares))
        return axes * np.stack([weight / along_sd, weight / self.noise_px], -1)[..., None]

    def equations(self) -> NormalEquations:
        """The weighted errors of the usual values, the pixels, the net, the bounces and the clock, in that order."""
        oddness = (self.values - self.means) / self.sds
        weight = _student(oddness**2) ** 2
        weight[:, PLACE][self.sds[:, PLACE] < 0.02] = 1  # a bounce is on the floor, whatever else is wrong
        diagonal, gradient = weight / self.sds**2, weight * oddness / self.sds
        equations = NormalEquations(diagonal.ravel(), gradient.ravel(), PER_EVENT + PER_FLIGHT)
        columns = PER_EVENT * self.starts

        self.whitening = self._whitening()
        self.seen_jacobians = (self.whitening @ self.pixels[..., 1:]).reshape(len(columns), -1, PER_FLIGHT)
        equations.add(columns, self.seen_jacobians, self._whitened(self._misses()))

        # A ball that goes on to bounce or be struck has cleared the net.
        clearance = self.over_net.copy()
        clearance[:, 0] -= self.sport.net_m
        short = np.nan_to_num(clearance) / (NET_SD * self.sport.length_m)
        short *= ((short[:, 0] < 0) * _student(short[:, 0] ** 2))[:, None]
        equations.add(columns, short[:, None, 1:], short[:, :1])

        errors, jacobians = self._bounce_errors()
        weight = _student(errors**2)
        equations.add(columns[self.bounces], jacobians * weight[..., None], errors * weight)

        # The clock runs at one rate from flight to flight, except across a ramp.
        change = np.diff(self.values[self.starts, LOG_GRAVITY])[self.joins, None] / LOG_GRAVITY_STEP_SD
        jacobian = np.diff(np.eye(2 * PER_EVENT)[LOG_GRAVITY::PER_EVENT], axis=0) / LOG_GRAVITY_STEP_SD
        equations.add(columns[self.joins], jacobian * _student(change**2)[..., None], change * _student(change**2))
        return equations

    def _bounce_errors(self) -> tuple[Floats, Floats]:
        return bounce_errors(self.velocities[self.bounces, -1], self.velocities[self.bounces + 1, 0], self.sport.ball)

    def _doubtful_bounces(self, fits: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The events that may be strokes in mid-air, taken for bounces. `fits` is by flight.

        Pinned to the floor, such a stroke lies far behind its player, or kicks the ball as no floor does.
        """
        outside_m = (np.abs(self.values[:, PLACE]) - self.sport.corners[2])[:, :2].max(axis=1)
        doubtful = self.is_bounce & (outside_m > FAR_OUT * max(self.sport.width_m, self.sport.length_m))
        kicks = np.abs(self._bounce_errors()[0]).max(axis=1) > MAX_ODDNESS
        doubtful[self.starts[self.bounces] + 1] |= kicks & fits[self.bounces] & fits[self.bounces + 1]
        return doubtful

    def _whitened(self, misses: Floats) -> Floats:
        return (self.whitening @ misses[..., None]).reshape(len(self.starts), -1)

    def _covariances(self, pose_sd_px: float) -> Floats:
        """(flights, 12, 12): from the noise, and from how the answer would shift with another likely camera."""
        equations, camera, columns = self.equations(), self.view.camera, PER_EVENT * self.starts
        turned = np.eye(len(camera.values))[CENTRE] * pose_sd_px / max(camera.size)
        gradients = []
        for deviation in (*self.view.deviations, *turned):
            other: Projection = replace(camera, values=camera.values + 0.01 * deviation)
            change = self._whitened((other.project(self.points) - self.pixels[..., 0]) / 0.01)
            gradients.append(equations.gradient_of(columns, self.seen_jacobians, change))
        shifts = equations.solve(np.transpose(gradients))[columns[:, None] + np.arange(PER_FLIGHT)]
        # A flight that misses its points by more than the rest is less sure than the weights say.
        misfit = (self.used * np.minimum(self.squares, 20)).sum(axis=1) / np.maximum(2 * self.used.sum(axis=1), 1)
        noise = equations.covariances(columns, PER_FLIGHT) * np.maximum(misfit, 1)[:, None, None]
        return noise + shifts @ shifts.swapaxes(1, 2)

    def result(self, pose_sd_px: float) -> FittedPath:
        covariances, starts = self._covariances(pose_sd_px), self.starts
        speeds = np.linalg.norm(self.velocities[..., 0], axis=-1)
        slopes = (self.velocities[..., :1] * self.velocities[..., 1:]).sum(axis=2) / (speeds[..., None] + 1e-9)
        speed_sds = np.sqrt(np.abs((slopes @ covariances * slopes).sum(axis=-1)))

        allowed_px = np.hypot(MAX_MISS * self.height, 2 * JITTER_S[1] * np.linalg.norm(self.flow, axis=-1))
        allowed_px += 2 * min(self.noise_px, NOISE[1] * self.height)
        near = (self.used & (np.linalg.norm(self._misses(), axis=-1) < allowed_px)).sum(axis=1)
        oddness = np.abs((self.values - self.means) / self.sds)[:, TIME + 1 :]
        oddest = np.maximum(oddness[starts].max(axis=1), oddness[starts + 1, :3].max(axis=1))
        fits = (near >= LEAST_NEAR * self.used.sum(axis=1)) & (oddest < MAX_ODDNESS)
        fits &= self.noise_px < 1.5 * NOISE[1] * self.height
        if not self.sport.rules:  # which would otherwise tell a stroke from a bounce
            doubtful = self._doubtful_bounces(fits)
            fits &= ~doubtful[starts] & ~doubtful[starts + 1]

        def by_event(values: NDArray, blank: float = np.nan) -> NDArray:
            spread = np.full((len(self.values), *values.shape[1:]), blank, values.dtype)
            spread[starts] = values
            return spread

        own = by_event(covariances[:, :PER_EVENT, :PER_EVENT])
        own[starts + 1, :4, :4] = covariances[:, PER_EVENT:, PER_EVENT:]
        strained = by_event(~fits | (oddest > 2), False)
        flights = by_event(speeds), by_event(speed_sds), by_event(self.over_net[:, 0])
        evidence = 2 * near[fits].sum() * np.log(3 * MAX_MISS * self.height / self.noise_px)
        evidence += (DEGREES + 1) * np.log(_student(oddness**2)).sum()
        return FittedPath(self.values, own, *flights, by_event(fits, False), strained, by_event(near, 0), evidence)


def _with_derivatives(nudged: Floats) -> Floats:
    """(flights, 13, ...) results of nudging each value, to (flights, ..., 13): the result, then its derivatives."""
    return np.moveaxis(np.concatenate([nudged[:, :1], (nudged[:, 1:] - nudged[:, :1]) / NUDGE], axis=1), 1, -1)


def _student(squares: Floats) -> Floats:
    """What an error is multiplied by, so that least squares treats it as Student's t does."""
    return np.sqrt((DEGREES + 1) / (DEGREES + 1 + squares))
