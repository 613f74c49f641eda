"""What makes training fast on a device, kept out of the loop."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from fmolib.networks.devices import fast_dtype
from fmolib.networks.workers import uploaded, use_threads
from fmolib.threads import mapped_ahead
from fmolib.training import distributed
from fmolib.training.recipe import Recipe, Sampler

Seed = tuple[int, ...]
Batch = list[Tensor]
GPU_PAINTERS = min(os.cpu_count() or 1, 8)  # on a CPU, one keeps up with the steps


def batches(
    recipe: Recipe, generator: Sampler, seeds: Sequence[Seed], device: torch.device
) -> Generator[Batch, None, None]:
    """This process's share of each seed's batch. Other threads or processes paint the next ones meanwhile."""
    share = range(distributed.rank(), recipe.batch, distributed.size())

    def paint(seed: Seed) -> Batch:
        return recipe.network.collate([generator.sample((*seed, index)) for index in share])  # type: ignore[call-arg]

    painted: Iterable[Batch]
    if paints_in_processes(device):
        painted = DataLoader(
            seeds,  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=paint,  # type: ignore[arg-type]
            num_workers=GPU_PAINTERS,
            pin_memory=device.type == "cuda",
            worker_init_fn=lambda _: cv2.setNumThreads(0),  # OpenCV's threads do not survive a fork
            multiprocessing_context="fork",
        )
    else:
        threads = 1 if device.type == "cpu" else GPU_PAINTERS
        painted = mapped_ahead(paint, seeds, ThreadPoolExecutor(threads), 2 * threads)
    for batch in painted:
        yield [uploaded(tensor, device) for tensor in batch]


def paints_in_processes(device: torch.device) -> bool:
    """Threads cannot keep up with a GPU. But only Linux forks safely, and other processes each copy the footage."""
    return device.type != "cpu" and sys.platform == "linux"


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Unlike float16, it needs no loss scaling."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(False))
    return torch.autocast("cpu", torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep each of torch's operations on one core, so that a run's speed and result do not depend on the others.

    A CPU convolution's backward pass has its threads spin until all arrive, whatever OpenMP is told. When another
    program displaces one of them, a step takes ten times as long or more. To use more cores, use torchrun.
    """
    threads = torch.get_num_threads()
    use_threads(1)
    try:
        yield
    finally:
        use_threads(threads)
