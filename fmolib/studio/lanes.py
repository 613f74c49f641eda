"""Long work in the background, so that the player keeps answering and the work can be stopped."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fmolib.streaks import Progress

REPORT_EVERY_S = 0.25


class Lane:
    """Runs jobs one at a time. A new job tells the one before it to stop.

    A job is given a progress callback, which raises `KeyboardInterrupt` once the job should stop. The library takes
    that as it takes Ctrl-C.
    """

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._stopped = threading.Event()

    def start(self, job: Callable[[Progress], None], report: Progress = lambda done, total: None) -> None:
        self.stop()
        self._stopped = stopped = threading.Event()
        reported_s = -REPORT_EVERY_S

        def progress(done: int, total: int | None) -> None:
            nonlocal reported_s
            if stopped.is_set() or not threading.main_thread().is_alive():  # Python waits for this thread as it exits
                raise KeyboardInterrupt
            if time.monotonic() - reported_s >= REPORT_EVERY_S:
                reported_s = time.monotonic()
                report(done, total)

        self._pool.submit(job, progress)

    def stop(self) -> None:
        self._stopped.set()

    def wait(self) -> None:
        """Until every job that has been started is over."""
        self._pool.submit(lambda: None).result()
