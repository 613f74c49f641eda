"""The default network: a cheap glance at every pixel of several frames, then a close look at the best spots."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fmolib.ball.cells import CELL, best_spots_of_each, peaks
from fmolib.ball.labels import LabelledSample
from fmolib.ball.losses import assign, focal_loss, look_loss, padded_labels, spots_to_train
from fmolib.networks.weights import Network
from fmolib.streaks import Pixels

PATCH = 20  # the side of a close look, in packed pixels


def pack(luma: Pixels, blue: Pixels, red: Pixels) -> Pixels:
    """YUV 4:2:0 planes as one (H/2, W/2, 6) picture: each 2x2 block's four lumas, then its two chromas."""
    lumas, chromas = luma.view(np.uint16), cv2.merge([blue, red]).view(np.uint16)  # two bytes at a time halves the work
    return cv2.merge([lumas[0::2], lumas[1::2], chromas]).view(np.uint8)


def pack_rgb(frames: Pixels) -> Pixels:
    """(T, H, W, 3) RGB as (T, H/2, W/2, 6), as a decoder would deliver it."""
    count, height, width = frames.shape[:3]
    planes = cv2.cvtColor(frames.reshape(-1, width, 3), cv2.COLOR_RGB2YUV_I420)
    blue, red = planes[count * height :].reshape(2, -1, width // 2)
    return pack(planes[: count * height], blue, red).reshape(count, height // 2, width // 2, 6)


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, padded: bool = True) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2 * padded, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class StreakNet(Network):
    """Find streaks in every one of T packed frames.

    Each frame passes through the same few layers. What is costly, seeing the surroundings and the whole
    flight, is done once for all T. A streak is then described by numbers, not pixels, so that its ends
    fall between pixels and its mask can be drawn at any resolution.
    """

    architecture, colour_space = "streaknet", "yuv420"

    def __init__(self, frames: int = 8) -> None:
        super().__init__()
        if frames < 2:
            raise ValueError(f"frames must be at least 2, got {frames}")
        self.frames = frames
        self.stem = nn.Conv2d(6, 16, 3, 2, 1, bias=False)
        self.scenery = nn.Conv2d(16, 16, 1)
        self.down = layer(16, 24, stride=2)
        self.context = nn.Sequential(layer(72, 32, 1), layer(32, 48, stride=2), layer(48, 48), layer(48, 48))
        self.share = nn.Conv2d(48, 24, 1)
        self.heat = nn.Sequential(layer(24, 8), nn.Conv2d(8, 1, 1))
        mixing = torch.tensor([[0.25, 0, 0, 0], [1, -1, 0, 0], [1, 0, -1, 0], [1, 0, 0, -1]])  # a look's four frames
        self.mixing: Tensor
        self.register_buffer("mixing", torch.kron(mixing / 16, torch.eye(6)), persistent=False)
        self.patch = nn.Sequential(layer(24, 24, stride=2), layer(24, 48, stride=2), layer(48, 48, padded=False))
        self.describe = nn.Sequential(
            nn.Linear(48 * 9 + 24, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 8)
        )
        nn.init.constant_(self.heat[1].get_parameter("bias"), -4.0)  # streaks are rare

    def glance(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        """Map (B, T, H/2, W/2, 6) bytes to (B, T, H/8, W/8) logits and (B, T, H/8, W/8, C) features."""

        def each_frame(work: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
            return work(x.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).unflatten(0, x.shape[:2])

        weight = self.stem.weight / 16  # cheaper than scaling the pixels
        x = each_frame(lambda pictures: functional.conv2d(pictures.to(weight.dtype), weight, None, 2, 1), packed)
        still = _total(x) / x.shape[1]
        x = each_frame(self.down, x.add_(each_frame(self.scenery, still / 8) - still).relu_())

        # In the maximum over time, a flight is a dotted line. The trend says which way things move.
        ramp = torch.linspace(-0.5, 0.5, x.shape[1], dtype=x.dtype, device=x.device)
        pooling = torch.stack([torch.full_like(ramp, 1 / len(ramp)), ramp])
        mean, trend = (pooling @ x.flatten(2)).unflatten(2, x.shape[2:]).unbind(1)
        context = self.share(self.context(torch.cat([x.amax(1), mean, trend], dim=-1).permute(0, 3, 1, 2)))
        context = functional.interpolate(context, scale_factor=2.0)[..., : x.shape[2], : x.shape[3]]
        x = (x + context.permute(0, 2, 3, 1)[:, None]).relu_()
        return each_frame(self.heat, x)[..., 0].float(), x

    def look(self, packed: Tensor, features: Tensor, first_guess: Tensor, spots: Tensor) -> Tensor:
        """Describe the streak at each of (N, 4) spots: sample, frame, row and column of the glance.

        `first_guess` holds the glance's logits, which the look corrects.
        Returns (N, 8): the logit that it is a ball; its centre (x, y) in pixels; its length times the cosine and
        sine of twice its angle, which is the same for both directions; its bend (x, y); the log of its radius.
        """
        count, height, width = packed.shape[1:4]
        sample, frame, row, column = spots.T
        span = torch.arange(PATCH, device=spots.device) - PATCH // 2
        rows = (row[:, None] * (CELL // 2) + span).clamp(0, height - 1)
        columns = (column[:, None] * (CELL // 2) + span).clamp(0, width - 1)
        # This frame, its neighbours, and the one furthest in time, where even a slow ball has moved on.
        times = torch.stack(
            [frame, (frame - 1).abs(), count - 1 - (count - 2 - frame).abs(), (frame + count // 2) % count]
        )
        pictures = (sample * count + times).T * (height * width)
        index = (rows[:, :, None] * width + columns[:, None])[..., None] + pictures[:, None, None]  # (N, P, P, 4)
        patches = packed.reshape(-1, 6).index_select(0, index.flatten()).view(-1, 24).to(features.dtype)
        patches = functional.linear(patches - 128, self.mixing)
        seen = self.patch(patches.view(-1, PATCH, PATCH, 24).permute(0, 3, 1, 2)).flatten(1)
        raw = self.describe(torch.cat([seen, features[sample, frame, row, column]], dim=1)).float()
        centre = torch.stack([column, row], dim=1) * CELL + 0.5 + 4 * raw[:, 1:3]
        return torch.cat([raw[:, :1] + first_guess[*spots.T, None], centre, 12 * raw[:, 3:5], raw[:, 5:]], dim=1)

    def forward(self, packed: Tensor, looks: int) -> tuple[Tensor, Tensor]:
        """Look at the best peaks, `looks` a frame on average. Returns their spots and descriptions.

        Their number is fixed, since each new shape would compile new kernels.
        """
        logits, features = self.glance(packed)
        logits = peaks(logits)  # where there are too few, the other spots score minus infinity
        spots = best_spots_of_each(logits, min(looks * packed.shape[1], logits[0].numel()))
        return spots, self.look(packed, features, logits, spots)

    @staticmethod
    def collate(samples: Sequence[LabelledSample]) -> list[Tensor]:
        """Stack samples into the arguments of `loss`."""
        packed = np.stack([pack_rgb(sample.frames) for sample in samples])
        return [torch.from_numpy(packed), padded_labels([sample.labels for sample in samples])]

    def loss(self, packed: Tensor, labels: Tensor) -> Tensor:
        """A focal loss on the glance, then cross-entropy and geometry on looks at its peaks."""
        logits, features = self.glance(packed)
        targets = assign(labels, *logits.shape[2:])
        spots = spots_to_train(logits.detach(), targets)
        described = self.look(packed, features, logits.detach(), spots)
        return focal_loss(logits, targets) + look_loss(described, spots, labels, targets)


def _total(x: Tensor) -> Tensor:
    """The sum over time, by halves: several times as fast as `sum` in half precision."""
    while x.shape[1] % 2 == 0:
        x = torch.add(*x.chunk(2, dim=1))
    return x.sum(1, keepdim=True) if x.shape[1] > 1 else x
