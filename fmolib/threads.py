"""Work on later items in other threads while this one uses the earlier ones."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def mapped_ahead(
    work: Callable[[Job], Result], jobs: Iterable[Job], pool: ThreadPoolExecutor, ahead: int
) -> Iterator[Result]:
    """Like `map`, on a pool that it then shuts down. `pool.map` would take every job at once, not just `ahead`."""
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            while pending and (pending[0].done() or len(pending) > ahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
