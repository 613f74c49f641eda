"""What a network finds in training footage: real balls to learn from, and hard negatives to unlearn."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from fmolib.ball.chains import LinkerSettings, all_chains
from fmolib.ball.detector import StreakFinder
from fmolib.ball.evidence import CARRIED, LEFT_BEHIND, evidence
from fmolib.ball.labels import as_labels
from fmolib.ball.learning.footage import Footage
from fmolib.ball.nodes import Moment, Node, moments_of
from fmolib.streaks import Streak
from fmolib.synthesis.backgrounds import Background
from fmolib.video import Video
from fmolib.video.shots import with_camera

SUSPECT_SCORE, SURE_SCORE = 0.2, 0.65
LEAST_RUN, LEAST_TOP_SPEED = 6, 0.25  # frames, and picture heights a second: no head or shoe is so fast so evenly
EVEN_NOISE, EVEN_TURN = 0.003, 0.3  # an even step changes by less than this many heights, plus this share of itself
ELSEWHERE = 0.05  # picture heights


def mine(clip: Background, finder: StreakFinder, shows_ball: bool, teaches: bool) -> Footage:
    """Only a clip that `teaches` has its sure flights taken for balls."""
    moments = moments_in(clip, finder)
    footage = footage_of(clip, moments, sure_flights(moments) if teaches else {}, lambda moment: not shows_ball)
    return replace(footage, shows_ball=shows_ball)


def moments_in(clip: Background, finder: StreakFinder) -> list[Moment]:
    video = Video(clip.frames)
    return list(moments_of(finder(with_camera(video)), video.size))


def footage_of(
    clip: Background, moments: list[Moment], balls: Mapping[Moment, Node], is_empty: Callable[[Moment], bool]
) -> Footage:
    """A candidate is a hard negative only while the ball is known to be elsewhere. Otherwise it is left uncertain."""
    frames: list[list[tuple[Streak, bool]]] = []
    negatives, pans = [], []
    for moment in moments:
        ball, labels = balls.get(moment), []
        for node in moment.nodes:
            is_other = abs(node.position - ball.position) > ELSEWHERE + 2 * ball.radius if ball else is_empty(moment)
            if node is ball:
                labels.append((node.streak, True))
            elif is_other and node.streak.score > SUSPECT_SCORE:
                negatives.append((len(frames), *node.streak.centre))
            elif not is_other:
                labels.append((node.streak, False))
        frames += [labels] * len(moment.shown)
        pans += [moment.pixel_of(0j)] * len(moment.shown)
    return Footage(
        clip.frames, clip.weight, as_labels(frames), np.reshape(negatives, (-1, 3)).astype(int), np.array(pans)
    )


def detected_chains(moments: Iterable[Moment]) -> Iterable[list[Node]]:
    """The chains by the detector's scores alone, before any judge."""
    settings = LinkerSettings()
    return all_chains([moment.nodes for moment in moments], lambda node: node.logit + settings.trust, settings)


def sure_flights(moments: list[Moment]) -> dict[Moment, Node]:
    """The ball, wherever it is in a long, sure and even run that is fast at some point. The best run wins."""
    runs = [run for chain in detected_chains(moments) for run in _even_runs(chain) if _is_flight(run)]
    runs.sort(key=lambda run: fmean(node.logit for node in run) + math.log(len(run)))
    return {node.moment: node for run in runs for node in run}


def _is_flight(run: list[Node]) -> bool:
    if len(run) < LEAST_RUN or fmean(node.streak.score for node in run) < SURE_SCORE:
        return False
    rows = evidence(run)
    if rows[:, CARRIED].mean() < rows[:, LEFT_BEHIND].mean():  # a logo or a helmet comes with its surroundings
        return False
    return max(abs(a.velocity_to(b)) for a, b in zip(run, run[LEAST_RUN - 1 :])) > LEAST_TOP_SPEED


def _even_runs(chain: list[Node]) -> Iterator[list[Node]]:
    run: list[Node] = []
    for node in chain:
        if len(run) > 1:
            seconds = node.moment.clock_s - run[-1].moment.clock_s
            before, after = run[-2].velocity_to(run[-1]) * seconds, run[-1].velocity_to(node) * seconds
            if node.moment.step - run[-1].moment.step > 2 or abs(after - before) > EVEN_NOISE + EVEN_TURN * abs(before):
                yield run
                run = []
        run.append(node)
    yield run
