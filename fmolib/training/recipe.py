"""What one training run is made of, and the generator that feeds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.networks.weights import Network
from fmolib.streaks import Floats
from fmolib.synthesis.backgrounds import drawn_backgrounds, read_background
from fmolib.synthesis.samples import Generator
from fmolib.synthesis.settings import Settings
from fmolib.synthesis.sprites import read_templates

MAX_FOOTAGE_BYTES = 10e9


class Sampler(Protocol):
    def sample(self, seed: int | Sequence[int]) -> Any:
        """One example for a network's `collate`. The same seed always gives the same one."""


@dataclass(frozen=True)
class Recipe:
    """One training run.

    Attributes:
        network, arguments, resolution: The network's class, and the rest as in `Model`.
        start: Weights to fine-tune, by name or path. Without them, training starts from random ones.
        footage: Folders of videos under the data folder, each with how often its clips are drawn.
        clip_frames: The most frames kept in memory from each clip.
        drawn_courts: How many drawn courts join the footage.
    """

    network: type[Network]
    arguments: dict[str, Any] = field(default_factory=dict)
    resolution: tuple[int, int] = (768, 432)
    start: str | None = None
    settings: Settings = Settings()
    footage: dict[str, float] = field(default_factory=lambda: {"backgrounds": 1.0, "courts": 3.0})
    clip_frames: int = 100
    drawn_courts: int = 6
    steps: int = 4000
    batch: int = 16
    learning_rate: float = 4e-3
    seed: int = 0

    @property
    def pixels(self) -> int:
        return self.resolution[0] * self.resolution[1]

    def generator(self, clips: dict[Path, float], frames: int, templates: list[Floats], device: str | None) -> Sampler:
        """The paper's generator, on the first `frames` of each clip. Other recipes may bring their own."""
        backgrounds = [read_background(path, self.pixels, frames, weight) for path, weight in clips.items()]
        backgrounds += drawn_backgrounds(self.pixels, range(self.drawn_courts))
        return Generator(self.settings, backgrounds, templates)


def make_generator(
    recipe: Recipe, clips: dict[Path, float], balls: PathLike | None = None, device: str | None = None
) -> Sampler:
    """The recipe's generator, on its drawn courts and on `clips`, each with how often it is drawn."""
    templates = read_templates(balls) if balls else []
    frames = min(recipe.clip_frames, int(MAX_FOOTAGE_BYTES / (3 * recipe.pixels * max(len(clips), 1))))
    if frames < recipe.settings.frames:
        raise InputError(f"{len(clips)} videos do not fit in {MAX_FOOTAGE_BYTES / 1e9:.0f} GB; use fewer")
    return recipe.generator(clips, frames, templates, device)
