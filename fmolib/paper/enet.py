"""ENet (Paszke et al., 2016, Table 1), taking stacked frames and segmenting the middle one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fmolib.networks.weights import Network
from fmolib.synthesis.samples import Sample

CROSS_ENTROPY_WEIGHT = 10  # beside the Dice term


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d, activated: bool = True) -> nn.Sequential:
    channels = convolution.out_channels
    return nn.Sequential(convolution, nn.BatchNorm2d(channels), *([nn.PReLU(channels)] if activated else []))


class Bottleneck(nn.Module):
    """A residual block: project to a quarter of the channels, convolve, expand. Subclasses change the resolution."""

    def __init__(self, project: nn.Conv2d, middle: nn.Module, channels: int, dropout: float) -> None:
        super().__init__()
        expand = _normalised(nn.Conv2d(channels // 4, channels, 1, bias=False), activated=False)
        nn.init.constant_(expand[1].get_parameter("weight"), 0.1)  # near the identity, so that a short run converges
        self.branch = nn.Sequential(_normalised(project), middle, expand, nn.Dropout2d(dropout))
        self.activation = nn.PReLU(channels)


class Regular(Bottleneck):
    def __init__(self, channels: int, dropout: float, dilation: int = 1, asymmetric: bool = False) -> None:
        inner = channels // 4
        if asymmetric:
            down = nn.Conv2d(inner, inner, (5, 1), padding=(2, 0), bias=False)
            middle = nn.Sequential(down, _normalised(nn.Conv2d(inner, inner, (1, 5), padding=(0, 2), bias=False)))
        else:
            middle = _normalised(nn.Conv2d(inner, inner, 3, padding=dilation, dilation=dilation, bias=False))
        super().__init__(nn.Conv2d(channels, inner, 1, bias=False), middle, channels, dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.branch(x) + x)


class Downsampling(Bottleneck):
    def __init__(self, inputs: int, channels: int, dropout: float) -> None:
        inner = channels // 4
        middle = _normalised(nn.Conv2d(inner, inner, 3, padding=1, bias=False))
        super().__init__(nn.Conv2d(inputs, inner, 2, stride=2, bias=False), middle, channels, dropout)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        pooled, indices = functional.max_pool2d(x, 2, return_indices=True)
        total = self.branch(x)
        total[:, : x.shape[1]] += pooled  # the shortcut has fewer channels, so it joins only the first ones
        return self.activation(total), indices


class Upsampling(Bottleneck):
    def __init__(self, inputs: int, channels: int, dropout: float) -> None:
        inner = channels // 4
        middle = _normalised(nn.ConvTranspose2d(inner, inner, 3, stride=2, padding=1, output_padding=1, bias=False))
        super().__init__(nn.Conv2d(inputs, inner, 1, bias=False), middle, channels, dropout)
        self.main = _normalised(nn.Conv2d(inputs, channels, 1, bias=False), activated=False)

    def forward(self, x: Tensor, indices: Tensor) -> Tensor:
        main = self.main(x)
        unpooled = functional.max_unpool2d(main, indices[:, : main.shape[1]], (2, 2))
        return self.activation(self.branch(x) + unpooled)


class ENet(Network):
    """Map (B, T, H, W, 3) RGB bytes to (B, H, W) logits for the middle frame. H and W are multiples of 8.

    Args:
        frames: T, which is 1, 3 or 5.
        differences: Feed the frames' mean, then each later frame's difference from it. This departs from the
            paper, but is an invertible linear map of the same 3 T channels.
        dropout: Spatial dropout from stage 2 on; stage 1 has a tenth of it.
        dice: Add a Dice term to the cross-entropy, so that the few streak pixels are not outvoted. A departure.
        size_and_shape: Choose among its blobs by size and shape alone, as the paper does.
    """

    architecture, colour_space = "enet", "rgb"

    def __init__(
        self,
        frames: int = 5,
        differences: bool = True,
        dropout: float = 0.1,
        dice: bool = True,
        size_and_shape: bool = False,
    ) -> None:
        super().__init__()
        if frames not in (1, 3, 5):
            raise ValueError(f"frames must be 1, 3 or 5, got {frames}")
        self.frames, self.dice, self.size_and_shape = frames, dice, size_and_shape
        mixing = torch.eye(frames)
        if differences:
            mixing = 4 * (mixing - 1 / frames)
            mixing[0] = 1 / frames
        self.mixing: Tensor
        self.register_buffer("mixing", torch.kron(mixing, torch.eye(3)) / 64, persistent=False)

        initial = 13 + 3 * frames  # 13 filters beside the pooled input: 16 channels for one frame
        self.initial = nn.Conv2d(3 * frames, 13, 3, stride=2, padding=1, bias=False)
        self.initial_pool = nn.MaxPool2d(2)
        self.initial_activation = nn.Sequential(nn.BatchNorm2d(initial), nn.PReLU(initial))
        self.down1 = Downsampling(initial, 64, dropout / 10)
        self.stage1 = nn.Sequential(*(Regular(64, dropout / 10) for _ in range(4)))
        self.down2 = Downsampling(64, 128, dropout)
        plan = [(1, False), (2, False), (1, True), (4, False), (1, False), (8, False), (1, True), (16, False)]
        self.stages2and3 = nn.Sequential(*(Regular(128, dropout, *block) for block in plan * 2))
        self.up4 = Upsampling(128, 64, dropout)
        self.stage4 = nn.Sequential(Regular(64, dropout), Regular(64, dropout))
        self.up5 = Upsampling(64, 16, dropout)
        self.stage5 = Regular(16, dropout)
        self.full = nn.ConvTranspose2d(16, 1, 2, stride=2)
        nn.init.constant_(self.full.get_parameter("bias"), -4.0)  # streaks are rare

    def forward(self, frames: Tensor) -> Tensor:
        stacked = torch.cat(frames.unbind(1), dim=-1).to(self.mixing.dtype) - 128  # (B, H, W, 3 T)
        x = (stacked @ self.mixing.T).permute(0, 3, 1, 2)
        x = self.initial_activation(torch.cat([self.initial(x), self.initial_pool(x)], dim=1))
        x, indices1 = self.down1(x)
        x, indices2 = self.down2(self.stage1(x))
        x = self.stage4(self.up4(self.stages2and3(x), indices2))
        return self.full(self.stage5(self.up5(x, indices1)))[:, 0]

    @staticmethod
    def collate(samples: Sequence[Sample]) -> list[Tensor]:
        """Stack samples into the arguments of `loss`."""
        return [torch.from_numpy(np.stack(parts)) for parts in zip(*((s.frames, s.mask) for s in samples))]

    def loss(self, frames: Tensor, masks: Tensor) -> Tensor:
        logits, truth = self(_mosaic(frames)).float(), _mosaic(masks[:, None])[:, 0].float()
        cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth)
        found = logits.sigmoid()
        dice = 1 - (2 * (found * truth).sum() + 1) / (found.sum() + truth.sum() + 1)
        return CROSS_ENTROPY_WEIGHT * cross_entropy + dice if self.dice else cross_entropy


def _mosaic(crops: Tensor) -> Tensor:
    """Lay (B, T, H, W, ...) crops side by side, as one picture.

    The dilated layers reach 128 pixels. On lone crops they would learn from padding, and fail on whole frames.
    """
    rows = max(n for n in range(1, len(crops) + 1) if len(crops) % n == 0 and n * n <= len(crops))
    return torch.cat([torch.cat(list(row), dim=2) for row in crops.chunk(rows)], dim=1)[None]
