"""`fmo adapt` and `fmo train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tqdm import tqdm
from typer import Argument, Option

import fmolib
from fmolib.cli.common import Device, progress_bar

if TYPE_CHECKING:
    from fmolib.training import Step


def adapt(
    videos: Annotated[list[Path], Argument(help="Footage from your venue, with a ball in play.")],
    out: Annotated[Path, Option(help="The .safetensors file, for `fmo track --model`.")],
    labels: Annotated[list[Path] | None, Option(help="A label file or corrected track; one for each video.")] = None,
    ball: Annotated[Path | None, Option(help="A photo of an unusual ball, cropped to it.")] = None,
    model: Annotated[str, Option(help="The weights to start from.")] = "streaknet",
    steps: Annotated[int | None, Option(help="Default: a few minutes' worth.")] = None,
    device: Device = None,
) -> None:
    """Fine-tune the default tracker on your own footage."""
    with progress_bar("adapting", "step") as progress:
        result = fmolib.adapt(
            videos,
            out,
            labels=labels or (),
            ball=ball,
            weights=model,
            steps=steps,
            device=device,
            on_step=lambda step: progress(step.number, step.total),
        )
    print(f"{result!r}; wrote {out}")


def train(
    out: Annotated[Path, Option(help="The .safetensors file. Repeat an interrupted command to resume it.")],
    steps: Annotated[int | None, Option(help="Default: the recipe's.")] = None,
    recipe: Annotated[
        str, Option(help="enet-small or -large, paper-small or -large, streaknet, streaknet-1 to -3, judge or matcher.")
    ] = "enet-small",
    start: Annotated[str | None, Option(help="Weights to fine-tune. Default: the recipe's.")] = None,
    miner: Annotated[str | None, Option(help="StreakNet weights that mine the footage. Default: --start.")] = None,
    data: Annotated[Path | None, Option(help="The downloaded data, for the recipe's own footage.")] = None,
    backgrounds: Annotated[list[Path] | None, Option(help="A folder of videos. Default: drawn courts.")] = None,
    balls: Annotated[Path | None, Option(help="A folder of ball photos. Default: drawn balls.")] = None,
    device: Device = None,
) -> None:
    """Train a network on synthetic streaks."""
    from fmolib.training import distributed

    speaks = distributed.rank() == 0  # under torchrun, every process runs this command
    with progress_bar("training", "step") as progress:

        def report(step: "Step") -> None:
            if speaks:
                progress(step.number, step.total)
            if speaks and step.validation_loss is not None:
                tqdm.write(f"step {step.number} of {step.total}: validation loss {step.validation_loss:.3f}")

        fmolib.train(
            recipe,
            out,
            steps=steps,
            start=start,
            miner=miner,
            data=data,
            backgrounds=backgrounds or (),
            balls=balls,
            device=device,
            on_step=report,
        )
    if speaks:
        print(f"wrote {out}")
