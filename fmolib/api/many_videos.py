"""Track videos into files: one, or many through any `concurrent.futures` executor."""

import hashlib
import json
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fmolib.api.track import Track
from fmolib.api.tracking import track
from fmolib.errors import InputError, Unfinished
from fmolib.files import PathLike, check_targets, numbered, replacing
from fmolib.formats import suffix_of
from fmolib.video import Video
from fmolib.video.interruption import keeping_partial

MAX_WORKERS = 8


@dataclass(frozen=True)
class Outcome:
    """What became of one video. `message` is one line that names it."""

    source: Path
    out: Path
    message: str
    failed: bool = False


def track_into(out: Path, format: str, source: PathLike, **options: Any) -> Track:
    """Track and save, in whole or in part."""
    with keeping_partial(out, format):
        result = track(source, **options)
    result.save(out, format)
    return result


def track_many(
    sources: Sequence[PathLike],
    out_dir: PathLike,
    format: str = "csv",
    executor: Executor | None = None,
    **options: Any,
) -> Iterator[Outcome]:
    """Track each video into `out_dir`, and yield its outcome as it ends. A bad file does not stop the others.

    A video is skipped if it was finished before, unchanged and with the same `options`, which are those of `track`.
    Without an `executor`, local processes do the work. A cluster's workers must see the same paths.
    """
    suffix, folder = suffix_of(format), Path(out_dir).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if Path(options.get("model") or "").is_file():
        options["model"] = str(Path(options["model"]).absolute())
    jobs: dict[Path, tuple[Path, dict[str, Any]]] = {}
    for source in dict.fromkeys(Path(os.path.abspath(source)) for source in sources):
        record = _record(source, format, options)
        # A name that holds another video's track, or a file of the user's, is never taken.
        names = (out for out in numbered(folder / source.stem, suffix) if out not in jobs)
        out = next(out for out in names if not out.exists() or _recorded(out).get("source") == str(source))
        if out.exists() and _recorded(out) == record:
            yield Outcome(source, out, f"{source}: already in {out}")
        else:
            check_targets(out)
            jobs[out] = source, record
    with ExitStack() as stack:
        threads = None
        if executor is None and jobs:
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            workers = min(len(jobs), cores, MAX_WORKERS)
            executor, threads = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")), cores // workers
            stack.callback(executor.shutdown, cancel_futures=True)
        futures = {executor.submit(_work, out, *job, options, threads): out for out, job in jobs.items() if executor}
        for future in as_completed(futures):
            try:
                yield future.result()
            except BrokenExecutor:
                source = jobs[futures[future]][0]
                yield Outcome(source, futures[future], f"{source}: a worker died; run again to retry", True)


def _work(out: Path, source: Path, record: dict[str, Any], options: dict[str, Any], threads: int | None) -> Outcome:
    try:
        Video(source)  # a bad file fails here, before torch is loaded
        if threads:
            import torch

            torch.set_num_threads(threads)
        result = track_into(out, record["format"], source, **options)
        with replacing(_record_path(out)) as scratch:
            scratch.write_text(json.dumps(record))
    except (InputError, OSError, Unfinished) as error:
        return Outcome(source, out, str(error), True)
    return Outcome(source, out, f"{source}: {result!r}; wrote {out}")


def _record(source: Path, format: str, options: dict[str, Any]) -> dict[str, Any]:
    """What a track depends on."""
    model = Path(options.get("model") or "")
    return {
        "source": str(source),
        "stamp": [source.stat().st_size, source.stat().st_mtime_ns] if source.exists() else None,
        "format": format,
        "options": {name: str(value) for name, value in options.items() if value and name != "device"},
        "weights": hashlib.sha256(model.read_bytes()).hexdigest() if model.is_file() else None,
    }


def _record_path(out: Path) -> Path:
    return out.with_name(f".{out.name}.json")


def _recorded(out: Path) -> dict[str, Any]:
    return json.loads(_record_path(out).read_text()) if _record_path(out).exists() else {}
