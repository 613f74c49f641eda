"""Keep a ball that has come to rest. The network sees only what moves, so its last picture stands in."""

import math
from dataclasses import dataclass, replace

import cv2

from fmolib.streaks import Detections, Pixels, Size, Streak

LEAST_SCORE = 0.5
MAX_SPEED = 0.06  # picture heights a second
MAX_REST_S = 2.0
MAX_WATCHED = 4
LEAST_CONTRAST = 20  # grey levels


@dataclass
class _Watched:
    streak: Streak
    since_s: float
    box: tuple[slice, slice]
    patch: Pixels


class RestWatcher:
    """Remembers where slow, sure candidates were last seen, and offers each again while its pixels stay the same."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._watched: list[_Watched] = []
        self._previous: Detections | None = None

    def update(self, found: Detections) -> list[Streak]:
        """The balls that still lie where they were, and that the detector no longer reports."""
        previous, self._previous = self._previous, found
        if found.luma is None or previous is None or found.cut:
            self._watched = []
            return []
        luma, reach = found.luma, (MAX_SPEED * (found.time_s - previous.time_s) + 0.001) * min(self.size)
        sure = [streak for streak in found.streaks if streak.score >= LEAST_SCORE]
        self._watched = [
            watched
            for watched in self._watched
            if found.time_s - watched.since_s < MAX_REST_S
            and not any(math.dist(watched.streak.centre, streak.centre) < 2 * streak.radius for streak in sure)
            and cv2.norm(luma[watched.box], watched.patch, cv2.NORM_INF) < 0.5 * _contrast(watched.patch)
        ]
        resting = [watched.streak for watched in self._watched]
        for streak in sure:
            if any(math.dist(streak.centre, before.centre) < reach for before in previous.streaks):
                scale = luma.shape[1] / self.size[0]
                x, y, half = (round(value * scale) for value in (*streak.centre, streak.radius + 1.5 / scale))
                box = slice(max(y - half, 0), max(y + half + 1, 0)), slice(max(x - half, 0), max(x + half + 1, 0))
                if luma[box].size and _contrast(luma[box]) >= LEAST_CONTRAST:
                    still = replace(streak, start=streak.centre, end=streak.centre)
                    self._watched.append(_Watched(still, found.time_s, box, luma[box].copy()))
        del self._watched[:-MAX_WATCHED]
        return resting


def _contrast(patch: Pixels) -> int:
    return int(patch.max()) - int(patch.min())
