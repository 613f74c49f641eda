"""Track fast balls in ordinary video: `fmolib.track("rally.mp4")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fmolib.errors import Damaged, InputError, Interrupted

if TYPE_CHECKING:
    from fmolib.api.adaptation import adapt as adapt
    from fmolib.api.evaluation import evaluate as evaluate
    from fmolib.api.linking import link as link
    from fmolib.api.loading import load as load
    from fmolib.api.many_videos import track_many as track_many
    from fmolib.api.reporting import report as report
    from fmolib.api.synthesizing import synthesize as synthesize
    from fmolib.api.track import Track as Track
    from fmolib.api.tracking import live as live
    from fmolib.api.tracking import track as track
    from fmolib.api.training import train as train
    from fmolib.following.target import follow as follow
    from fmolib.synthesis.scenes import Rally as Rally

_HOMES = {
    "api.adaptation": ["adapt"],
    "api.evaluation": ["evaluate"],
    "api.loading": ["load"],
    "api.linking": ["link"],
    "api.many_videos": ["track_many"],
    "api.reporting": ["report"],
    "api.synthesizing": ["synthesize"],
    "api.track": ["Track"],
    "api.tracking": ["live", "track"],
    "api.training": ["train"],
    "following.target": ["follow"],
    "synthesis.scenes": ["Rally"],
}
__all__ = ["Damaged", "InputError", "Interrupted", *(name for names in _HOMES.values() for name in names)]


def __getattr__(name: str) -> Any:
    """Import on first use: torch takes over a second, and `fmo --help` does not need it."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fmolib.{home}"), name)
    raise AttributeError(f"module 'fmolib' has no attribute {name!r}")


def __dir__() -> list[str]:
    """So that Tab lists the names that are not imported yet."""
    return sorted({*globals(), *__all__})
