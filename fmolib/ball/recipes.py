"""How StreakNet is trained."""

from dataclasses import dataclass, replace
from pathlib import Path

from fmolib.ball.mining import survey
from fmolib.ball.streaknet import StreakNet
from fmolib.streaks import Floats
from fmolib.synthesis.backgrounds import drawn_backgrounds, part_of, read_background, shrunk
from fmolib.synthesis.samples import Generator
from fmolib.synthesis.settings import Range, Settings
from fmolib.training import Recipe


@dataclass(frozen=True)
class StreakNetRecipe(Recipe):
    """Attributes:
    shrunk_share: The share of samples cut from clips shrunk to a third.
    real_balls: Patterns for clips that show a real ball. The `start` weights find its flights, so that
        training does not call it background.
    self_training: Patterns for the clips among those whose confident flights become examples.
    held_back: A part of each clip to leave out, as shares of its length.
    """

    shrunk_share: float = 0.0
    real_balls: tuple[str, ...] = ()
    self_training: tuple[str, ...] = ()
    held_back: Range | None = None

    def generator(
        self, clips: dict[Path, float], frames: int, templates: list[Floats], device: str | None
    ) -> Generator:
        backgrounds = []
        for path, weight in clips.items():
            has_ball, teaches = (any(map(path.match, each)) for each in (self.real_balls, self.self_training))
            mined = self.start and (has_ball or self.settings.decoy_share)
            found = survey(path, self.start, device, frames, has_ball, teaches) if self.start and mined else ([], [])
            backgrounds.append(read_background(path, self.pixels, frames, weight, *found))
        if held := self.held_back:
            parts = (part_of(clip, *span) for clip in backgrounds for span in ((0, held[0]), (held[1], 1)))
            backgrounds = [part for part in parts if len(part.frames)]
        backgrounds += drawn_backgrounds(self.pixels, range(self.drawn_courts))
        if share := self.shrunk_share:
            backgrounds += [shrunk(clip, self.pixels // 9, clip.weight * share / (1 - share)) for clip in backgrounds]
        return Generator(self.settings, backgrounds, templates)


# StreakNet learns in five rounds. Each finds the real balls and the decoys in the footage for the next.
STREAKNET_1 = StreakNetRecipe(
    StreakNet,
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
