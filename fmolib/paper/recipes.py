"""Section IV-A: method I learns small streaks from scratch, and method II is fine-tuned from it on large ones."""

from dataclasses import replace
from typing import Any

from fmolib.paper.enet import ENet
from fmolib.synthesis.settings import Settings
from fmolib.training import Recipe

ENET_SMALL = Recipe(
    ENet,
    arguments={"frames": 5, "differences": True, "dropout": 0.0},
    settings=Settings(crop_px=96, radius_px=(0.9, 3.5), colour_loss_share=0.5),
    steps=3000,
)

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

# As published. Where the paper is silent (sizes, speeds, crops, optimiser, steps), these keep what works for ours.
PUBLISHED_NETWORK = {"frames": 5, "differences": False, "dropout": 0.0, "dice": False, "size_and_shape": True}
MEDIANS: dict[str, Any] = {"median_share": 1.0}
ONE_TINTED_BALL: dict[str, Any] = {
    "balls": (1, 1),
    "shape_shares": (0.6, 0.0, 0.35, 0.05),
    "colour_shares": (0.0, 0.0, 1.0, 0.0),
    "bright_saturation": (0.0, 0.6),  # the paper does not say; pale tints are the nearest to real balls
    "shade_share": 0.0,
    "drag": (1e-9, 1e-9),  # none, but it is drawn on a log scale
}
EQUATION_1_ALONE: dict[str, Any] = {
    f"{effect}_share": 0.0
    for effect in ("pan", "recolour", "shadow", "linear_light", "sharpening", "colour_loss", "compression")
}
PUBLISHED = MEDIANS | ONE_TINTED_BALL | EQUATION_1_ALONE
LARGE_BALLS: dict[str, Any] = {"shape_shares": (0.85, 0.0, 0.0, 0.15), "bright_saturation": (0.0, 0.9)}

PAPER_SMALL = replace(ENET_SMALL, arguments=PUBLISHED_NETWORK, settings=replace(ENET_SMALL.settings, **PUBLISHED))
PAPER_LARGE = replace(
    ENET_LARGE,
    arguments=PUBLISHED_NETWORK,
    start="paper-small",
    settings=replace(ENET_LARGE.settings, **PUBLISHED | LARGE_BALLS),
)
