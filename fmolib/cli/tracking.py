"""`fmo track`."""

import sys
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fmolib
from fmolib.cli.common import At, Device, End, Fps, Overlay, Region, Start, Weights, parse_choice, run_and_save


def track(
    sources: Annotated[list[Path], Argument(help="Videos, or folders of images.")],
    out: Annotated[Path | None, Option(help="Default: a new NAME_track.csv in this folder.")] = None,
    out_dir: Annotated[Path | None, Option(help="A folder for many videos' tracks. Finished ones are skipped.")] = None,
    format: Annotated[str, Option(help="csv, tracknet, fmo, mot or cvat.")] = "csv",
    video: Overlay = None,
    at: At = None,
    region: Region = None,
    model: Weights = None,
    tracker: Annotated[str | None, Option(help="linker or kalman. Default: the model's own.")] = None,
    fps: Fps = None,
    start: Start = 0,
    end: End = None,
    device: Device = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address, for --out-dir.")] = None,
) -> None:
    """Follow the balls in one video or many."""
    from fmolib.formats import suffix_of

    suffix = suffix_of(format)
    options: dict[str, Any] = {
        "model": model,
        "tracker": tracker,
        "fps": fps,
        "start": start,
        "end": end,
        "device": device,
        **parse_choice(at, region),
    }
    if at and len(sources) > 1:
        raise fmolib.InputError("--at points into one video, so it cannot go with several")
    if out_dir:
        if out or video:
            raise fmolib.InputError("--out and --video name one file each, so they cannot go with --out-dir")
        return _track_many(sources, out_dir, format, scheduler, options)
    if len(sources) > 1 or scheduler:
        raise fmolib.InputError("several videos, or a scheduler, need --out-dir")
    work = partial(fmolib.track, sources[0], **options)
    run_and_save("track", work, sources[0], out, video, format, suffix=suffix, model=model)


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
