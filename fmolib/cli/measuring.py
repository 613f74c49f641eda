"""`fmo measure`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import fmolib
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
    parse_numbers,
    progress_bar,
    summarise,
)
from fmolib.files import check_targets

if TYPE_CHECKING:
    from fmolib.streaks import Point, Size


def measure(
    source: Annotated[Path | None, Argument(help="A video, or a folder of images. Optional with --track.")] = None,
    out: Annotated[Path | None, Option(help="Hits and bounces. Default: a new NAME_events.csv.")] = None,
    shots: Annotated[Path | None, Option(help="Also write each shot, as CSV.")] = None,
    rallies: Annotated[Path | None, Option(help="Also write each rally, as CSV.")] = None,
    speeds: Annotated[Path | None, Option(help="Also write each frame's speed, as CSV.")] = None,
    flights: Annotated[Path | None, Option(help="With --scale, also write each free flight's g, as CSV.")] = None,
    plot: Annotated[Path | None, Option(help="Also draw the speeds and the landings, as PNG.")] = None,
    lines: Annotated[Path | None, Option(help="Also draw the court's fitted lines on the picture, as PNG.")] = None,
    court: CourtName = None,
    corners: CourtCorners = "",
    scale: Annotated[str, Option(help="x1,y1,x2,y2,METRES: a stick's ends and length, in place of a court.")] = "",
    track: SavedTrackFile = None,
    size: Annotated[str, Option(help="WxH of the picture, for --track with no video.")] = "",
    at: At = None,
    region: Region = None,
    model: Weights = None,
    fps: Fps = None,
    start: Start = 0,
    end: End = None,
    device: Device = None,
) -> None:
    """Find hits, bounces, shots and rallies; with a court, also km/h and line calls."""
    from fmolib.measuring.measures import check_request
    from fmolib.video import Video

    if not (named := source or track):
        raise fmolib.InputError("give a video, or --track FILE")
    check_saved_track(track, at=at, region=region, model=model, start=start, end=end)
    if size and not track:
        raise fmolib.InputError("--size goes with --track")
    if flights and not scale:
        raise fmolib.InputError("--flights needs --scale")
    if lines and not (source or corners):
        raise fmolib.InputError("--lines needs a video or --corners")
    points, stick = parse_corners(corners), _stick(scale)
    found = fmolib.load(track, source, size=_size(size), fps=fps) if track else None
    clip = found.video if found else Video(named)
    check_request(clip.size, court, points, stick)
    others = shots, rallies, speeds, flights, plot, lines
    check_targets(out or new_name(named, "events", ".csv"), *others, inputs=[*clip.files, model, track])
    with progress_bar("tracking") as progress:
        options: dict[str, Any] = {"fps": fps, "start": start, "end": end, "device": device, "progress": progress}
        found = found or fmolib.track(named, model, **options, **parse_choice(at, region))
    with progress_bar("measuring") as progress:
        result = found.measure(court, points, progress, scale=stick)
    with final_name(out, named, "events", ".csv") as events:
        result.save(events, speeds, plot, shots=shots, rallies=rallies, flights=flights, lines=lines)
    summarise(named, repr(result), events, *others)


def _stick(text: str) -> "tuple[Point, Point, float] | None":
    if not text:
        return None
    x1, y1, x2, y2, metres = parse_numbers("scale", text, 5)
    return (x1, y1), (x2, y2), metres


def _size(text: str) -> "Size | None":
    if not text:
        return None
    if not (match := re.fullmatch(r"(\d+)[x,](\d+)", text.strip().lower())):
        raise fmolib.InputError(f"--size must be a width and a height such as 1280x720, got {text!r}")
    return int(match[1]), int(match[2])
