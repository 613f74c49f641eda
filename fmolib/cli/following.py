"""`fmo follow`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fmolib
from fmolib.cli.common import End, Overlay, Start, parse_numbers, run_and_save


def follow(
    source: Annotated[Path, Argument(help="A video, or a folder of images.")],
    box: Annotated[str, Option(help="x,y,w,h: the object on the first frame, in pixels from the top left.")],
    out: Annotated[Path | None, Option(help="Default: a new NAME_follow.csv in this folder.")] = None,
    video: Overlay = None,
    variant: Annotated[
        str, Option(help="default, ss, ms, ms-rot, ms-rot-e, ms-rot-em, plain or long-term.")
    ] = "default",
    start: Start = 0,
    end: End = None,
) -> None:
    """Follow any one object that moves less than its own size between frames."""
    work = partial(fmolib.follow, source, parse_numbers("box", box, 4), variant, start=start, end=end)
    run_and_save("follow", work, source, out, video)
