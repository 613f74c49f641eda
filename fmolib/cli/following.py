"""`fmo follow`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fmolib
from fmolib.api.outputs import keeping_partial
from fmolib.cli.common import (
    End,
    Overlay,
    Start,
    final_name,
    finish,
    new_name,
    parse_numbers,
    progress_bar,
    reporting_interrupts,
)
from fmolib.files import check_targets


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
    from fmolib.video import Video

    numbers, planned = parse_numbers("box", box, 4), out or new_name(source, "follow", ".csv")
    check_targets(planned, video, inputs=Video(source).files)
    with reporting_interrupts(), progress_bar("following") as progress, keeping_partial(planned):
        result = fmolib.follow(source, numbers, variant, start=start, end=end, progress=progress)
    with final_name(out, source, "follow", ".csv") as saved:
        result.save(saved)
    finish(source, result, saved, video)
