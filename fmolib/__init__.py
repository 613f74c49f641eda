"""Track fast balls in ordinary video: `fmolib.track("rally.mp4")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fmolib.errors import InputError

if TYPE_CHECKING:
    from fmolib.api import Track, evaluate, synthesize, track
    from fmolib.synthesis.scenes import Rally
    from fmolib.teaching import train

__all__ = ["InputError", "Rally", "Track", "evaluate", "synthesize", "track", "train"]


def __getattr__(name: str) -> Any:
    """Import on first use: torch takes over a second, and `fmo --help` does not need it."""
    if name not in __all__:
        raise AttributeError(f"module 'fmolib' has no attribute {name!r}")
    return getattr(
        import_module({"Rally": "fmolib.synthesis.scenes", "train": "fmolib.teaching"}.get(name, "fmolib.api")), name
    )
