"""Share training among the processes that torchrun starts. Without torchrun, there is one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from fmolib.networks.weights import Network


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if size() > 1 else 0


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Meet the other processes, and wait for them at the end."""
    if size() == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("gloo")  # unlike NCCL, it lets processes share a GPU, and our gradients are small
    try:
        yield
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


class _Loss(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *batch: Tensor) -> Tensor:
        return self.network.loss(*batch)


def shared_loss(network: Network) -> Callable[..., Tensor]:
    """The network's loss. Its backward pass averages the gradients of all processes, so they take the same step."""
    return DistributedDataParallel(_Loss(network)) if size() > 1 else network.loss
