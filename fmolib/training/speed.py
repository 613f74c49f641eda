"""What makes training fast on a device, kept out of the loop."""

import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor

from fmolib.networks.devices import fast_dtype
from fmolib.networks.workers import use_threads
from fmolib.threads import mapped_ahead
from fmolib.training import distributed
from fmolib.training.recipe import Recipe, Sampler

Seed = tuple[int, ...]
GPU_BATCH_THREADS = min(os.cpu_count() or 1, 8)


def batches(
    recipe: Recipe, generator: Sampler, seeds: Iterable[Seed], device: torch.device
) -> Generator[list[Tensor], None, None]:
    """This process's share of each seed's batch. Other threads make the next ones meanwhile."""
    share = range(distributed.rank(), recipe.batch, distributed.size())

    def make(seed: Seed) -> list[Tensor]:
        return recipe.network.collate([generator.sample((*seed, index)) for index in share])  # type: ignore[call-arg]

    threads = 1 if device.type == "cpu" else GPU_BATCH_THREADS  # one keeps up with a CPU's steps
    for batch in mapped_ahead(make, seeds, ThreadPoolExecutor(threads), 2 * threads):
        yield [tensor.to(device) for tensor in batch]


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
