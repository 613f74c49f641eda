"""Local worker processes that stop when they are asked to, and never outlive the program that started them."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.synchronize import Event

busy = threading.Lock()  # a worker holds it during a job, so that it can save its work before it ends
_stops: list[Event | threading.Event] = []


class LocalWorkers(ProcessPoolExecutor):
    """Once `stop` is set, `check_for_stop` raises in every worker."""

    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.stop = context.Event()
        super().__init__(count, context, _start_worker, (self.stop,))


def check_for_stop(*_progress: object) -> None:
    """A progress callback that acts as Ctrl-C if this worker is to stop."""
    if any(stop.is_set() for stop in _stops):
        raise KeyboardInterrupt


def _start_worker(stop: Event) -> None:
    ending = threading.Event()
    _stops.extend([stop, ending])

    def end() -> None:
        ending.set()
        with busy:
            os._exit(1)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            end()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets it too, and sets `stop`
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=end).start())
    threading.Thread(target=end_with_parent, daemon=True).start()
