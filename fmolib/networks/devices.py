"""Choose a device that works, and the precision that is fastest on it."""

import os

import torch

from fmolib.errors import InputError


def available_devices() -> list[str]:
    """The devices that are present and agree with the CPU, best first."""
    return [name for name in ("cuda", "mps", "cpu") if _obstacle(name) is None]


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the best one."""
    name = name or available_devices()[0]
    if obstacle := _obstacle(name):
        raise InputError(f"device {name!r} {obstacle}; this machine can use {', '.join(available_devices())}")
    return _numbered(name)


def _obstacle(name: str) -> str | None:
    if name == "cpu":
        return None
    if not (name == "cuda" and torch.cuda.is_available() or name == "mps" and torch.backends.mps.is_available()):
        return "is not available"
    if name == "mps" and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        return "cannot be shared among torchrun's processes"
    from fmolib.networks.agreement import disagreement  # only a machine with a GPU needs it

    cause = disagreement(_numbered(name))
    return cause and f"does not work ({cause})"


def _numbered(name: str) -> torch.device:
    """torchrun's processes take the GPUs in turn. A bare "cuda" would mean the first GPU in every new thread."""
    if name == "cuda":
        return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated, it would be slower than float32."""
    if device.type != "cpu":
        return torch.float16
    features = torch.cpu.get_capabilities()
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32
