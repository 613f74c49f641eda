"""What the commands share: options, progress bars and summaries."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tqdm import tqdm
from typer import Option

import fmolib
from fmolib.api.outputs import claiming, keeping_partial, numbered
from fmolib.files import check_targets

if TYPE_CHECKING:
    from fmolib.api.track import Track
    from fmolib.following.target import Target
    from fmolib.streaks import Point, Progress

Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the best present.")]
Weights = Annotated[
    str | None, Option(help="streaknet, enet-small, enet-large, paper-small, paper-large, difference or a file.")
]
Overlay = Annotated[Path | None, Option(help="Also write an MP4 with the track drawn on it.")]
Fps = Annotated[float | None, Option(help="The rate it was filmed at, in place of its timestamps.")]
Start = Annotated[float, Option(help="Seconds into the video.")]
End = Annotated[float | None, Option(help="Seconds into the video.")]
At = Annotated[list[str] | None, Option(help="FRAME,X,Y of the ball that you mean. May be repeated.")]
Region = Annotated[str | None, Option(help="x,y,w,h: the only part of the picture to report a ball in.")]
SavedTrackFile = Annotated[Path | None, Option(help="A saved track or frame,x,y table, in place of tracking.")]
CourtName = Annotated[
    str | None, Option(help="tennis, badminton, NAME-doubles, table-tennis, pickleball, volleyball, or metres: 9x18.")
]
CourtCorners = Annotated[str, Option(help="x,y,x,y,x,y,x,y, in order round the court. Default: found.")]


@contextmanager
def progress_bar(label: str, unit: str = "frame") -> Iterator["Progress"]:
    with tqdm(desc=label, unit=unit, leave=False, disable=None, delay=0.3) as bar:

        def advance(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


@contextmanager
def reporting_interrupts() -> Iterator[None]:
    """Typer would end in silence, without saying where the partial track went."""
    try:
        yield
    except fmolib.Interrupted as stop:
        tqdm.write(f"fmo: {stop}", sys.stderr)
        raise


def new_name(source: Path, kind: str, suffix: str) -> Path:
    """The default name that is free now, for checking before the work. `final_name` gives the one to save under."""
    return next(name for name in _default_names(source, kind, suffix) if not name.exists())


def final_name(out: Path | None, source: Path, kind: str, suffix: str) -> AbstractContextManager[Path]:
    """`out`, or else a default name that no other run can take while the block saves."""
    return nullcontext(out) if out else claiming(_default_names(source, kind, suffix))


def _default_names(source: Path, kind: str, suffix: str) -> Iterator[Path]:
    return numbered(f"{source.resolve().stem}_{kind}", suffix)


def parse_numbers(option: str, text: str, count: int) -> list[float]:
    try:
        numbers = [float(part) for part in re.split(r"[\s,;]+", text.strip())]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise fmolib.InputError(f"--{option} must be {count} numbers with commas between them, got {text!r}")
    return numbers


def parse_corners(text: str) -> "list[Point]":
    numbers = parse_numbers("corners", text, 8) if text else []
    return list(zip(numbers[::2], numbers[1::2]))


def parse_choice(at: list[str] | None, region: str | None) -> dict[str, Any]:
    """The options that say which ball is meant, as `fmolib.track` takes them."""
    return {
        "at": [tuple(parse_numbers("at", hint, 3)) for hint in at or ()],
        "region": tuple(parse_numbers("region", region, 4)) if region else None,
    }


def check_saved_track(track: Path | None, **tracking_options: object) -> None:
    """Refuse options that a saved track would leave without effect."""
    given = [f"--{name}" for name, value in tracking_options.items() if value]
    if track and given:
        raise fmolib.InputError(f"{', '.join(given)} can apply only while tracking, so not with --track")


def summarise(source: Path, what: str, *written: Path | None) -> None:
    *others, last = (str(path) for path in written if path)
    print(f"{source}: {what}; wrote {', '.join(others)}{' and ' if others else ''}{last}")


def run_and_save(
    verb: str,
    work: Callable[..., "Track | Target"],
    source: Path,
    out: Path | None,
    video: Path | None,
    *format: str,
    suffix: str = ".csv",
    model: str | None = None,
) -> None:
    """Check the outputs, call `work(progress=...)`, save its result in `format`, and draw it if `video` is named."""
    from fmolib.video import Video

    planned = out or new_name(source, verb, suffix)
    check_targets(planned, video, inputs=[*Video(source).files, model])
    with reporting_interrupts(), progress_bar(f"{verb}ing") as progress, keeping_partial(planned, *format):
        result = work(progress=progress)
    with final_name(out, source, verb, suffix) as saved:
        result.save(saved, *format)
    if video:
        with reporting_interrupts(), progress_bar("drawing") as progress:
            try:
                result.render(video, progress)
            except KeyboardInterrupt:
                raise fmolib.Interrupted(
                    f"{video}: interrupted, so not written; the track is in {saved}", result
                ) from None
    summarise(source, f"{result!r}, at {len(result.frames) / result.seconds:.0f} fps", saved, video)
