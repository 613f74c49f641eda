"""The errors that users are meant to see."""

from typing import Any


class InputError(ValueError):
    """A file or setting cannot be used. The message is one line that names it and the cause."""


class Unfinished(BaseException):
    """Tracking stopped early. `track` holds the `Track` or `Target` up to then."""

    def __init__(self, cause: str, track: Any) -> None:
        super().__init__(cause)
        self.track = track


class Damaged(Unfinished, InputError):
    """The video is damaged or cut short."""


class Interrupted(Unfinished, KeyboardInterrupt):
    """The user pressed Ctrl-C, or the command was told to end."""


def one_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines())
