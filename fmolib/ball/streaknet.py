"""The default network: a cheap glance at every pixel of several frames, then a close look at the best spots."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fmolib.networks.weights import Network
from fmolib.streaks import Pixels
from fmolib.synthesis.backgrounds import CENTRE, CERTAINTY, END, RADIUS, START
from fmolib.synthesis.samples import Sample

CELL = 8  # pixels between the spots that the glance scores
PATCH = 20  # the side of a close look, in packed pixels
LOOKS_PER_SAMPLE = 16  # in training


def pack(luma: Pixels, blue: Pixels, red: Pixels) -> Pixels:
    """YUV 4:2:0 planes as one (H/2, W/2, 6) picture: each 2x2 block's four lumas, then its two chromas."""
    packed = np.empty((*blue.shape, 6), np.uint8)
    pairs = packed.view(np.uint16)  # copying two bytes at a time halves the work
    pairs[..., 0], pairs[..., 1] = luma[0::2].view(np.uint16), luma[1::2].view(np.uint16)
    packed[..., 4], packed[..., 5] = blue, red
    return packed


def pack_rgb(frames: Pixels) -> Pixels:
    """(T, H, W, 3) RGB as (T, H/2, W/2, 6), as a decoder would deliver it."""
    count, height, width = frames.shape[:3]
    planes = cv2.cvtColor(frames.reshape(-1, width, 3), cv2.COLOR_RGB2YUV_I420)
    blue, red = planes[count * height :].reshape(2, -1, width // 2)
    return pack(planes[: count * height], blue, red).reshape(count, height // 2, width // 2, 6)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, padded: bool = True) -> nn.Sequential:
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
        self.frames = frames
        self.stem = nn.Conv2d(6, 16, 3, 2, 1, bias=False)
        self.scenery = nn.Conv2d(16, 16, 1)
        self.down = _layer(16, 24, stride=2)
        self.context = nn.Sequential(_layer(72, 32, 1), _layer(32, 48, stride=2), _layer(48, 48), _layer(48, 48))
        self.share = nn.Conv2d(48, 24, 1)
        self.heat = nn.Sequential(_layer(24, 8), nn.Conv2d(8, 1, 1))
        self.patch = nn.Sequential(_layer(24, 24, stride=2), _layer(24, 48, stride=2), _layer(48, 48, padded=False))
        self.describe = nn.Sequential(
            nn.Linear(48 * 9 + 24, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 8)
        )
        nn.init.constant_(self.heat[1].get_parameter("bias"), -4.0)  # streaks are rare

    def glance(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        """Map (B, T, H/2, W/2, 6) bytes to (B, T, H/8, W/8) logits and (B, T, H/8, W/8, C) features."""

        def each_frame(layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
            return layer(x.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).unflatten(0, x.shape[:2])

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
        mixing = torch.tensor([[0.25, 0, 0, 0], [1, -1, 0, 0], [1, 0, -1, 0], [1, 0, 0, -1]]).to(patches)
        patches = functional.linear(patches - 128, torch.kron(mixing / 16, torch.eye(6).to(patches)))
        seen = self.patch(patches.view(-1, PATCH, PATCH, 24).permute(0, 3, 1, 2)).flatten(1)
        raw = self.describe(torch.cat([seen, features[sample, frame, row, column]], dim=1)).float()
        centre = spots[:, [3, 2]] * CELL + 0.5 + 4 * raw[:, 1:3]
        return torch.cat([raw[:, :1] + first_guess[*spots.T, None], centre, 12 * raw[:, 3:5], raw[:, 5:]], dim=1)

    def forward(self, packed: Tensor, looks: int) -> tuple[Tensor, Tensor]:
        """Look at the best peaks, `looks` a frame on average. Returns their spots and descriptions.

        Their number is fixed, since each new shape would compile new kernels.
        """
        logits, features = self.glance(packed)
        spots = _best_spots(_peaks(logits), min(looks * len(packed) * packed.shape[1], logits.numel()))
        return spots, self.look(packed, features, logits, spots)

    @staticmethod
    def collate(samples: Sequence[Sample]) -> list[Tensor]:
        """Stack samples into the arguments of `loss`. Absent labels become uncertain ones far outside the crop."""
        labels = np.full((len(samples), len(samples[0].frames), max(s.labels.shape[1] for s in samples) + 1, 8), np.nan)
        for slots, sample in zip(labels, samples):
            slots[:, : sample.labels.shape[1]] = sample.labels
        labels[np.isnan(labels).any(axis=-1)] = [-1e3] * 6 + [1, 0]
        return [torch.from_numpy(np.stack([pack_rgb(s.frames) for s in samples])), torch.from_numpy(labels).float()]

    def loss(self, packed: Tensor, labels: Tensor) -> Tensor:
        """A focal loss on the glance, then cross-entropy and geometry on looks at its peaks."""
        logits, features = self.glance(packed)
        nearness, owner, centred, certain = _assign(labels, *logits.shape[2:])
        found = logits.sigmoid()
        missed = -functional.logsigmoid(logits) * (1 - found) ** 2
        false = -functional.logsigmoid(-logits) * found**2 * (1 - nearness) ** 4 * (certain | (nearness < 0.02))
        glance = torch.where(centred, 2 * missed, false).sum() / (centred.sum() + len(packed))

        # Looks go to peaks by one rule, ball or not, as they do in use. Otherwise the rule would give the answer away.
        peaks, on_ball = _peaks(logits.detach()), certain & (nearness > 0.1)
        lottery = torch.rand(nearness.shape, generator=torch.Generator().manual_seed(0)).to(nearness)
        priority = 2.5 * peaks.clamp(max=-0.5) - (-lottery.log()).log()
        spots = _best_spots(
            priority.masked_fill(~on_ball & (nearness > 0.02), -torch.inf), LOOKS_PER_SAMPLE * len(packed)
        )
        described, is_ball = self.look(packed, features, logits.detach(), spots), on_ball[*spots.T]
        verdict = functional.binary_cross_entropy_with_logits(described[:, 0], is_ball.float(), reduction="sum")
        balls = spots[is_ball]
        geometry = _geometry_error(described[is_ball], labels[balls[:, 0], balls[:, 1], owner[*balls.T]])
        return glance + 6 * verdict / max(len(spots), 1) + geometry.sum() / max(len(balls), 1)


def _total(x: Tensor) -> Tensor:
    """The sum over time, by halves: several times as fast as `sum` in half precision."""
    while x.shape[1] % 2 == 0:
        x = torch.add(*x.chunk(2, dim=1))
    return x.sum(1, keepdim=True) if x.shape[1] > 1 else x


def _peaks(logits: Tensor) -> Tensor:
    """The logits that no neighbour beats; minus infinity elsewhere."""
    padded = functional.pad(logits, (1, 1, 1, 1), value=-torch.inf)
    rows = padded[..., :-2].maximum(padded[..., 1:-1]).maximum(padded[..., 2:])  # faster than max_pool2d
    best = rows[..., :-2, :].maximum(rows[..., 1:-1, :]).maximum(rows[..., 2:, :])
    return logits.masked_fill(logits < best, -torch.inf)


def _best_spots(priority: Tensor, count: int) -> Tensor:
    best, cells = priority.flatten().topk(count)
    strides = torch.tensor([math.prod(priority.shape[axis + 1 :]) for axis in range(4)], device=cells.device)
    return cells[best > -torch.inf, None] // strides % cells.new_tensor(priority.shape)  # unravel_index is slow to load


def _size(labels: Tensor) -> Tensor:
    """How precisely a streak can be placed, in pixels."""
    return 3 + 0.15 * (labels[..., END] - labels[..., START]).norm(dim=-1) + 0.4 * labels[..., RADIUS]


def _assign(labels: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each cell: its nearness to a label (0 to 1), which label, whether it holds its centre, and its certainty."""
    x, y = (torch.arange(cells, device=labels.device) * CELL + 0.5 for cells in (columns, rows))
    centre = labels[..., CENTRE]
    dx, dy = x[:, None] - centre[:, :, None, None, :, 0], y[:, None, None] - centre[:, :, None, None, :, 1]
    exponent = (dx**2 + dy**2) / (2 * _size(labels)[:, :, None, None] ** 2)
    exponent, owner = exponent.min(dim=-1)
    is_ball = labels[:, :, None, None, :, CERTAINTY] == 1
    centred = ((dx.abs() <= CELL / 2) & (dy.abs() <= CELL / 2) & is_ball).any(dim=-1)
    return exponent.clamp(max=20).neg().exp(), owner, centred, is_ball.take_along_dim(owner[..., None], -1)[..., 0]


def _geometry_error(described: Tensor, truth: Tensor) -> Tensor:
    travel = truth[:, END] - truth[:, START]
    angle = 2 * torch.atan2(travel[:, 1], travel[:, 0])
    axis = travel.norm(dim=1, keepdim=True) * torch.stack([angle.cos(), angle.sin()], dim=1)
    bend = truth[:, CENTRE] - (truth[:, START] + truth[:, END]) / 2
    pixels = (described[:, 1:7] - torch.cat([truth[:, CENTRE], axis, bend], dim=1)).abs()
    pixels = pixels[:, :2].sum(1) + 0.4 * pixels[:, 2:].sum(1)
    return 0.7 * pixels / _size(truth) + (described[:, 7] - truth[:, RADIUS].log()).abs()
