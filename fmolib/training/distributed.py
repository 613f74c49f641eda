"""Share training among the processes that torchrun starts. Without torchrun, there is one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed, nn


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if size() > 1 else 0


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Meet the other processes, and wait for them at the end. Each takes its own GPU."""
    if size() == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


def average_gradients(network: nn.Module) -> None:
    """After this, every process takes the same step."""
    if size() > 1:
        gradients = [weights.grad for weights in network.parameters() if weights.grad is not None]
        total = torch.cat([gradient.reshape(-1) for gradient in gradients])
        distributed.all_reduce(total)
        for gradient, part in zip(gradients, (total / size()).split([gradient.numel() for gradient in gradients])):
            gradient.copy_(part.view(gradient.shape))
