"""Choose a device, and make a trained network fast on it."""

import copy
from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from fmolib.errors import InputError

AnyNetwork = TypeVar("AnyNetwork", bound=nn.Module)


def available_devices() -> list[str]:
    """The devices present, best first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, found in present.items() if found]


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the best one."""
    devices = available_devices()
    if name is not None and name not in devices:
        raise InputError(f"device {name!r} is not available; this machine has {', '.join(devices)}")
    return torch.device(name or devices[0])


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated, it would be slower than float32."""
    if device.type != "cpu":
        return torch.float16
    features = torch.cpu.get_capabilities()
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32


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
    return channels_last(network.to(device, dtype or fast_dtype(device)))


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


def channels_last(network: AnyNetwork) -> AnyNetwork:
    """Store each pixel's channels together, which is how processors convolve fastest."""
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
