"""The grid of cells that StreakNet's glance scores. A spot is a sample, a frame, a row and a column."""

import math

import torch
from torch import Tensor
from torch.nn import functional

CELL = 8  # pixels a side


def peaks(logits: Tensor) -> Tensor:
    """The logits that no neighbour beats; minus infinity elsewhere."""
    padded = functional.pad(logits, (1, 1, 1, 1), value=-torch.inf)
    rows = padded[..., :-2].maximum(padded[..., 1:-1]).maximum(padded[..., 2:])  # faster than max_pool2d
    best = rows[..., :-2, :].maximum(rows[..., 1:-1, :]).maximum(rows[..., 2:, :])
    return logits.masked_fill(logits < best, -torch.inf)


def best_spots(priority: Tensor, count: int) -> Tensor:
    best, cells = priority.flatten().topk(count)
    strides = torch.tensor([math.prod(priority.shape[axis + 1 :]) for axis in range(4)], device=cells.device)
    return cells[best > -torch.inf, None] // strides % cells.new_tensor(priority.shape)  # unravel_index is slow to load
