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
        real_balls: Patterns for clips that show a real ball. The `start` weights find its flights, so that
            training does not call it background.
        self_training: Patterns for the clips among those whose confident flights become examples.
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
    real_balls: tuple[str, ...] = ()
    self_training: tuple[str, ...] = ()
    steps: int = 4000
    batch: int = 16
    learning_rate: float = 4e-3
    seed: int = 0


ENET_SMALL = Recipe(settings=Settings(crop_px=96, radius_px=(0.9, 3.5), colour_loss_share=0.5), steps=3000)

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
        shadow_share=0.5,
    ),
    footage={"backgrounds": 1.0, "courts": 1.0},
    steps=1500,
    learning_rate=3e-3,
)

# StreakNet learns in five rounds. Each finds the real balls and the decoys in the footage for the next.
STREAKNET_1 = Recipe(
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

STREAKNET_2 = replace(
    STREAKNET_1,
    start="streaknet",
    settings=replace(
        STREAKNET_1.settings,
        real_ball_share=0.15,
        busy_share=0.8,
        empty_share=0.2,
        shape_shares=(0.45, 0.1, 0.4, 0.05),
        colour_shares=(0.5, 0.25, 0.17, 0.08),
        shade_share=0.35,
        slow_share=0.35,
        softness_px=(0.3, 0.9),
        colour_loss_share=0.6,
    ),
    real_balls=("courts/*", "backgrounds/*ball*", "backgrounds/badminton*", "backgrounds/cricket*"),
    self_training=("courts/*",),
    steps=4000,
    seed=1,
)

STREAKNET_3 = replace(
    STREAKNET_2,
    settings=replace(
        STREAKNET_2.settings,
        warp_share=0.5,
        crowded_share=0.35,
        pan_share=0.2,
        real_ball_share=0.12,
        decoy_share=0.55,
        flicker_share=0.15,
    ),
    clip_frames=170,
    steps=8000,
    seed=2,
)

STREAKNET_4 = replace(
    STREAKNET_3,
    settings=replace(
        STREAKNET_3.settings,
        crowded_share=0.5,
        decoy_share=0.45,
        shadow_share=0.12,
        colour_shares=(0.55, 0.25, 0.15, 0.05),
        radius_px=(0.8, 3.3),
        large_radius_px=(3.3, 13.0),
        large_speed_px=(12.0, 70.0),
        slow_speed_px=(0.6, 5.0),
        shade_share=0.3,
    ),
    steps=11000,
    learning_rate=3e-3,
    seed=3,
)

STREAKNET = replace(
    STREAKNET_4,
    settings=replace(
        STREAKNET_4.settings,
        large_share=0.24,
        large_colour_shares=(0.25, 0.15, 0.25, 0.35),
        shadow_share=0.08,
        slow_share=0.4,
        real_ball_share=0.15,
        decoy_share=0.4,
    ),
    steps=11000,
    learning_rate=2e-3,
    seed=4,
)

# `fmo adapt`: every clip shows a real ball, and small steps keep what the network already knows.
ADAPTATION = replace(
    STREAKNET,
    settings=replace(
        STREAKNET.settings, real_ball_share=0.2, recolour_share=0.1, warp_share=0.3, crowded_share=0.7, slow_share=0.55
    ),
    drawn_courts=1,
    shrunk_share=0.05,
    real_balls=("*",),
    self_training=("*",),
    steps=500,
    learning_rate=1e-3,
)

RECIPES = {
    "streaknet": STREAKNET,
    "streaknet-1": STREAKNET_1,
    "streaknet-2": STREAKNET_2,
    "streaknet-3": STREAKNET_3,
    "streaknet-4": STREAKNET_4,
    "enet-small": ENET_SMALL,
    "enet-large": ENET_LARGE,
}
