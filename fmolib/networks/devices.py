"""Choose a device, and the precision that is fastest on it."""

import torch

from fmolib.errors import InputError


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
