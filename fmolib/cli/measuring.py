"""`fmo measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import fmolib
from fmolib.cli.common import Device, End, Fps, Start, Weights, new_name, parse_numbers, progress_bar, summarise
from fmolib.files import check_targets

if TYPE_CHECKING:
    pass


def measure(
    source: Annotated[Path, Argument(help="A video, or a folder of images.")],
    out: Annotated[Path | None, Option(help="Hits and bounces. Default: a new NAME_events.csv.")] = None,
    speeds: Annotated[Path | None, Option(help="Also write each frame's speed, as CSV.")] = None,
    plot: Annotated[Path | None, Option(help="Also draw the speeds and the bounce map, as PNG.")] = None,
    court: Annotated[str | None, Option(help="tennis, badminton, table-tennis, NAME-doubles, or metres: 9x18.")] = None,
    corners: Annotated[str, Option(help="x,y,x,y,x,y,x,y: one baseline's ends, then on round the court.")] = "",
    track: Annotated[Path | None, Option(help="A saved csv track, to use in place of tracking again.")] = None,
    model: Weights = None,
    fps: Fps = None,
    start: Start = 0,
    end: End = None,
    device: Device = None,
) -> None:
    """Find hits, bounces and speeds; with a court, also line calls and km/h."""
    from fmolib.measuring.measures import view_of
    from fmolib.video import Video

    if track and (model or fps or start or end):
        raise fmolib.InputError("--model, --fps, --start and --end apply while tracking, so not with --track")
    clip, out = Video(source), out or new_name(source, "events", ".csv")
    numbers = parse_numbers("corners", corners, 8) if corners else []
    points = list(zip(numbers[::2], numbers[1::2]))
    view_of(court, points, clip.size)
    check_targets(out, speeds, plot, inputs=[*clip.files, model, track])
    with progress_bar("tracking") as progress:
        options: dict[str, Any] = {"fps": fps, "start": start, "end": end, "device": device, "progress": progress}
        found = fmolib.load(track, source) if track else fmolib.track(source, model, **options)
    with progress_bar("measuring") as progress:
        result = found.measure(court, points, progress)
    result.save(out, speeds, plot)
    summarise(source, repr(result), out, speeds, plot)
