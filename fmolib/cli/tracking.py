"""`fmo track`."""

import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import fmolib
from fmolib.cli.common import (
    Device,
    End,
    Fps,
    Overlay,
    Start,
    Weights,
    finish,
    new_name,
    progress_bar,
    reporting_interrupts,
)
from fmolib.files import check_targets

if TYPE_CHECKING:
    pass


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
    from fmolib.api.many_videos import track_into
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
    out = out or new_name(sources[0], "track", suffix)
    check_targets(out, video, inputs=[*Video(sources[0]).files, model])
    with progress_bar("tracking") as progress, reporting_interrupts():
        result = track_into(out, format, sources[0], progress=progress, **options)
    finish(sources[0], result, out, video)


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
