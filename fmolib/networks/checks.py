"""Notice a damaged weights file. It would otherwise load, and find no ball."""

import hashlib
from typing import Any

import torch
from torch import Tensor

SIDES_PX = range(16, 4097)
FRAMES = range(1, 33)
MAX_ARGUMENT = 4096
MAX_VALUE = 1e9  # the largest in the shipped files is a variance of some thousands
ZERO_RUN_BYTES = 2048  # half a disk block; training leaves no such run


def checksum(tensors: dict[str, Tensor]) -> str:
    return hashlib.sha256(b"".join(_bytes(tensors[name]) for name in sorted(tensors))).hexdigest()


def metadata_flaw(metadata: dict[str, Any]) -> str | None:
    resolution, arguments, history = metadata["resolution"], metadata["arguments"], metadata["history"]
    if not (type(resolution) is list and len(resolution) == 2 and all(_is_in(side, SIDES_PX) for side in resolution)):
        return f"its resolution is not two whole numbers from {SIDES_PX[0]} to {SIDES_PX[-1]}"
    if not (type(history) is list and all(type(run) is dict for run in history)):
        return "its history is not a list of runs"
    if type(arguments) is not dict:
        return "its arguments have no names"
    if not _is_in(arguments.get("frames", 1), FRAMES):
        return f"its frames are not a whole number from {FRAMES[0]} to {FRAMES[-1]}"
    if not all(abs(value) <= MAX_ARGUMENT for value in arguments.values() if isinstance(value, int | float)):
        return f"one of its arguments is beyond {MAX_ARGUMENT}"
    return None


def tensor_flaw(tensors: dict[str, Tensor], saved_checksum: str | None) -> str | None:
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and not (tensor.float().abs() < MAX_VALUE).all():
            return f"{name!r} holds NaN or a huge number"
        if name.endswith("running_var") and (tensor.float() < 0).any():
            return f"{name!r} holds a negative variance"
        if name.endswith(("weight", "running_var")) and (not tensor.any() or bytes(ZERO_RUN_BYTES) in _bytes(tensor)):
            return f"{name!r} has been overwritten with zeros"
    return None if saved_checksum in (None, checksum(tensors)) else "its tensors do not match its checksum"


def _is_in(value: object, allowed: range) -> bool:
    return type(value) is int and value in allowed


def _bytes(tensor: Tensor) -> bytes:
    return tensor.flatten().view(torch.uint8).numpy().tobytes()
