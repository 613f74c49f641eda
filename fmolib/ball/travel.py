"""Judge chains that come with no pictures: their detector's scores stand, as long as the thing gets somewhere."""

import math
from collections.abc import Iterable

from fmolib.ball.chains import LEAST_TRAVEL, LinkerSettings, between_leaps
from fmolib.ball.nodes import Node


def judge_by_travel(chains: Iterable[list[Node]], settings: LinkerSettings) -> None:
    for run in (run for chain in chains for run in between_leaps(chain, settings)):
        travels = len(run) > 2 and any(abs(node.position - run[0].position) > LEAST_TRAVEL for node in run)
        is_ball = travels or any(node.track for node in run)
        for node in run:
            node.verdict = node.logit + settings.trust if is_ball else -math.inf
