"""The judge of flights: a small network that reads along a chain, and says of each node whether it is a ball."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fmolib.ball.evidence import COLUMNS, evidence
from fmolib.ball.nodes import Node
from fmolib.networks.weights import Network
from fmolib.streaks import Floats

DILATIONS = 1, 2, 4, 8
DROPOUT, LABEL_NOISE = 0.1, 0.004  # both keep it from being surer than its few clips allow


@dataclass(frozen=True)
class ChainSample:
    """(N, COLUMNS) `evidence`, and (N,) `truth`: 1 for a ball, 0 for anything else, and NaN where it is not known."""

    evidence: Floats
    truth: Floats


class _Juror(nn.Module):
    """Dilated convolutions in time. Each verdict rests on the nodes within half a second, not on the whole chain."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(COLUMNS, channels), nn.ReLU(), nn.Linear(channels, channels))
        self.layers = nn.ModuleList(nn.Linear(3 * channels, channels) for _ in DILATIONS)
        self.dropout = nn.Dropout(DROPOUT)
        self.verdict = nn.Linear(channels, 1)

    def forward(self, rows: Tensor, present: Tensor) -> Tensor:
        x = self.embed(rows)
        for layer, reach in zip(self.layers, DILATIONS):
            active = self.dropout(x.relu()) * present[..., None]
            padded = functional.pad(active, (0, 0, reach, reach))
            x = x + layer(torch.cat([padded[:, : -2 * reach], active, padded[:, 2 * reach :]], dim=-1))
        return self.verdict(x.relu())[..., 0].float()


class Judge(Network):
    """An ensemble. On unfamiliar footage its members err differently, so their mean is rightly unsure."""

    architecture, colour_space = "judge", "none"

    def __init__(self, channels: int = 32, members: int = 4) -> None:
        super().__init__()
        self.members = nn.ModuleList(_Juror(channels) for _ in range(members))

    def forward(self, rows: Tensor, present: Tensor) -> Tensor:
        """(B, N, COLUMNS) to (members, B, N) log odds. `present` is false past the end of a shorter chain."""
        return torch.stack([member(rows, present) for member in self.members])

    @staticmethod
    def collate(samples: Sequence[ChainSample]) -> list[Tensor]:
        parts = [(s.evidence, np.ones(len(s.truth), bool), s.truth) for s in samples]
        return [nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, each)), batch_first=True) for each in zip(*parts)]

    def loss(self, rows: Tensor, present: Tensor, truth: Tensor) -> Tensor:
        known = present & truth.isfinite()
        verdicts = self(rows, present)
        smoothed = truth.nan_to_num().clamp(LABEL_NOISE, 1 - LABEL_NOISE)
        errors = functional.binary_cross_entropy_with_logits(
            verdicts, smoothed.expand_as(verdicts), reduction="none"
        ).mean(dim=0)
        return (errors * known).sum() / known.sum().clamp(min=1)

    def judge(self, chains: Sequence[list[Node]]) -> None:
        """Set every node's verdict. Above 40 fps, those between key frames get their neighbours'."""
        pairs = [(chain, keys) for chain in chains if len(keys := key_nodes(chain)) > 1]
        if not pairs:
            return
        rows, present, _ = self.collate([ChainSample(evidence(keys), np.zeros(len(keys))) for _, keys in pairs])
        for (chain, keys), verdicts in zip(pairs, self(rows, present).mean(dim=0).numpy()):
            for previous, node in pairwise(chain):
                node.judged_from = previous.position
            steps, key_steps = ([node.moment.step for node in nodes] for nodes in (chain, keys))
            for node, verdict in zip(chain, np.interp(steps, key_steps, verdicts[: len(keys)]).tolist()):
                if not (node.track or node.appearance):  # what was reported, named or matched stands
                    node.verdict = verdict


def key_nodes(chain: list[Node]) -> list[Node]:
    return [node for node in chain if node.moment.key]
