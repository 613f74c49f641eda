"""Run the network on other threads while this one decodes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import torch

from fmolib.threads import Job, Result, mapped_ahead

Runner = Callable[[Callable, Iterator, int], Iterator]  # `in_turn` or `in_batches`
MAX_WORKERS = 4  # one decoder cannot feed more, and each holds its own activations
GPU_BATCH_FACTOR = 4  # a CPU core's batch would leave most of a GPU idle


def use_threads(count: int) -> None:
    """For torch's operations on this thread."""
    if torch.get_num_threads() != count:  # asking first also sets a new thread up, which would undo the next line
        torch.set_num_threads(count)  # this forgets the thread's compiled kernels


def uploaded(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """The tensor on the device. A CUDA card fetches it from pinned memory, while this thread goes on."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def in_turn(work: Callable[[list[Job]], Result], jobs: Iterator[Job], size: int) -> Iterator[Result]:
    """Map over batches of `size` jobs, reading none ahead."""
    return map(torch.inference_mode()(work), _batched(jobs, size))


def in_batches(
    work: Callable[[list[Job]], Result], jobs: Iterator[Job], size: int, device: torch.device
) -> Iterator[Result]:
    """Map over batches of `size` jobs, or larger ones on a GPU, with several in flight."""
    return overlapped(work, _batched(jobs, batch_on(device, size)), device)


def batch_on(device: torch.device, cpu_size: int) -> int:
    return cpu_size if device.type == "cpu" else GPU_BATCH_FACTOR * cpu_size


def _batched(jobs: Iterator[Job], size: int) -> Iterator[list[Job]]:
    while batch := list(islice(jobs, size)):
        yield batch


def overlapped(work: Callable[[Job], Result], jobs: Iterable[Job], device: torch.device) -> Iterator[Result]:
    """Like `map`, in order, with a bounded number of jobs in flight.

    Small layers split badly among cores, so on a CPU each core takes a whole job instead. With a CUDA card,
    the same threads prepare its pictures. Apple's GPUs get one, since torch is not safe there with more.
    """
    torch.empty(30_000_000, dtype=torch.uint8)  # once it has freed one this large, glibc reuses such blocks
    threads = torch.get_num_threads()
    workers = 1 if device.type == "mps" else min(threads, MAX_WORKERS)

    try:
        pool = ThreadPoolExecutor(workers, initializer=use_threads, initargs=(threads // workers,))
        yield from mapped_ahead(torch.inference_mode()(work), jobs, pool, 2 * workers)
    finally:
        torch.set_num_threads(threads)
