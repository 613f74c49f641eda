"""`fmo report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import fmolib
from fmolib.api.outputs import keeping_partial
from fmolib.cli.common import (
    At,
    CourtCorners,
    CourtName,
    Device,
    End,
    Fps,
    Region,
    SavedTrackFile,
    Start,
    Weights,
    check_saved_track,
    new_name,
    parse_choice,
    parse_corners,
    progress_bar,
    reporting_interrupts,
    summarise,
)


def report(
    source: Annotated[Path, Argument(help="A video, or a folder of images.")],
    out: Annotated[Path | None, Option(help="The folder to write. Default: a new NAME_report.")] = None,
    court: CourtName = None,
    corners: CourtCorners = "",
    track: SavedTrackFile = None,
    at: At = None,
    region: Region = None,
    model: Weights = None,
    fps: Fps = None,
    start: Start = 0,
    end: End = None,
    device: Device = None,
) -> None:
    """Write a folder to send: a page of rallies and shots, the tracked video, the rallies alone, and tables."""
    from fmolib.api.reporting import check_report
    from fmolib.video import Video

    check_saved_track(track, at=at, region=region, model=model, start=start, end=end)
    points, folder = parse_corners(corners), out or new_name(source, "report", "")
    options: dict[str, Any] = {"fps": fps, "start": start, "end": end, "device": device, **parse_choice(at, region)}
    check_report(Video(source), folder, court, points, model, track)
    with reporting_interrupts(), keeping_partial(new_name(source, "track", ".csv")):
        with progress_bar("tracking") as progress:
            if track:
                found = fmolib.load(track, source, fps=fps)
            else:
                found = fmolib.track(source, model, progress=progress, **options)
        with progress_bar("drawing") as progress:
            result = fmolib.report(found, folder, court, points, progress=progress)
    summarise(source, repr(result), result.page)
