"""A report's folder. Its files arrive together, and replace only an earlier report's that nobody has changed."""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fmolib.errors import InputError
from fmolib.files import check_targets

PAGE, TRACKED, CUT, RALLIES, SHOTS = "index.html", "tracked.mp4", "rallies.mp4", "rallies.csv", "shots.csv"
ATTACHED = TRACKED, CUT, RALLIES, SHOTS
SEAL = b"\n<!-- SHA-256 of this report's files: "  # starts the page's last line


def check_folder(folder: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, a folder that cannot be written or in which a user's file would be lost."""
    home = _nearest_existing(folder)
    if not home.is_dir():
        raise InputError(f"{home}: is not a folder")
    if not os.access(home, os.W_OK):
        raise InputError(f"{folder}: no permission to write there")
    taken = [folder / name for name in (PAGE, *ATTACHED) if os.path.lexists(folder / name)]
    check_targets(*taken, inputs=inputs)
    unchanged = _unchanged_files(folder)
    for path in taken:
        if path.name not in unchanged:
            raise InputError(f"{path}: is not as a report left it, so it is kept; move it, or choose another folder")


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move to `folder` only if the block succeeds."""
    home = _nearest_existing(folder)  # on the same disk, so moving copies nothing
    prefix = f".fmo-report-{zlib.crc32(os.fsencode(folder.resolve())):08x}-"
    for leftover in home.glob(prefix + "*"):  # of a run that was killed
        shutil.rmtree(leftover)
    with TemporaryDirectory(prefix=prefix, dir=home) as name:
        scratch = Path(name)
        try:
            yield scratch
            _seal(scratch)
        except OSError as error:  # the scratch folder's name would tell the user nothing
            if error.errno and prefix in str(error.filename or prefix):
                raise OSError(error.errno, error.strerror, str(folder)) from None
            raise
        check_folder(folder)  # again, since minutes may have passed
        folder.mkdir(parents=True, exist_ok=True)
        for file in (*ATTACHED, PAGE):
            if (scratch / file).exists():
                (scratch / file).replace(folder / file)
            else:
                (folder / file).unlink(missing_ok=True)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if os.path.lexists(path))


def _seal(folder: Path) -> None:
    """End the page with a digest of each file, and of the page up to there."""
    digests = [f"{name}={_digest(folder / name)}" for name in (PAGE, *ATTACHED) if (folder / name).exists()]
    with (folder / PAGE).open("ab") as page:
        page.write(SEAL + " ".join(digests).encode() + b" -->\n")


def _unchanged_files(folder: Path) -> set[str]:
    """The names of the files that still match the seal of the folder's page."""
    if not (folder / PAGE).is_file():
        return set()
    page, _, seal = (folder / PAGE).read_bytes().rpartition(SEAL)
    if not re.fullmatch(rb"[\w.= ]+-->\n", seal):
        return set()
    digests = {name: _digest(folder / name) for name in ATTACHED if (folder / name).is_file()}
    digests[PAGE] = hashlib.sha256(page).hexdigest()
    return {name for name, digest in digests.items() if f"{name}={digest}".encode() in seal}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
