"""The tracker of section III-D: choose one blob a frame, and let a Kalman filter bridge the frames without one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from filterpy.common import Q_discrete_white_noise
from filterpy.kalman import KalmanFilter

from fmolib.streaks import Detections, Size, Streak, TrackPoint

# Lengths are in picture heights and times in seconds, so that any resolution and frame rate behaves alike.
POSITION_NOISE = 0.004
ACCELERATION_NOISE = 6.0
FIRST_SPEED_NOISE = 1.0
MAX_SPEED = 12.0
MAX_GAP_S = 0.25
LEAST_AREA = 0.003**2
GATE = 4.0  # standard deviations; past it, the ball was hit or this is something else
LEAST_SCORE_TO_START = 0.75


def appeal(streak: Streak, height: float) -> float:
    """How much a blob looks like the ball: size and elongation, as in the paper, and the network's confidence."""
    elongation = 1 + streak.length / (2 * streak.radius)
    # Departure: in real video the largest blob is seldom the ball, so confidence weighs most.
    return 0.5 * math.log(streak.area / height**2 / LEAST_AREA) + 0.5 * math.log(min(elongation, 3)) + 10 * streak.score


class KalmanTracker:
    """Follows one object. `filter` holds (x, x speed, y, y speed) in pixels, or is None while nothing is tracked."""

    def __init__(self, size: Size) -> None:
        self.height = min(size)
        self.filter: KalmanFilter | None = None
        self.track = 0
        self._time_s = 0.0
        self._last: TrackPoint | None = None
        self._held: list[TrackPoint] = []

    def update(self, found: Detections) -> list[TrackPoint]:
        """Take one frame, and return the points that it settles.

        A new track's first point and any predictions are held back until another blob bears them out.
        """
        if self._last and (found.cut or found.time_s - self._last.time_s > MAX_GAP_S and self._missed(found) > 1):
            self.filter, self._last, self._held = None, None, []
        if self.filter:
            self._predict(self.filter, found.time_s - self._time_s)
        self._time_s = found.time_s
        blobs = [streak for streak in found.streaks if streak.area >= LEAST_AREA * self.height**2]
        blobs = [streak for streak in blobs if streak.score >= LEAST_SCORE_TO_START or self.surprise(streak) < GATE]
        if not blobs:
            self._bridge(found)
            return []
        blob = max(blobs, key=lambda streak: appeal(streak, self.height) - 0.5 * min(self.surprise(streak), GATE + 1))
        return self._observe(found, blob)

    def surprise(self, streak: Streak) -> float:
        """The Mahalanobis distance of a blob from the prediction."""
        if self.filter is None:
            return math.inf
        offset = np.array(streak.centre) - self.filter.x[::2, 0]
        return math.sqrt(offset @ np.linalg.solve(self.filter.P[::2, ::2] + self.filter.R, offset))

    def _missed(self, found: Detections) -> int:
        return found.frame - self._last.frame if self._last else 0

    def _predict(self, kalman: KalmanFilter, seconds: float) -> None:
        kalman.F[0, 1] = kalman.F[2, 3] = seconds
        kalman.Q = Q_discrete_white_noise(2, seconds, (ACCELERATION_NOISE * self.height) ** 2, block_size=2)
        kalman.predict()

    def _bridge(self, found: Detections) -> None:
        if self.filter and self._last:
            x, y = self.filter.x[::2, 0].tolist()
            guess = self._last.streak.moved((x, y))
            self._held.append(TrackPoint(found.frame, found.time_s, self.track, guess, "bridged"))

    def _observe(self, found: Detections, blob: Streak) -> list[TrackPoint]:
        last, held = self._last, self._held
        if last and self.filter and self.surprise(blob) < GATE:
            self.filter.update(np.array(blob.centre))
        else:
            self.filter = self._new_filter(blob)
            held = [point for point in held if point.state == "seen"]  # the predictions were wrong
        if last is None or math.dist(blob.centre, last.streak.centre) > MAX_SPEED * self.height * (
            found.time_s - last.time_s
        ):
            self.track += 1
            self._last = TrackPoint(found.frame, found.time_s, self.track, blob)
            self._held = [self._last]
            return []
        step = blob.centre[0] - last.streak.centre[0], blob.centre[1] - last.streak.centre[1]
        self._last, self._held = TrackPoint(found.frame, found.time_s, self.track, blob), []
        return [replace(point, streak=point.streak.heading(step)) for point in [*held, self._last]]

    def _new_filter(self, blob: Streak) -> KalmanFilter:
        kalman = KalmanFilter(dim_x=4, dim_z=2)
        noise = (POSITION_NOISE * self.height + 0.1 * blob.length) ** 2
        kalman.x[::2, 0] = blob.centre
        kalman.H = np.eye(4)[::2]
        kalman.R = np.eye(2) * noise
        kalman.P = np.diag([noise, (FIRST_SPEED_NOISE * self.height) ** 2] * 2)
        return kalman


def follow_kalman(detections: Iterable[Detections], size: Size) -> Iterator[TrackPoint]:
    tracker = KalmanTracker(size)
    repeats: dict[int, Sequence[tuple[int, float]]] = {}
    for found in detections:
        if found.repeats:
            repeats[found.frame] = found.repeats
        for point in tracker.update(found):
            yield point
            yield from (replace(point, frame=frame, time_s=time_s) for frame, time_s in repeats.pop(point.frame, ()))
