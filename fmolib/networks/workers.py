"""Run the network on other threads while this one decodes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

from fmolib.threads import Job, Result, mapped_ahead

Runner = Callable[[Callable, Iterable], Iterator]  # like `map`
MAX_WORKERS = 4  # one decoder cannot feed more, and each holds its own activations


def use_threads(count: int) -> None:
    """For torch's operations on this thread."""
    if torch.get_num_threads() != count:  # asking first also sets a new thread up, which would undo the next line
        torch.set_num_threads(count)  # this forgets the thread's compiled kernels


def in_turn(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    return map(torch.inference_mode()(work), jobs)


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
