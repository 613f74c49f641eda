"""Names for results that take no other file's place, even while other runs write to the same folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from fmolib.errors import Unfinished
from fmolib.files import PathLike


def numbered(stem: PathLike, suffix: str) -> Iterator[Path]:
    """STEM.SUFFIX, STEM_2.SUFFIX, STEM_3.SUFFIX and so on."""
    yield Path(f"{stem}{suffix}")
    yield from (Path(f"{stem}_{number}{suffix}") for number in count(2))


@contextmanager
def claiming(names: Iterable[Path]) -> Iterator[Path]:
    """The first free name, held by an empty file while the block writes there. Enter it when the result is ready."""
    for name in names:
        with suppress(FileExistsError):
            name.touch(exist_ok=False)  # one step, so of two runs only one succeeds
            break
    try:
        yield name
    except BaseException:
        if not name.stat().st_size:
            name.unlink()
        raise


@contextmanager
def keeping_partial(out: Path, *format: str) -> Iterator[None]:
    """If the block stops early, save what there is as NAME.partial.SUFFIX, and say so. `out` is not touched."""
    try:
        yield
    except Unfinished as stop:
        with claiming(numbered(out.with_suffix(""), f".partial{out.suffix}")) as partial:
            stop.track.save(partial, *format)
        raise type(stop)(f"{stop}; kept {len(stop.track.frames)} frames in {partial}", stop.track) from None
