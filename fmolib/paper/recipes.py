"""Section IV-A: method I learns small streaks from scratch, and method II is fine-tuned from it on large ones."""

from dataclasses import replace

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
