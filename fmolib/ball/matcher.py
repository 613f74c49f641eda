"""A small Siamese network: shown a few pictures of a ball, it finds that ball in another, however slowly it moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fmolib.ball.streaknet import layer
from fmolib.networks.weights import Network
from fmolib.streaks import Floats, Pixels

# Lengths are in pixels of a patch, which is scaled to give the ball RADIUS_PX, but enlarged at most MAX_ZOOM times.
RADIUS_PX, MAX_ZOOM = 4.0, 2.0
TEMPLATE_PX, STRIDE = 24, 4
ON_BALL_PX, CLEAR_OF_BALL_PX = 3.0, 6.0  # a cell between the two is not trained on


@dataclass(frozen=True)
class MatchSample:
    """(K, 24, 24, 3) YUV `templates`, (N, S, S, 3) `patches`, and each one's (N, 2, 3) x, y and radius.

    The first of a patch's two rows is the ball, and the second is something that may be it. Either can be NaN.
    """

    templates: Pixels
    patches: Pixels
    truth: Floats


def zoom_for(radius_px: float) -> float:
    """The scale of the patches for a ball with this radius at the working resolution."""
    return min(RADIUS_PX / radius_px, MAX_ZOOM)


class Matcher(Network):
    """The templates become one vector, the ball's *appearance*, which scales and shifts a patch's features (FiLM)."""

    architecture, colour_space = "matcher", "yuv"

    def __init__(self, channels: int = 48) -> None:
        super().__init__()
        self.features = nn.Sequential(layer(3, 16, stride=2), layer(16, 24), layer(24, channels, stride=2))
        self.summary = nn.Sequential(nn.Flatten(), nn.Linear(channels * 16, 64), nn.ReLU())
        self.modulation = nn.Linear(64, 2 * channels)
        self.head = nn.Sequential(layer(channels, channels), layer(channels, channels), nn.Conv2d(channels, 4, 1))
        nn.init.constant_(self.head[2].get_parameter("bias")[:1], -4.0)  # most cells hold no ball

    def _encode(self, patches: Tensor) -> Tensor:
        pixels = patches.permute(0, 3, 1, 2).to(self.modulation.weight.dtype)
        return self.features((pixels - 128) / pixels.new_tensor([48, 16, 16])[:, None, None])

    def appearance(self, templates: Tensor) -> Tensor:
        """(B, K, 24, 24, 3) bytes to (B, 64)."""
        middles = self._encode(templates.flatten(0, 1))[:, :, 1:-1, 1:-1]
        return self.summary(middles).unflatten(0, templates.shape[:2]).mean(dim=1)

    def forward(self, patches: Tensor, appearance: Tensor) -> Tensor:
        """(B, S, S, 3) bytes to (B, 4, S/4, S/4): each cell's logit, its ball's x and y, and the log of its radius."""
        scale, shift = self.modulation(appearance)[:, :, None, None].chunk(2, dim=1)
        logit, x, y, log_radius = self.head(self._encode(patches) * (1 + scale) + shift).float().unbind(1)
        cells = torch.arange(x.shape[1], device=x.device) * STRIDE
        return torch.stack([logit, cells + STRIDE * x, cells[:, None] + STRIDE * y, log_radius + 1], dim=1)

    @staticmethod
    def collate(samples: Sequence[MatchSample]) -> list[Tensor]:
        templates, patches, truth = (np.stack([getattr(s, name) for s in samples]) for name in vars(samples[0]))
        return [
            torch.from_numpy(each) for each in (templates, patches, np.nan_to_num(truth, nan=1e3).astype(np.float32))
        ]

    def loss(self, templates: Tensor, patches: Tensor, truth: Tensor) -> Tensor:
        """Cross-entropy on every cell, and the error in place and size on the ball's own."""
        appearance = self.appearance(templates).repeat_interleave(patches.shape[1], dim=0)
        logit, x, y, log_radius = self(patches.flatten(0, 1), appearance).unbind(1)
        true_x, true_y, true_radius = truth.flatten(0, 1)[..., None, None].unbind(2)  # each (B N, 2, 1, 1)
        cells = torch.arange(x.shape[1], device=x.device) * STRIDE
        distance = torch.hypot(cells - true_x, cells[:, None] - true_y)
        on_ball = distance[:, 0] < ON_BALL_PX
        known = on_ball | (distance.amin(dim=1) > CLEAR_OF_BALL_PX)
        verdict = functional.binary_cross_entropy_with_logits(logit, on_ball.float(), reduction="none") * known
        place = (x - true_x[:, 0]).abs() + (y - true_y[:, 0]).abs()
        size = (log_radius - true_radius[:, 0].log()).abs()
        return (verdict + on_ball * (place / STRIDE + size)).sum() / len(logit)
