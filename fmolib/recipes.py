"""How each shipped model is trained."""

from dataclasses import dataclass, field, replace
from typing import Any

from fmolib.synthesis.settings import Settings


@dataclass(frozen=True)
class Recipe:
    """One training run.

    Attributes:
        architecture, arguments, resolution: The network, as in `Model`.
        start: Weights to fine-tune, by name or path. Without them, training starts from random ones.
        footage: Folders of videos under the data folder, each with how often its clips are drawn.
        clip_frames: The most frames kept in memory from each clip.
        drawn_courts: How many drawn courts join the footage.
        shrunk_share: The share of samples cut from clips shrunk to a third.
    """

    architecture: str = "enet"
    arguments: dict[str, Any] = field(default_factory=lambda: {"frames": 5, "differences": True, "dropout": 0.0})
    resolution: tuple[int, int] = (768, 432)
    start: str | None = None
    settings: Settings = Settings()
    footage: dict[str, float] = field(default_factory=lambda: {"backgrounds": 1.0, "courts": 3.0})
    clip_frames: int = 100
    drawn_courts: int = 6
    shrunk_share: float = 0.0
    steps: int = 4000
    batch: int = 16
    learning_rate: float = 4e-3
    seed: int = 0


ENET_SMALL = Recipe(settings=Settings(crop_px=96))

ENET_LARGE = replace(
    ENET_SMALL,
    start="enet-small",
    resolution=(256, 192),
    settings=Settings(
        crop_px=96,
        balls=(1, 2),
        shape_shares=(0.55, 0.3, 0.0, 0.15),
        colour_shares=(0.2, 0.15, 0.4, 0.25),
        radius_px=(3.5, 16.0),
        speed_px=(8.0, 70.0),
        slow_speed_px=(3.0, 10.0),
        shutter=(0.3, 1.0),
        softness_px=(0.3, 1.2),
    ),
    footage={"backgrounds": 1.0, "courts": 1.0},
    steps=2000,
    learning_rate=3e-3,
)

STREAKNET_SYNTHETIC = Recipe(
    architecture="streaknet",
    arguments={"frames": 8},
    settings=Settings(
        frames=8,
        crop_px=96,
        median_share=0.0,
        balls=(1, 2),
        empty_share=0.25,
        radius_px=(0.9, 3.5),
        large_share=0.2,
        speed_px=(4.0, 55.0),
        slow_share=0.3,
        slow_speed_px=(0.3, 5.0),
        compression_share=0.15,
    ),
    clip_frames=130,
    shrunk_share=0.15,
    steps=2000,
    batch=24,
)

RECIPES = {"streaknet-synthetic": STREAKNET_SYNTHETIC, "enet-small": ENET_SMALL, "enet-large": ENET_LARGE}
