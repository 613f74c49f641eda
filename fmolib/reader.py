"""Read a video once, so that damage or Ctrl-C ends the stream cleanly and later stages can finish their work."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fmolib.errors import InputError
from fmolib.streaks import Progress
from fmolib.video import Frame, Video


class Reader:
    """Iterate it inside `with reader.catching_interrupts()`.

    Attributes:
        frames: The numbers of the frames given so far.
        stopped_by: Why the stream ended early, if it did.
    """

    def __init__(self, video: Video, progress: Progress | None) -> None:
        self.video, self.progress = video, progress
        self.frames = range(0)
        self.stopped_by: InputError | KeyboardInterrupt | None = None

    def __iter__(self) -> Iterator[Frame]:
        try:
            for frame in self.video:
                self.frames = range(self.frames.start if self.frames else frame.index, frame.index + 1)
                yield frame
                if self.progress:
                    self.progress(len(self.frames), self.video.count)
                if self.stopped_by:
                    return
        except (InputError, KeyboardInterrupt) as error:
            self.stopped_by = error
        if not self.frames:
            raise self.stopped_by or InputError(
                f"{self.video.name}: has no frames in the part from {self.video.start} s"
            )

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Let Ctrl-C take effect between frames. A second one takes effect at once."""

        def note(*_: object) -> None:
            self.stopped_by = KeyboardInterrupt()
            signal.signal(signal.SIGINT, signal.default_int_handler)

        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        ours = usual and threading.current_thread() is threading.main_thread()
        if ours:
            signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
