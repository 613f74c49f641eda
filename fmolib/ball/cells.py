"""The grid of cells that StreakNet's glance scores. A spot is a sample, a frame, a row and a column."""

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
    """The best `count` spots of the whole batch, less those at minus infinity."""
    best, cells = priority.flatten().topk(count)
    return _spots(cells[best > -torch.inf], priority.shape)


def best_spots_of_each(priority: Tensor, count: int) -> Tensor:
    """Exactly `count` spots from each sample in turn, so that no sample's result depends on the others."""
    each = priority.flatten(1)
    first_cells = torch.arange(0, each.numel(), each.shape[1], device=each.device)
    return _spots((first_cells[:, None] + each.topk(count).indices).flatten(), priority.shape)


def _spots(cells: Tensor, shape: torch.Size) -> Tensor:
    """Like `unravel_index`, which is slow to load."""
    return torch.stack([cells // shape[axis + 1 :].numel() % shape[axis] for axis in range(4)], dim=1)
