"""One candidate for each object, however many looks and scales saw it."""

import math

from fmolib.streaks import Point, Streak

MAX_CANDIDATES = 6
SURE = 0.8  # a score


def distinct(fine: list[Streak], coarse: list[Streak]) -> list[Streak]:
    """Best first, without those that lie on a better one: the same object, seen twice or in part.

    A coarse streak wins if it is sure or was traced: the fine scale sees only pieces of something that large.
    """
    ranked = [(s.score, s) for s in fine] + [(s.score + (s.score > SURE or s.segment is not None), s) for s in coarse]
    kept: list[Streak] = []
    for _, streak in sorted(ranked, key=lambda pair: -pair[0]):
        if not any(_overlap(streak, other) for other in kept):
            kept.append(streak)
    return kept[:MAX_CANDIDATES]


def _overlap(a: Streak, b: Streak) -> bool:
    reach = a.radius + b.radius
    return (
        math.dist(a.centre, b.centre) < reach + (a.length + b.length) / 2
        and min(_gap(a.centre, b), _gap(b.centre, a)) < reach
    )


def _gap(point: Point, streak: Streak) -> float:
    """From a point to a streak's chord."""
    start = complex(*streak.start)
    travel, offset = complex(*streak.end) - start, complex(*point) - start
    along = min(max((offset / travel).real, 0), 1) if travel else 0
    return abs(offset - along * travel)
