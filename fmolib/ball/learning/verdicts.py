"""The judge's samples: the chains that the real detector finds in painted games, with the truth of each node."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fmolib.ball.detector import StreakFinder
from fmolib.ball.evidence import SCORE, evidence
from fmolib.ball.judge import ChainSample, key_nodes
from fmolib.ball.labels import CENTRE, CERTAINTY, END, RADIUS, START
from fmolib.ball.learning.games import Game
from fmolib.ball.learning.mining import detected_chains
from fmolib.ball.nodes import Node, moments_of
from fmolib.video import Video
from fmolib.video.shots import with_camera

NEAR_PX = 3  # beyond a label's own radius, and a share of its length
MAX_NODES, SHORT_SHARE = 48, 0.3
# Real balls score lower than painted ones, and unseen clutter higher than the footage that was trained on.
BALL_SHIFT, CLUTTER_SHIFT, NOISE = (-0.35, 0.1), (-0.15, 0.35), 0.1


def chains_in(game: Game, finder: StreakFinder) -> Iterator[ChainSample]:
    video = Video(game.frames, game.fps)
    found = finder(with_camera(video) if game.steadied else video)
    for chain in map(key_nodes, detected_chains(moments_of(found, video.size))):
        truth = np.array([_truth(node, game) for node in chain], np.float32)
        if len(chain) > 1 and np.isfinite(truth).any():
            yield ChainSample(evidence(chain), truth)


def _truth(node: Node, game: Game) -> float:
    frame = node.moment.shown[0][0]
    labels = game.labels[frame]
    reach = NEAR_PX + labels[:, RADIUS] + np.linalg.norm(labels[:, END] - labels[:, START], axis=1) / 2
    near = np.linalg.norm(labels[:, CENTRE] - node.streak.centre, axis=1) < reach
    if (labels[near, CERTAINTY] == 1).any():
        return 1
    return 0 if game.complete[frame] and not near.any() else math.nan


class ChainSampler:
    """Draws stretches of the chains, each node about equally often."""

    def __init__(self, chains: Sequence[ChainSample]) -> None:
        self.chains, self._totals = chains, np.cumsum([len(chain.truth) + MAX_NODES / 4 for chain in chains])

    def sample(self, seed: int | Sequence[int]) -> ChainSample:
        rng = np.random.default_rng(seed)
        chain = self.chains[np.searchsorted(self._totals, rng.uniform(0, self._totals[-1]))]
        length = rng.integers(3, MAX_NODES) if rng.random() < SHORT_SHARE else MAX_NODES
        first = rng.integers(max(len(chain.truth) - length, 0) + 1)
        rows, truth = chain.evidence[first : first + length], chain.truth[first : first + length]
        node_noise = rng.standard_normal(rows.shape, np.float32)
        chain_noise = rng.standard_normal(rows.shape[1], np.float32)
        rows = rows + NOISE * (node_noise + chain_noise)
        clutter_shift, ball_shift = rng.uniform(*CLUTTER_SHIFT), rng.uniform(*BALL_SHIFT)
        rows[:, SCORE] += np.where(truth == 0, clutter_shift, ball_shift * (rows[:, SCORE] > 0))
        return ChainSample(rows, truth)
