"""Track many videos into a folder, through any `concurrent.futures` executor."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from fmolib.api import processes, records
from fmolib.api.outputs import claiming, keeping_partial, numbered
from fmolib.api.tracking import track
from fmolib.errors import InputError, Unfinished, one_line
from fmolib.files import PathLike, check_targets
from fmolib.formats import suffix_of
from fmolib.video import Video

MAX_WORKERS = 8


@dataclass(frozen=True)
class Outcome:
    """What became of one video. `message` is one line that names it."""

    source: Path
    out: Path
    message: str
    failed: bool = False


@dataclass(frozen=True)
class _Job:
    source: Path
    out: Path
    record: records.Record
    options: dict[str, Any]

    def failure(self, message: str) -> Outcome:
        return Outcome(self.source, self.out, message, True)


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
    if isinstance(sources, str | os.PathLike):
        raise InputError(f"{sources}: give a list of videos, even for one")
    suffix, folder = suffix_of(format), Path(out_dir).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if Path(options.get("model") or "").is_file():
        options["model"] = str(Path(options["model"]).absolute())
    jobs: list[_Job] = []
    taken: set[Path] = set()
    for source in dict.fromkeys(Path(os.path.abspath(source)) for source in sources):
        record = records.new_record(source, format, options)
        names = (out for out in numbered(folder / source.stem, suffix) if out not in taken)
        out = next(out for out in names if _is_usable(out, record))
        taken.add(out)
        if out.exists() and records.is_finished(out, record):
            if (found := records.read_record(out))["source"] != str(source):
                records.write_record(out, found | {"source": str(source)})
            yield Outcome(source, out, f"{source}: already in {out}")
        else:
            check_targets(out)
            jobs.append(_Job(source, out, record, options))
    if executor is not None:
        yield from _outcomes({executor.submit(_work, job): job for job in jobs})
    elif jobs:
        yield from _work_locally(jobs)


def _is_usable(out: Path, record: records.Record) -> bool:
    """A name that holds another video's track, or a file of the user's, is never taken."""
    return not out.exists() or records.is_finished(out, record) or records.may_replace(out, record)


def _work_locally(jobs: list[_Job]) -> Iterator[Outcome]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(len(jobs), cores, MAX_WORKERS)
    workers, waiting = processes.LocalWorkers(count), {}
    try:
        waiting = {workers.submit(_work_in_own_process, job, cores // count): job for job in jobs}
        yield from _outcomes(waiting)
    except KeyboardInterrupt:
        workers.stop.set()
        yield from _outcomes({future: job for future, job in waiting.items() if not future.cancel()})
        raise
    finally:
        workers.stop.set()
        workers.shutdown(cancel_futures=True)


def _outcomes(waiting: dict[Future[Outcome], _Job]) -> Iterator[Outcome]:
    """Each job leaves `waiting` as it ends."""
    for future in as_completed(waiting):
        job = waiting.pop(future)
        try:
            outcome = future.result()
        except BrokenExecutor:
            outcome = job.failure(f"{job.source}: a worker died; run again to retry")
        except Exception as error:  # each kind of cluster has its own, such as Dask's KilledWorker
            outcome = job.failure(f"{job.source}: {type(error).__name__}: {one_line(error)}")
        yield outcome


def _work_in_own_process(job: _Job, threads: int) -> Outcome:
    with processes.busy:
        return _work(job, threads)


def _work(job: _Job, threads: int | None = None) -> Outcome:
    source, out, format = job.source, job.out, job.record["format"]
    try:
        processes.check_for_stop()
        Video(source)  # a bad file fails here, before torch is loaded
        if threads:
            import torch

            torch.set_num_threads(threads)
        options: dict[str, Any] = {"progress": processes.check_for_stop, **job.options}
        with keeping_partial(out, format):
            result = track(source, **options)
        # Another run may have taken the name meanwhile.
        names = chain([out], numbered(out.with_name(source.stem), out.suffix))
        with nullcontext(out) if out.exists() and records.may_replace(out, job.record) else claiming(names) as out:
            records.write_record(out, job.record | {"stamp": None})  # the name is ours, but the track is not there yet
            result.save(out, format)
            records.write_record(out, job.record | {"lines": records.line_checks(out)})
    except (InputError, OSError, Unfinished) as error:
        return job.failure(one_line(error))
    except KeyboardInterrupt:
        return job.failure(f"{source}: interrupted")
    return Outcome(source, out, f"{source}: {result!r}; wrote {out}")
