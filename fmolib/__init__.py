"""Track fast balls in ordinary video: `fmolib.track("rally.mp4")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fmolib.errors import Damaged as Damaged
from fmolib.errors import InputError as InputError
from fmolib.errors import Interrupted as Interrupted

if TYPE_CHECKING:
    from fmolib.adaptation import adapt as adapt
    from fmolib.api import evaluate as evaluate
    from fmolib.api import live as live
    from fmolib.api import load as load
    from fmolib.api import synthesize as synthesize
    from fmolib.api import track as track
    from fmolib.batches import track_many as track_many
    from fmolib.result import Track as Track
    from fmolib.synthesis.scenes import Rally as Rally
    from fmolib.targets import follow as follow
    from fmolib.teaching import train as train

_HOMES = {
    "adaptation": ["adapt"],
    "api": ["evaluate", "live", "load", "synthesize", "track"],
    "batches": ["track_many"],
    "result": ["Track"],
    "synthesis.scenes": ["Rally"],
    "targets": ["follow"],
    "teaching": ["train"],
}
__all__ = ["Damaged", "InputError", "Interrupted", *(name for names in _HOMES.values() for name in names)]


def __getattr__(name: str) -> Any:
    """Import on first use: torch takes over a second, and `fmo --help` does not need it."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fmolib.{home}"), name)
    raise AttributeError(f"module 'fmolib' has no attribute {name!r}")
