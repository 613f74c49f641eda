"""The `fmo` command: parses arguments, calls the public API and prints."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from tqdm import tqdm
from typer import Argument, Option

import fmolib
from fmolib.files import check_targets

if TYPE_CHECKING:
    from fmolib.streaks import Progress
    from fmolib.training import Step

app = typer.Typer(help="Track fast balls in ordinary video.", add_completion=False, rich_markup_mode=None)
Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the best present.")]


@contextmanager
def _bar(label: str, unit: str = "frame") -> Iterator["Progress"]:
    with tqdm(desc=label, unit=unit, leave=False, disable=None, delay=0.3) as bar:

        def advance(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


@app.command()
def track(
    source: Annotated[Path, Argument(help="A video, or a folder of images.")],
    out: Annotated[Path | None, Option(help="Default: a new NAME_track.csv in this folder.")] = None,
    format: Annotated[str, Option(help="csv, tracknet or fmo.")] = "csv",
    video: Annotated[Path | None, Option(help="Also write an MP4 with the track drawn on it.")] = None,
    model: Annotated[str | None, Option(help="streaknet, enet-small, enet-large, difference or a file.")] = None,
    tracker: Annotated[str | None, Option(help="linker or kalman. Default: the model's own.")] = None,
    fps: Annotated[float | None, Option(help="The rate it was filmed at, in place of its timestamps.")] = None,
    device: Device = None,
) -> None:
    """Follow the balls in a video."""
    from fmolib.formats import check_format
    from fmolib.video import Video

    check_format(format)
    stem, suffix = f"{source.resolve().stem}_track", ".txt" if format == "fmo" else ".csv"
    names = (Path(f"{stem}{f'_{n}' * (n > 1)}{suffix}") for n in count(1))
    out = out or next(name for name in names if not name.exists())
    check_targets(out, video, inputs=[*Video(source).files, model])
    with _bar("tracking") as progress:
        result = fmolib.track(source, model, tracker, fps=fps, device=device, progress=progress)
    result.save(out, format)
    if video:
        with _bar("drawing") as progress:
            result.render(video, progress)
    print(
        f"{source}: {result!r}, at {result.frames / result.seconds:.0f} fps; wrote {out}{f' and {video}' * bool(video)}"
    )


@app.command()
def evaluate(
    prediction: Annotated[Path, Argument(help="A saved track.")],
    labels: Annotated[Path, Argument(help="A label file.")],
    source: Annotated[Path | None, Option(help="The video, for its picture size.")] = None,
    protocol: Annotated[
        str | None, Option(help="mask, mask-lenient, strict, tracknet or fast. Default: mask or strict, by the labels.")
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
        str, Option(help="enet-small, enet-large, streaknet-1, streaknet-2 or streaknet.")
    ] = "enet-small",
    start: Annotated[str | None, Option(help="Weights to fine-tune. Default: the recipe's.")] = None,
    data: Annotated[Path | None, Option(help="The downloaded data, for the recipe's own footage.")] = None,
    backgrounds: Annotated[list[Path] | None, Option(help="A folder of videos. Default: drawn courts.")] = None,
    balls: Annotated[Path | None, Option(help="A folder of ball photos. Default: drawn balls.")] = None,
    device: Device = None,
) -> None:
    """Train a network on synthetic streaks."""
    with _bar("training", "step") as progress:

        def report(step: "Step") -> None:
            progress(step.number, step.total)
            if step.validation_loss is not None:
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
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
    except (fmolib.InputError, OSError) as error:
        message = str(error)
    sys.exit("fmo: " + " ".join(message.splitlines()))
