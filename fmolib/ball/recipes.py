"""How the default tracker's networks are trained. `make streaknet` runs these in order."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fmolib.ball.detector import StreakFinder
from fmolib.ball.judge import Judge
from fmolib.ball.learning.footage import Footage
from fmolib.ball.learning.games import refilmed
from fmolib.ball.learning.mining import mine
from fmolib.ball.learning.pairs import PairGenerator
from fmolib.ball.learning.samples import BallGenerator, BallSettings
from fmolib.ball.learning.verdicts import ChainSampler, chains_in
from fmolib.ball.matcher import Matcher
from fmolib.ball.streaknet import StreakNet
from fmolib.errors import InputError
from fmolib.networks.weights import load_model
from fmolib.streaks import Floats
from fmolib.synthesis.backgrounds import drawn_backgrounds, read_background
from fmolib.synthesis.chance import pick
from fmolib.training.recipe import Recipe, Sampler

SHRINK = 3
BALL_FREE = ("clutter/*", "backgrounds/*")  # unless they match WITH_BALL
WITH_BALL = ("*ball*", "badminton*", "cricket*")


def shows_ball(path: Path) -> bool:
    """Of our own footage, the names tell. Any other clip may show one."""
    return not any(map(path.match, BALL_FREE)) or any(map(path.match, WITH_BALL))


def teaches(path: Path) -> bool:
    """Most of the backgrounds' balls are too brief or faint to be told from helmets and logos."""
    return shows_ball(path) and (path.match("football*") or not path.match("backgrounds/*"))


@dataclass(frozen=True)
class BallRecipe(Recipe):
    """A run whose footage is first mined for real balls and hard negatives.

    Attributes:
        shrunk_share: The share of samples cut from clips shrunk to a third.
        miner: The StreakNet weights that find the real balls and the hard negatives. By default, `start`.
    """

    settings: BallSettings = BallSettings()
    footage: dict[str, float] = field(
        default_factory=lambda: {"backgrounds": 1, "clutter": 1.5, "courts": 2.5, "pitches": 2.5}
    )
    shrunk_share: float = 0.15
    miner: str | None = None

    def finder(self, device: str | None) -> StreakFinder | None:
        """The miner, made ready. The first round has none."""
        weights = self.miner or self.start
        return StreakFinder(load_model(weights), device) if weights else None

    def mined(self, clips: dict[Path, float], frames: int, finder: StreakFinder | None) -> list[Footage]:
        """The clips, with what the finder finds in them."""
        footage = []
        for path, weight in clips.items():
            clip = read_background(path, self.pixels, frames, weight)
            if finder:
                footage.append(mine(clip, finder, shows_ball(path), teaches(path)))
            elif not (shows_ball(path) and path.match("backgrounds/*")):  # a large real ball would be called background
                footage.append(Footage(clip.frames, weight))
        return self.completed(footage)

    def completed(self, footage: list[Footage]) -> list[Footage]:
        """With the drawn courts, and a shrunk copy of each clip."""
        courts = drawn_backgrounds(self.pixels, range(self.drawn_courts))
        footage = footage + [Footage(court.frames) for court in courts]
        if not self.shrunk_share:
            return footage
        odds = self.shrunk_share / (1 - self.shrunk_share)
        return footage + [clip.shrunk(SHRINK, clip.weight * odds) for clip in footage]

    def generator(self, clips: dict[Path, float], frames: int, templates: list[Floats], device: str | None) -> Sampler:
        return BallGenerator(self.settings, self.mined(clips, frames, self.finder(device)), templates)


@dataclass(frozen=True)
class MatcherRecipe(BallRecipe):
    def generator(self, clips: dict[Path, float], frames: int, templates: list[Floats], device: str | None) -> Sampler:
        return PairGenerator(self.settings, self.mined(clips, frames, self.finder(device)), templates)


@dataclass(frozen=True)
class JudgeRecipe(BallRecipe):
    """`games` is how many clips are painted and tracked. Ball-free footage counts double: all in it is known."""

    games: int = 1100

    def generator(self, clips: dict[Path, float], frames: int, templates: list[Floats], device: str | None) -> Sampler:
        finder = self.finder(device)
        if finder is None:
            raise InputError("the judge learns from what StreakNet finds, so its recipe needs a miner")
        footage = self.mined(clips, frames, finder)
        painter, rng = BallGenerator(self.settings, footage, templates), np.random.default_rng(self.seed)
        shares = [1 if clip.shows_ball else 2 for clip in footage]
        games = (refilmed(footage[pick(shares, rng)], self.pixels, painter, rng) for _ in range(self.games))
        return ChainSampler([chain for game in games for chain in chains_in(game, finder)])


PAINTING = BallSettings(
    frames=8,
    crop_px=96,
    # Where a crop is cut, and how it moves.
    busy_share=0.8,
    real_ball_share=0.17,
    hard_negative_share=0.42,
    pan_share=0.22,
    steadied_share=0.7,
    warp_share=0.5,
    short_share=0.03,
    # The balls.
    balls=(1, 2),
    empty_share=0.2,
    crowded_share=0.5,
    shape_shares=(0.45, 0.1, 0.4, 0.05),
    colour_shares=(0.52, 0.24, 0.16, 0.08),
    radius_px=(0.8, 3.3),
    large_share=0.32,
    sphere_share=0.65,
    shade_share=0.3,
    # Their motion.
    speed_px=(4.0, 62.0),
    slow_share=0.4,
    slow_speed_px=(0.6, 5.0),
    rolling_share=0.35,
    # What moves, and is no ball.
    shadow_share=0.08,
    leg_share=0.5,
    implement_share=0.1,
    arm_share=0.05,
    box_share=0.08,
    # The camera.
    softness_px=(0.3, 0.9),
    flicker_share=0.15,
    colour_loss_share=0.6,
    compression_share=0.15,
)

EARLY = replace(PAINTING, arm_share=0, box_share=0)

# StreakNet learns in four rounds. Each finds the real balls and the hard negatives in the footage for the next.
STREAKNET_1 = BallRecipe(
    StreakNet,
    arguments={"frames": 8},
    settings=replace(EARLY, crowded_share=0.2),
    footage={"backgrounds": 1, "clutter": 1.5, "courts": 1.5},
    clip_frames=130,
    steps=3000,
    batch=24,
)
STREAKNET_2 = BallRecipe(StreakNet, start="streaknet", settings=EARLY, clip_frames=170, steps=8000, batch=24, seed=1)
STREAKNET_3 = replace(STREAKNET_2, settings=PAINTING, steps=18000, learning_rate=3e-3, seed=2)

STREAKNET = replace(
    STREAKNET_3,
    settings=replace(
        PAINTING,
        large_share=0.38,
        large_speed_px=(13.0, 80.0),
        large_colour_shares=(0.35, 0.15, 0.3, 0.2),
        sphere_share=0.5,
        rolling_share=0.3,
        slow_share=0.36,
        whirling_share=0.2,
        arm_share=0.1,
    ),
    clip_frames=110,
    steps=6000,
    learning_rate=1.2e-3,
    seed=3,
)

JUDGE = JudgeRecipe(
    Judge,
    miner="streaknet",
    settings=PAINTING,
    clip_frames=110,
    shrunk_share=0,
    drawn_courts=2,
    steps=3500,
    batch=64,
    learning_rate=3e-3,
)
MATCHER = MatcherRecipe(
    Matcher,
    miner="streaknet",
    settings=replace(
        PAINTING,
        frames=2,
        crop_px=80,
        radius_px=(0.8, 3.0),
        large_radius_px=(2.5, 5.0),
        large_share=0.45,
        speed_px=(1.0, 16.0),
        large_speed_px=(1.0, 16.0),
        real_ball_share=0.25,
        rolling_share=0.5,
        occlusion_share=0,
        shadow_share=0.03,
        colour_loss_share=0.4,
        compression_share=0.3,
    ),
    clip_frames=110,
    shrunk_share=0.3,
    steps=14000,
    batch=16,
)

# `fmo adapt`: small steps keep what the network already knows.
ADAPTATION = replace(
    STREAKNET,
    settings=replace(PAINTING, real_ball_share=0.55, hard_negative_share=0.6, recolour_share=0.1, empty_share=0.5),
    drawn_courts=1,
    shrunk_share=0.3,
    steps=400,
    learning_rate=7e-4,
)
