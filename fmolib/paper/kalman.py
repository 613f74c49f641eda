"""The tracker of section III-D: choose one blob a frame, and let a Kalman filter bridge the frames without one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from filterpy.common import Q_discrete_white_noise
from filterpy.kalman import KalmanFilter

from fmolib.paper.blobs import size_and_shape
from fmolib.streaks import Detections, Size, Streak, TrackPoint

# Lengths are in picture heights and times in seconds, so that any resolution and frame rate behaves alike.
POSITION_NOISE, NOISE_PER_LENGTH = 0.004, 0.1  # a longer streak's middle is less certain
ACCELERATION_NOISE = 6.0
FIRST_SPEED_NOISE = 1.0
MAX_SPEED = 12.0
MAX_GAP_S = 0.25
LEAST_AREA = 0.003**2
GATE = 4.0  # standard deviations; past it, the ball was hit or this is something else
LEAST_SCORE_TO_START = 0.75
SHAPE_WEIGHT, SCORE_WEIGHT, SURPRISE_WEIGHT = 0.5, 10, 0.5  # in choosing among blobs


def appeal(streak: Streak, height: float) -> float:
    """How much a blob looks like the ball: size and elongation, as in the paper, and the network's confidence."""
    # Departure: in real video the largest blob is seldom the ball, so confidence weighs most.
    return SHAPE_WEIGHT * (size_and_shape(streak) - math.log(LEAST_AREA * height**2)) + SCORE_WEIGHT * streak.score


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
        if found.cut or self._is_lost(found):
            self.filter, self._last, self._held = None, None, []
        if self.filter:
            self._predict(self.filter, found.time_s - self._time_s)
        self._time_s = found.time_s
        if candidates := list(filter(self._is_candidate, found.streaks)):
            return self._observe(found, max(candidates, key=self._merit))
        self._bridge(found)
        return []

    def surprise(self, streak: Streak) -> float:
        """The Mahalanobis distance of a blob from the prediction."""
        if self.filter is None:
            return math.inf
        offset = np.array(streak.centre) - self.filter.x[::2, 0]
        return math.sqrt(offset @ np.linalg.solve(self.filter.P[::2, ::2] + self.filter.R, offset))

    def _is_lost(self, found: Detections) -> bool:
        """Whether the ball has been missed for too long. However slow the video, the very next frame is in time."""
        last = self._last
        return last is not None and found.time_s - last.time_s > MAX_GAP_S and found.frame > last.frame + 1

    def _is_candidate(self, blob: Streak) -> bool:
        is_large_enough = blob.area >= LEAST_AREA * self.height**2
        return is_large_enough and (blob.score >= LEAST_SCORE_TO_START or self.surprise(blob) < GATE)

    def _merit(self, blob: Streak) -> float:
        return appeal(blob, self.height) - SURPRISE_WEIGHT * min(self.surprise(blob), GATE + 1)

    def _is_within_reach(self, last: TrackPoint, blob: Streak, time_s: float) -> bool:
        return math.dist(blob.centre, last.streak.centre) <= MAX_SPEED * self.height * (time_s - last.time_s)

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
        if last is None or not self._is_within_reach(last, blob, found.time_s):
            self.track += 1
            self._last = TrackPoint(found.frame, found.time_s, self.track, blob)
            self._held = [self._last]
            return []
        step = blob.centre[0] - last.streak.centre[0], blob.centre[1] - last.streak.centre[1]
        self._last, self._held = TrackPoint(found.frame, found.time_s, self.track, blob), []
        return [replace(point, streak=point.streak.heading(step)) for point in [*held, self._last]]

    def _new_filter(self, blob: Streak) -> KalmanFilter:
        kalman = KalmanFilter(dim_x=4, dim_z=2)
        noise = (POSITION_NOISE * self.height + NOISE_PER_LENGTH * blob.length) ** 2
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
