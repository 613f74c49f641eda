"""Read a video once, so that damage or Ctrl-C ends the stream cleanly and later stages can finish their work."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from fmolib.errors import Damaged, InputError, Interrupted
from fmolib.streaks import Progress
from fmolib.video import Frame, Video

Result = TypeVar("Result")


class InterruptibleFrames:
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

    def finished(self, result: Result) -> Result:
        """The result if the whole video was read. Otherwise it goes with an error, so that none takes it for whole."""
        if isinstance(self.stopped_by, KeyboardInterrupt):
            raise Interrupted(f"{self.video.name}: interrupted", result)
        if self.stopped_by:
            raise Damaged(str(self.stopped_by), result)
        return result

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Let Ctrl-C, and SIGTERM where it acts as Ctrl-C, take effect between frames. A second Ctrl-C acts at once."""

        def note(*_: object) -> None:
            self.stopped_by = KeyboardInterrupt()
            if signal.SIGINT in ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        ours = [number for number in numbers if signal.getsignal(number) is signal.default_int_handler]
        for number in ours:
            signal.signal(number, note)
        try:
            yield
        finally:
            for number in ours:
                signal.signal(number, signal.default_int_handler)


def reread(video: Video, frames: range, progress: Progress | None) -> Iterator[Frame]:
    """The frames that were read before. What follows them may be damaged, so it is not touched."""
    for done, frame in enumerate(video.frames_at(frames), start=1):
        yield frame
        if progress:
            progress(done, len(frames))
