"""Write files so that a failure loses nothing."""

import os
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fmolib.errors import InputError

PathLike = str | os.PathLike[str]


def check_targets(*targets: PathLike | None, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, outputs that cannot be written or that would replace an input or each other."""
    sources = [Path(source) for source in inputs if isinstance(source, str | os.PathLike) and Path(source).exists()]
    paths = [Path(target) for target in targets if target is not None]
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path}: is a folder; give a file name")
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{path}: no permission to write there")
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not an ordinary file")
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path}: is also an input; choose another name")
        if sum(other.resolve() == path.resolve() for other in paths) > 1:
            raise InputError(f"{path}: is named for two outputs")


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `target`, which takes its place only if the block succeeds."""
    check_targets(target)
    path = Path(target).resolve()
    prefix = f".{zlib.crc32(os.fsencode(path.name)):08x}-"
    scratch = path.with_name(f"{prefix}{secrets.token_hex(6)}{path.suffix}")
    for leftover in path.parent.glob(prefix + "[0-9a-f]" * 12 + "*"):  # of a run that was killed
        leftover.unlink(missing_ok=True)
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:  # a full disk names no file, and the scratch name would tell the user nothing
        if not error.errno or error.filename not in (None, str(scratch)):
            raise
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        scratch.unlink(missing_ok=True)
