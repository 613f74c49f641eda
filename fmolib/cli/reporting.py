"""`fmo report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    final_name,
    new_name,
    parse_choice,
    parse_corners,
    progress_bar,
    reporting_interrupts,
    summarise,
)
from fmolib.errors import Unfinished

if TYPE_CHECKING:
    from fmolib.api.reporting import Report
    from fmolib.api.track import Track
    from fmolib.streaks import Point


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
    with reporting_interrupts():
        if track:
            result = _written(fmolib.load(track, source, fps=fps), folder, court, points)
        else:
            found = _tracked(source, model, options)
            with _keeping_track(found, source):
                result = _written(found, folder, court, points)
    summarise(source, repr(result), result.page)


def _tracked(source: Path, model: Weights, options: dict[str, Any]) -> "Track":
    try:
        with progress_bar("tracking") as progress, keeping_partial(new_name(source, "track", ".csv")):
            return fmolib.track(source, model, progress=progress, **options)
    except Unfinished as stop:
        stop.args = (f"{stop}; to report on those, give that file as --track",)
        raise


def _written(track: "Track", folder: Path, court: str | None, corners: "list[Point]") -> "Report":
    with progress_bar("drawing") as progress:
        return fmolib.report(track, folder, court, corners, progress=progress)


@contextmanager
def _keeping_track(track: "Track", source: Path) -> Iterator[None]:
    """If the block is refused or interrupted, save the track, which took most of the time, and say so."""
    try:
        yield
    except (fmolib.InputError, fmolib.Interrupted) as stop:
        with final_name(None, source, "track", ".csv") as saved:
            track.save(saved)
        stop.args = (f"{stop}; to go on without tracking again, add --track {saved}",)
        raise
