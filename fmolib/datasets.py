"""Where data lies, and how it is downloaded."""

import csv
import os
import re
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from fmolib.errors import InputError
from fmolib.files import PathLike, replacing
from fmolib.streaks import Progress
from fmolib.video.images import VIDEO_SUFFIXES

CHECKOUT_DATA = Path(__file__).parents[1] / "data"
UNREACHABLE = "its server cannot be reached; are you offline?"
BROKE_OFF, BUSY = "the download broke off", "its server is too busy"
BUSY_STATUSES = 429, 502, 503, 504
PAUSES_S = 0, 0.5, 2  # before each attempt

# Table I's rows, and the stems of their files. FMO's authors do not state the pairing for archery, tennis court
# and ping pong tampere; it follows from the order of their file lists.
FMO_SEQUENCES = {
    "volleyball": "volleyball1",
    "volleyball passing": "volleyball_passing",
    "darts": "darts1",
    "darts window": "darts_window1",
    "softball": "softball",
    "archery": "william_tell",
    "tennis serve side": "tennis_serve_side",
    "tennis serve back": "tennis_serve_back",
    "tennis court": "tennis1",
    "hockey": "hockey",
    "squash": "squash",
    "frisbee": "frisbee",
    "blue ball": "blue",
    "ping pong tampere": "ping_pong_paint",
    "ping pong side": "ping_pong_side",
    "ping pong top": "ping_pong_top",
}


@dataclass(frozen=True)
class Clip:
    """A video or folder of images, and its label file."""

    name: str
    source: Path
    labels: Path


def files(pattern: str) -> list[Path]:
    """The data's files that match a pattern. With no data, there are none.

    The data lies in the folder that FMO_DATA names, or else in the checkout's `data`. An empty FMO_DATA hides it.
    """
    root = os.environ.get("FMO_DATA", CHECKOUT_DATA)
    return sorted(Path(root).glob(pattern)) if root else []


def videos(part: str) -> list[Path]:
    """The videos, and folders of frames, in one part of the data."""
    return [
        path for path in files(f"{part}/*") if path.suffix.lower() in VIDEO_SUFFIXES or (path / "Label.csv").exists()
    ]


def labelled_clips(part: str) -> list[Clip]:
    """The clips of `points` or `streaks` whose labels are present."""
    clips = []
    for source in videos(part):
        ours = CHECKOUT_DATA / part / f"{source.stem}.txt"
        places = source / "Label.csv", source.with_suffix(".csv"), source.with_suffix(".txt"), ours
        if labels := next(filter(Path.exists, places), None):
            clips.append(Clip(source.stem, source, labels))
    return clips


def otb_clips() -> list[Clip]:
    """One for each target: a sequence with two is NAME-1 and NAME-2."""
    paths = files("targets/otb/*/groundtruth_rect*.txt")
    return [
        Clip("-".join([path.parent.name, *path.stem.split(".")[1:]]), path.with_name("img"), path) for path in paths
    ]


def tld_clips() -> list[Clip]:
    return [Clip(path.stem, path, path.with_name("gt.txt")) for path in files("targets/tld/*/*.mpg")]


def fmo_clips() -> list[Clip]:
    """The sequences of the paper's Table I that are present, in its order and under its names."""
    sources = {path.stem: path for path in videos("fmo/sequences")}
    if not sources:
        return []
    labels = {path.stem.removesuffix("_gt"): path for path in next(iter(sources.values())).parents[1].glob("*.txt")}
    return [
        Clip(name, sources[stem], labels[stem])
        for name, stem in FMO_SEQUENCES.items()
        if stem in sources.keys() & labels
    ]


def download(listing: PathLike, folder: PathLike, progress: Progress | None = None) -> int:
    """Fetch what is missing or damaged, and return the number of files.

    `listing` is a CSV of `path`, `sha256` (empty if unknown) and `url`. Rows whose paths differ only in suffix
    and have no hash are alternatives. A failed file leaves nothing behind, and does not stop the others.
    """
    with open(listing, encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, restval=""))
    if not rows or not {"path", "sha256", "url"} <= rows[0].keys():
        raise InputError(f"{listing}: needs the columns path, sha256 and url")
    pooch.get_logger().setLevel("WARNING")
    failures: dict[Path, str] = {}
    done: set[Path] = set()
    dead_hosts: dict[str, str] = {}
    for number, row in enumerate(rows, start=1):
        target, host = Path(folder, row["path"]), pooch.utils.parse_url(row["url"])["netloc"]
        if not target.resolve().is_relative_to(Path(folder).resolve()):
            raise InputError(f"{listing}: {row['path']} lies outside the data folder")
        item = target if row["sha256"] else target.with_suffix("")  # alternatives are one item
        if item not in done:
            cause = dead_hosts.get(host) or _fetch(row["url"], row["sha256"], target)
            if cause is None:
                done.add(item)
                failures.pop(item, None)
            else:
                failures[item] = f"{row['path']}: {cause}"
                if cause == UNREACHABLE:
                    dead_hosts[host] = cause
        if progress:
            progress(number, len(rows))
    if failures:
        first = next(iter(failures.values()))
        raise InputError(
            f"{first} ({len(failures)} of {len(failures) + len(done)} files are missing; run again to retry)"
        )
    return len(done)


def _fetch(url: str, sha256: str, target: Path) -> str | None:
    """Why the file could not be fetched, or None if it is in place. What may be a passing fault is tried again."""
    for pause_s in PAUSES_S:
        time.sleep(pause_s)
        if (cause := _fetch_once(url, sha256, target)) not in (UNREACHABLE, BROKE_OFF, BUSY):
            break
    return cause


def _fetch_once(url: str, sha256: str, target: Path) -> str | None:
    try:
        pooch.retrieve(url, sha256 or None, target.name, target.parent, downloader=pooch.HTTPDownloader(timeout=30))
        if not sha256 and _is_web_page(target):
            target.unlink()
            return "its server sent a web page in place of the file"
        if target.suffix == ".zip":
            _unpack_labels(target)
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", None)
        return BUSY if status in BUSY_STATUSES else f"its server answered {status}"
    except requests.RequestException as error:
        # Requests also calls a dropped connection a ConnectionError, but then its cause has no `reason`.
        never_connected = any(hasattr(cause, "reason") for cause in error.args)
        return UNREACHABLE if never_connected or isinstance(error, requests.Timeout) else BROKE_OFF
    except zipfile.BadZipFile:
        target.unlink()
        return "the download is not a zip file"
    except ValueError:
        return "the download does not match its SHA-256"
    return None


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"<(!doctype html|html|head|body)\b", file.read(1024), re.IGNORECASE))


def _unpack_labels(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".txt"):  # flattened, since the archive's folders are not documented
                with replacing(path.with_name(Path(member).name)) as scratch:
                    scratch.write_bytes(archive.read(member))
