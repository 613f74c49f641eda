"""Make a trained network fast on a device, and leave its definition plain."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from fmolib.networks.devices import available_devices, fast_dtype

__all__ = ["available_devices", "tuned", "without_tf32"]
AnyNetwork = TypeVar("AnyNetwork", bound=nn.Module)


def tuned(network: AnyNetwork, device: torch.device, dtype: torch.dtype | None = None) -> AnyNetwork:
    """A copy for inference: batch norm folded into the convolutions, channels last, in `dtype` or the fastest."""
    network = copy.deepcopy(network).eval().requires_grad_(False)
    for layers in list(network.modules()):
        if isinstance(layers, nn.Sequential) and len(layers) > 1:
            first, second = layers[0], layers[1]
            if isinstance(first, nn.Conv2d | nn.ConvTranspose2d) and isinstance(second, nn.BatchNorm2d):
                layers[0] = fuse_conv_bn_eval(first, second, transpose=isinstance(first, nn.ConvTranspose2d))
                del layers[1]
            if isinstance(layers[-1], nn.Dropout2d):
                del layers[-1]
        for name, layer in list(layers.named_children()):
            if isinstance(layer, nn.PReLU):
                setattr(layers, name, _RowPReLU(layer.weight))
            elif isinstance(layer, nn.MaxPool2d) and layer.kernel_size == 2:
                setattr(layers, name, _PairwisePool())
    return network.to(device, dtype or fast_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]


class _RowPReLU(nn.Module):
    """PReLU along whole channels-last rows. A pixel's few channels cannot fill a vector register."""

    def __init__(self, weight: nn.Parameter) -> None:
        super().__init__()
        self.weight = weight
        self._rows: dict[int, torch.Tensor] = {}

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pixels, width = x.permute(0, 2, 3, 1), x.shape[3]
        if width not in self._rows:
            self._rows[width] = self.weight.repeat(width)
        rows = torch.prelu(pixels.reshape(-1, width * x.shape[1]), self._rows[width])
        return rows.view(pixels.shape).permute(0, 3, 1, 2)


class _PairwisePool(nn.Module):
    """A 2x2 max pool, without the indices that torch's own would find."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows = x[:, :, ::2].maximum(x[:, :, 1::2])
        return rows[..., ::2].maximum(rows[..., 1::2])


@contextmanager
def without_tf32() -> Iterator[None]:
    """Recent NVIDIA cards round float32 to TF32's 10 bits unless told not to. This holds for all threads."""
    operations: list[Any] = [torch.backends.cudnn.conv, torch.backends.cuda.matmul]  # type: ignore[attr-defined]
    before = [operation.fp32_precision for operation in operations]
    for operation in operations:
        operation.fp32_precision = "ieee"
    try:
        yield
    finally:
        for operation, precision in zip(operations, before):
            operation.fp32_precision = precision
