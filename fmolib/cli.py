"""The `fmo` command: parses arguments, calls the public API and prints."""

import gc
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from tqdm import tqdm
from typer import Argument, Option

import fmolib
from fmolib.files import check_targets, numbered

if TYPE_CHECKING:
    from fmolib.result import Track
    from fmolib.streaks import Progress
    from fmolib.targets import Target
    from fmolib.training import Step

app = typer.Typer(help="Track fast balls in ordinary video.", add_completion=False, rich_markup_mode=None)
Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the best present.")]
Weights = Annotated[str | None, Option(help="streaknet, enet-small, enet-large, difference or a file.")]
Overlay = Annotated[Path | None, Option(help="Also write an MP4 with the track drawn on it.")]
Fps = Annotated[float | None, Option(help="The rate it was filmed at, in place of its timestamps.")]
Start = Annotated[float, Option(help="Seconds into the video.")]
End = Annotated[float | None, Option(help="Seconds into the video.")]


@contextmanager
def _bar(label: str, unit: str = "frame") -> Iterator["Progress"]:
    with tqdm(desc=label, unit=unit, leave=False, disable=None, delay=0.3) as bar:

        def advance(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


@contextmanager
def _reporting_interrupts() -> Iterator[None]:
    """Typer would end in silence, without saying where the partial track went."""
    try:
        yield
    except fmolib.Interrupted as stop:
        tqdm.write(f"fmo: {stop}", sys.stderr)
        raise


def _new_name(source: Path, kind: str, suffix: str) -> Path:
    return next(name for name in numbered(f"{source.resolve().stem}_{kind}", suffix) if not name.exists())


def _numbers(option: str, text: str, count: int) -> list[float]:
    try:
        numbers = [float(part) for part in re.split(r"[\s,;]+", text.strip())]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise fmolib.InputError(f"--{option} must be {count} numbers with commas between them, got {text!r}")
    return numbers


def _summarise(source: Path, what: str, *written: Path | None) -> None:
    print(f"{source}: {what}; wrote {' and '.join(str(path) for path in written if path)}")


@app.command()
def track(
    sources: Annotated[list[Path], Argument(help="Videos, or folders of images.")],
    out: Annotated[Path | None, Option(help="Default: a new NAME_track.csv in this folder.")] = None,
    out_dir: Annotated[Path | None, Option(help="A folder for many videos' tracks. Finished ones are skipped.")] = None,
    format: Annotated[str, Option(help="csv, tracknet, fmo, mot or cvat.")] = "csv",
    video: Overlay = None,
    model: Weights = None,
    tracker: Annotated[str | None, Option(help="linker or kalman. Default: the model's own.")] = None,
    fps: Fps = None,
    start: Start = 0,
    end: End = None,
    device: Device = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address, for --out-dir.")] = None,
) -> None:
    """Follow the balls in one video or many."""
    from fmolib.batches import track_into
    from fmolib.formats import suffix_of
    from fmolib.video import Video

    suffix = suffix_of(format)
    options = {"model": model, "tracker": tracker, "fps": fps, "start": start, "end": end, "device": device}
    if out_dir:
        if out or video:
            raise fmolib.InputError("--out and --video name one file each, so they cannot go with --out-dir")
        return _track_many(sources, out_dir, format, scheduler, options)
    if len(sources) > 1 or scheduler:
        raise fmolib.InputError("several videos, or a scheduler, need --out-dir")
    out = out or _new_name(sources[0], "track", suffix)
    check_targets(out, video, inputs=[*Video(sources[0]).files, model])
    with _bar("tracking") as progress, _reporting_interrupts():
        result = track_into(out, format, sources[0], progress=progress, **options)
    _finish(sources[0], result, out, video)


def _finish(source: Path, result: "Track | Target", out: Path, video: Path | None) -> None:
    if video:
        with _bar("drawing") as progress:
            result.render(video, progress)
    _summarise(source, f"{result!r}, at {len(result.frames) / result.seconds:.0f} fps", out, video)


def _track_many(
    sources: list[Path], out_dir: Path, format: str, scheduler: str | None, options: dict[str, Any]
) -> None:
    failed = False
    with ExitStack() as stack:
        executor = None
        if scheduler:
            if not find_spec("distributed"):
                raise fmolib.InputError("--scheduler needs Dask; install fmolib with its `cluster` extra")
            from distributed import Client

            executor = stack.enter_context(Client(scheduler, timeout=10)).get_executor(pure=False)
        for outcome in fmolib.track_many(sources, out_dir, format, executor, **options):
            if outcome.failed:
                failed = True
                print(f"fmo: {outcome.message}", file=sys.stderr)
            else:
                print(outcome.message, flush=True)
    raise typer.Exit(failed)


@app.command()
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
    from fmolib.measures import view_of
    from fmolib.video import Video

    if track and (model or fps or start or end):
        raise fmolib.InputError("--model, --fps, --start and --end apply while tracking, so not with --track")
    clip, out = Video(source), out or _new_name(source, "events", ".csv")
    numbers = _numbers("corners", corners, 8) if corners else []
    points = list(zip(numbers[::2], numbers[1::2]))
    view_of(court, points, clip.size)
    check_targets(out, speeds, plot, inputs=[*clip.files, model, track])
    with _bar("tracking") as progress:
        options: dict[str, Any] = {"fps": fps, "start": start, "end": end, "device": device, "progress": progress}
        found = fmolib.load(track, source) if track else fmolib.track(source, model, **options)
    with _bar("measuring") as progress:
        result = found.measure(court, points, progress)
    result.save(out, speeds, plot)
    _summarise(source, repr(result), out, speeds, plot)


@app.command()
def adapt(
    videos: Annotated[list[Path], Argument(help="Footage from your venue, with a ball in play.")],
    out: Annotated[Path, Option(help="The .safetensors file, for `fmo track --model`.")],
    ball: Annotated[Path | None, Option(help="A photo of an unusual ball, cropped to it.")] = None,
    model: Annotated[str, Option(help="The weights to start from.")] = "streaknet",
    steps: Annotated[int | None, Option(help="Default: a few minutes' worth.")] = None,
    device: Device = None,
) -> None:
    """Fine-tune the default tracker on your own footage, with no labels."""
    with _bar("adapting", "step") as progress:
        result = fmolib.adapt(
            videos,
            out,
            ball=ball,
            weights=model,
            steps=steps,
            device=device,
            on_step=lambda s: progress(s.number, s.total),
        )
    print(f"{result!r}; wrote {out}")


@app.command()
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
    from fmolib.reader import keeping_partial
    from fmolib.video import Video

    numbers, out = _numbers("box", box, 4), out or _new_name(source, "follow", ".csv")
    check_targets(out, video, inputs=Video(source).files)
    with _bar("following") as progress, _reporting_interrupts(), keeping_partial(out):
        result = fmolib.follow(source, numbers, variant, start=start, end=end, progress=progress)
    result.save(out)
    _finish(source, result, out, video)


@app.command()
def evaluate(
    prediction: Annotated[Path, Argument(help="A saved track.")],
    labels: Annotated[Path, Argument(help="A label file.")],
    source: Annotated[Path | None, Option(help="The video, for its picture size.")] = None,
    protocol: Annotated[
        str | None, Option(help="mask, mask-lenient, strict, tracknet, fast or box. Default: by what the files hold.")
    ] = None,
) -> None:
    """Score a track against labels."""
    protocol, score = fmolib.evaluate(prediction, labels, source, protocol)
    print(f"{protocol}: {score}")


@app.command()
def synthesize(
    out: Annotated[Path, Option(help="The MP4. Its labels go beside it, as NAME_gt.csv and NAME_gt.txt.")],
    frames: int = 90,
    seed: int = 0,
    radius: Annotated[float, Option(help="In pixels of the 768x432 picture.")] = 2.5,
    speed: Annotated[float, Option(help="In pixels a frame.")] = 18.0,
    shape: Annotated[str, Option(help="ball, patterned, shuttlecock or disc.")] = "ball",
) -> None:
    """Write a synthetic rally, with its labels."""
    with _bar("drawing") as progress:
        written = fmolib.synthesize(
            out, fmolib.Rally(seed, frames, radius_px=radius, speed_px=speed, shape=shape), progress
        )
    print("wrote", ", ".join(map(str, written)))


@app.command()
def train(
    out: Annotated[Path, Option(help="The .safetensors file. Repeat an interrupted command to resume it.")],
    steps: Annotated[int | None, Option(help="Default: the recipe's.")] = None,
    recipe: Annotated[
        str, Option(help="enet-small, enet-large, streaknet, or its rounds streaknet-1 to -4.")
    ] = "enet-small",
    start: Annotated[str | None, Option(help="Weights to fine-tune. Default: the recipe's.")] = None,
    data: Annotated[Path | None, Option(help="The downloaded data, for the recipe's own footage.")] = None,
    backgrounds: Annotated[list[Path] | None, Option(help="A folder of videos. Default: drawn courts.")] = None,
    balls: Annotated[Path | None, Option(help="A folder of ball photos. Default: drawn balls.")] = None,
    device: Device = None,
) -> None:
    """Train a network on synthetic streaks."""
    from fmolib import cluster

    speaks = cluster.rank() == 0  # under torchrun, every process runs this command
    with _bar("training", "step") as progress:

        def report(step: "Step") -> None:
            if speaks:
                progress(step.number, step.total)
            if speaks and step.validation_loss is not None:
                tqdm.write(f"step {step.number} of {step.total}: validation loss {step.validation_loss:.3f}")

        folders = backgrounds or ()
        fmolib.train(
            recipe,
            out,
            steps=steps,
            start=start,
            data=data,
            backgrounds=folders,
            balls=balls,
            device=device,
            on_step=report,
        )
    if speaks:
        print(f"wrote {out}")


@app.command()
def download(
    listing: Annotated[Path, Argument(help="A CSV of path, sha256 and url.")] = Path("data/downloads.csv"),
    to: Annotated[Path, Option(help="The data folder.")] = Path("data"),
) -> None:
    """Fetch the public clips and the FMO data set."""
    from fmolib import datasets

    with _bar("downloading", "file") as progress:
        print(f"{datasets.download(listing, to, progress)} files are in {to}")


def main() -> None:
    """Every error that a user can cause is one line on standard error."""
    gc.set_threshold(50_000)  # loading torch makes a million objects, and none is garbage
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
    except (fmolib.InputError, OSError) as error:
        message = str(error)
    finally:
        gc.freeze()  # spares half a second of sweeping at exit
    sys.exit("fmo: " + " ".join(message.splitlines()))
