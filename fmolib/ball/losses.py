"""What StreakNet is trained to do: score the cell of each streak's centre, then describe that streak."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fmolib.ball.cells import CELL, best_spots, peaks
from fmolib.ball.labels import CENTRE, CERTAINTY, COLUMNS, END, RADIUS, START
from fmolib.streaks import Floats

NO_LABEL = [-1e3] * 6 + [1, 0]  # uncertain, and far outside the crop
ON_BALL, CLEAR_OF_BALL = 0.1, 0.02  # nearness; a cell between the two is neither a ball nor background
LOOKS_PER_SAMPLE = 16
PEAK_PREFERENCE, SURE_LOGIT = 2.5, -0.5  # looks favour high peaks, but all those above this logit alike
MISS_WEIGHT, VERDICT_WEIGHT, PLACE_WEIGHT, SHAPE_WEIGHT = 2, 6, 0.7, 0.4


class CellTargets(NamedTuple):
    """Each is (B, T, rows, columns).

    Attributes:
        nearness: To the nearest label, as a Gaussian from 0 to 1.
        owner, certain: Which label that is, and whether it is a ball.
        centred: Whether the cell holds a ball's centre.
    """

    nearness: Tensor
    owner: Tensor
    certain: Tensor
    centred: Tensor

    @property
    def on_ball(self) -> Tensor:
        return self.certain & (self.nearness > ON_BALL)


def padded_labels(samples: Sequence[Floats]) -> Tensor:
    """(B, T, K, 8) from each sample's (T, k, 8) labels."""
    labels = np.full((len(samples), len(samples[0]), max(each.shape[1] for each in samples) + 1, COLUMNS), np.nan)
    for slots, sample in zip(labels, samples):
        slots[:, : sample.shape[1]] = sample
    labels[np.isnan(labels).any(axis=-1)] = NO_LABEL
    return torch.from_numpy(labels).float()


def tolerance_px(labels: Tensor) -> Tensor:
    """How precisely a streak can be placed: less so if it is long or wide."""
    length = (labels[..., END] - labels[..., START]).norm(dim=-1)
    return 3 + 0.15 * length + 0.4 * labels[..., RADIUS]


def assign(labels: Tensor, rows: int, columns: int) -> CellTargets:
    labels = labels[:, :, None, None]  # (B, T, 1, 1, K, 8), to meet every cell
    x, y = (torch.arange(cells, device=labels.device) * CELL + 0.5 for cells in (columns, rows))
    dx = x[:, None] - labels[..., CENTRE][..., 0]
    dy = y[:, None, None] - labels[..., CENTRE][..., 1]
    exponent, owner = ((dx**2 + dy**2) / (2 * tolerance_px(labels) ** 2)).min(dim=-1)
    is_ball = labels[..., CERTAINTY] == 1
    centred = (dx.abs() <= CELL / 2) & (dy.abs() <= CELL / 2) & is_ball
    nearness = torch.exp(-exponent.clamp(max=20))  # smaller numbers would be denormal, and slow
    return CellTargets(nearness, owner, is_ball.take_along_dim(owner[..., None], -1)[..., 0], centred.any(dim=-1))


def focal_loss(logits: Tensor, targets: CellTargets) -> Tensor:
    """CenterNet's: easy cells count little, and so does a false alarm beside a ball."""
    found = logits.sigmoid()
    missed = -functional.logsigmoid(logits) * (1 - found) ** 2
    false = -functional.logsigmoid(-logits) * found**2 * (1 - targets.nearness) ** 4
    known = targets.certain | (targets.nearness < CLEAR_OF_BALL)
    total = torch.where(targets.centred, MISS_WEIGHT * missed, false * known).sum()
    return total / (targets.centred.sum() + len(logits))


def spots_to_train(logits: Tensor, targets: CellTargets) -> Tensor:
    """Gumbel top-k sampling among the glance's peaks.

    It ignores the labels, as tracking must. Otherwise how a spot was chosen would tell the look its answer.
    """
    uniform = torch.rand(logits.shape, generator=torch.Generator().manual_seed(0)).to(logits)
    gumbel = -torch.log(-torch.log(uniform))
    priority = PEAK_PREFERENCE * peaks(logits).clamp(max=SURE_LOGIT) + gumbel
    unknown = ~targets.on_ball & (targets.nearness > CLEAR_OF_BALL)
    return best_spots(priority.masked_fill(unknown, -torch.inf), LOOKS_PER_SAMPLE * len(logits))


def look_loss(described: Tensor, spots: Tensor, labels: Tensor, targets: CellTargets) -> Tensor:
    """Cross-entropy on whether each of (N, 4) spots is a ball, plus the error in each ball's geometry."""
    is_ball = targets.on_ball[*spots.T]
    verdict = functional.binary_cross_entropy_with_logits(described[:, 0], is_ball.float(), reduction="sum")
    balls = spots[is_ball]
    truth = labels[balls[:, 0], balls[:, 1], targets.owner[*balls.T]]
    geometry = _geometry_error(described[is_ball], truth).sum()
    return VERDICT_WEIGHT * verdict / max(len(spots), 1) + geometry / max(len(balls), 1)


def _geometry_error(described: Tensor, truth: Tensor) -> Tensor:
    """Between (N, 8) rows of `StreakNet.look` and (N, 8) labels."""
    travel = truth[:, END] - truth[:, START]
    doubled = 2 * torch.atan2(travel[:, 1], travel[:, 0])
    axis = travel.norm(dim=1, keepdim=True) * torch.stack([doubled.cos(), doubled.sin()], dim=1)
    bend = truth[:, CENTRE] - (truth[:, START] + truth[:, END]) / 2
    place_px = (described[:, 1:3] - truth[:, CENTRE]).abs().sum(1)
    shape_px = (described[:, 3:7] - torch.cat([axis, bend], dim=1)).abs().sum(1)
    log_radius = (described[:, 7] - truth[:, RADIUS].log()).abs()
    return PLACE_WEIGHT * (place_px + SHAPE_WEIGHT * shape_px) / tolerance_px(truth) + log_radius
