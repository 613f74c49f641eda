"""Footage whose ball is known: from a label file, or from the tracker's own track."""

import math
from collections.abc import Mapping
from itertools import islice
from statistics import median

import numpy as np

from fmolib.ball.detector import StreakFinder
from fmolib.ball.learning.footage import Footage
from fmolib.ball.learning.mining import footage_of, moments_in
from fmolib.ball.nodes import Moment, Node
from fmolib.streaks import Streak, rescale
from fmolib.synthesis.backgrounds import Background
from fmolib.video import Video, fit_size

USUAL_RADIUS_PX, USUAL_SHUTTER = 2.0, 0.3  # where neither the labels nor the detector tell
NEAR = 0.01  # picture heights; a candidate this close to a label is that ball
MAX_GAP = 10  # frames; between labels this close, the ball is taken to be somewhere about the straight line


def known_footage(
    video: Video, balls: Mapping[int, Streak | None], finder: StreakFinder, max_frames: int, weight: float
) -> Footage:
    """Up to `max_frames` from the first labelled one on.

    Only the centres of `balls` count, and their radii unless those are 0. None means no ball; no entry, unknown.
    """
    first, size = min(balls, default=0), fit_size(video.size, min(finder.pixels, math.prod(video.size)), 2)
    frames = islice(islice(video, first, max(balls) + 1 if balls else None, video.stride), max_frames)
    clip = Background(np.stack([frame.rgb(size) for frame in frames]), weight)
    moments, scale = moments_in(clip, finder), size[0] / video.size[0]
    places: dict[Moment, tuple[complex, float]] = {}
    empty = set()
    for moment in moments:
        index = first + moment.shown[0][0] * video.stride
        if ball := balls.get(index):
            x, y = rescale(np.array(ball.centre), video.size, size)
            places[moment] = moment.position_of((x, y)), ball.radius * scale
        elif index in balls:
            empty.add(moment)

    known = _ball_nodes([moment for moment in moments if moment not in empty], places) if places else {}
    return footage_of(clip, moments, known, lambda moment: moment in empty)


def _ball_nodes(moments: list[Moment], places: Mapping[Moment, tuple[complex, float]]) -> dict[Moment, Node]:
    """The ball at each place and radius. Where the detector missed it, its streak is guessed from the path."""
    sighted = {moment: node for moment, (place, _) in places.items() if (node := _candidate_at(moment, place))}
    usual_radius = median([node.streak.radius for node in sighted.values()] or [USUAL_RADIUS_PX])
    steps, path = [moment.step for moment in places], [place for place, _ in places.values()]

    def guess(moment: Moment, radius: float) -> Streak:
        before, here, after = np.interp(moment.step + np.array([-0.5, 0, 0.5]), steps, path).tolist()
        half = USUAL_SHUTTER * (after - before) / 2
        return Streak(moment.pixel_of(here - half), moment.pixel_of(here), moment.pixel_of(here + half), radius)

    known = {}
    for moment in moments:
        if moment in places:
            _, radius = places[moment]
            known[moment] = sighted.get(moment) or moment.add(guess(moment, radius or usual_radius))
        elif min(abs(step - moment.step) for step in steps) < MAX_GAP / 2:
            moment.add(guess(moment, usual_radius))  # so that it is not called background
    return known


def _candidate_at(moment: Moment, place: complex) -> Node | None:
    """The detector's own streak, which knows the ball's blur better than a label does."""
    return next(
        (node for node in moment.nodes if node.logit > 0 and abs(place - node.position) < NEAR + abs(node.axis) / 2),
        None,
    )
