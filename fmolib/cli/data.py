"""`fmo evaluate`, `fmo synthesize` and `fmo download`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fmolib
from fmolib.cli.common import progress_bar


def evaluate(
    prediction: Annotated[Path, Argument(help="A saved track, or a folder of them.")],
    labels: Annotated[Path, Argument(help="A label file, or a folder of them.")],
    source: Annotated[Path | None, Option(help="The video, for its picture size, or a folder of videos.")] = None,
    protocol: Annotated[
        str | None,
        Option(help="mask, mask-lenient, strict, tracknet, fast, centre or box. Default: by what the files hold."),
    ] = None,
) -> None:
    """Score a track against labels, or a folder of tracks clip by clip."""
    from fmolib.api.evaluation import FolderScore

    protocol, score = fmolib.evaluate(prediction, labels, source, protocol)
    if not isinstance(score, FolderScore):
        return print(f"{protocol}: {score}")
    width = max(map(len, [*score.clips, "pooled"]))
    for name, clip in score.clips.items():
        print(f"{name:{width}}  {clip.protocol}: {clip.score}{'' if clip.track else '  no track, so all missed'}")
    if score.unused:
        print("not scored, as they pair with nothing:", ", ".join(map(str, score.unused)))
    print(f"{'pooled':{width}}  {protocol}: {score}")
    print(f"{'mean':{width}}  {protocol}: F1 {score.mean_f1:.1f} over clips")


def synthesize(
    out: Annotated[Path, Option(help="The MP4. Its labels go beside it, as NAME_gt.csv and NAME_gt.txt.")],
    frames: int = 90,
    seed: int = 0,
    radius: Annotated[float, Option(help="In pixels of the 768x432 picture.")] = 2.5,
    speed: Annotated[float, Option(help="In pixels a frame.")] = 18.0,
    shape: Annotated[str, Option(help="ball, patterned, shuttlecock or disc.")] = "ball",
    tennis: Annotated[
        bool, Option("--tennis", help="A rally on a tennis court, to measure. Takes only --seed.")
    ] = False,
) -> None:
    """Write a synthetic rally, with its labels."""
    from fmolib.synthesis.tennis import TennisRally

    rally = (
        TennisRally(seed, shots=10)
        if tennis
        else fmolib.Rally(seed, frames, radius_px=radius, speed_px=speed, shape=shape)
    )
    with progress_bar("drawing") as progress:
        written = fmolib.synthesize(out, rally, progress)
    print("wrote", ", ".join(map(str, written)))


def download(
    listing: Annotated[Path, Argument(help="A CSV of path, sha256 and url.")] = Path("data/downloads.csv"),
    to: Annotated[Path, Option(help="The data folder.")] = Path("data"),
) -> None:
    """Fetch the public clips and the FMO data set."""
    from fmolib import datasets

    with progress_bar("downloading", "file") as progress:
        print(f"{datasets.download(listing, to, progress)} files are in {to}")
