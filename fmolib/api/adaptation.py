"""Fine-tune the default network on a user's own footage, with no labels."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from fmolib.ball.mining import clarity
from fmolib.ball.recipes import ADAPTATION
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.networks.weights import Model, load_model
from fmolib.synthesis.backgrounds import CERTAINTY, END, RADIUS, START
from fmolib.synthesis.samples import Generator
from fmolib.training import Step, fit, make_generator
from fmolib.video import Video

MAX_FRAMES = 900  # over all the videos, at 30 fps and 1080p; more of either costs more
LEAST_FRAMES = 45
LEAST_GAIN = 2.0  # less is within the noise of a short clip
HELD_BACK = 0.4, 0.6  # this part of each video judges the result


@dataclass(frozen=True, repr=False)
class Adaptation:
    """`before` and `after` are the two networks' `clarity` on the held-back frames. `model` is the better one."""

    model: Model
    before: float
    after: float

    @property
    def gained(self) -> bool:
        return self.after > self.before + LEAST_GAIN

    def __repr__(self) -> str:
        change = f"clarity on held-back frames went from {self.before:.1f} to {self.after:.1f}"
        return change if self.gained else f"no gain ({change}), so the starting weights are kept"


def adapt(
    videos: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    ball: PathLike | None = None,
    weights: PathLike = "streaknet",
    steps: int | None = None,
    device: str | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Adaptation:
    """Learn a venue and its ball from the first half minute of footage, shared among `videos`.

    Args:
        out: Where to save the weights, which `track` takes as its `model`.
        ball: A photo of an unusual ball, or a folder of them.
        weights: What to start from.
    """
    paths = [Path(videos)] if isinstance(videos, str | os.PathLike) else list(map(Path, videos))
    clips = [Video(path) for path in dict.fromkeys(paths)]
    check_targets(out, inputs=[ball, weights, *(file for clip in clips for file in clip.files)])
    start = load_model(weights)
    if start.architecture != "streaknet":
        raise InputError(f"{weights}: only StreakNet weights can be adapted; fine-tune an ENet with `fmo train`")
    if not 0 < len(clips) <= MAX_FRAMES // LEAST_FRAMES:
        raise InputError(f"give from 1 to {MAX_FRAMES // LEAST_FRAMES} videos, got {len(clips)}")
    cost = sum(max(clip.fps / 30, 1) * max(clip.size[0] * clip.size[1] / 2.1e6, 1) for clip in clips)
    frames = max(round(MAX_FRAMES / cost), LEAST_FRAMES)
    recipe = replace(
        ADAPTATION, start=str(weights), steps=ADAPTATION.steps if steps is None else steps, clip_frames=frames
    )
    if ball:
        # The photo keeps its colours. The starting weights may miss such a ball, so medians remove it instead.
        recipe = replace(recipe, settings=replace(recipe.settings, colour_shares=(1, 0, 0, 0), median_share=0.4))

    generator = cast(
        Generator, make_generator(replace(recipe, held_back=HELD_BACK), dict.fromkeys(paths, 8.0), ball, device)
    )
    if not ball:
        generator = _painting_the_real_ball(generator)
    adapted = fit(recipe, generator, data=[path.name for path in paths], device=device, on_step=on_step)
    before, after = (
        sum(clarity(clip, model, device, frames, HELD_BACK) for clip in clips) / len(clips)
        for model in (start, adapted)
    )
    result = Adaptation(adapted, before, after)
    result = result if result.gained else replace(result, model=start)
    if out:
        result.model.save(out)
    return result


def _painting_the_real_ball(generator: Generator) -> Generator:
    """The same generator, with the sizes and the colour that the ball has in its confident flights."""
    radii, colours = [], []
    for clip in generator.backgrounds:
        for (frame, x, y), ball in zip(clip.ball_spots, clip.balls[clip.balls[..., CERTAINTY] == 1]):
            radii.append(ball[RADIUS])
            spot = clip.frames[frame, max(y, 0) : y + 2, max(x, 0) : x + 2].reshape(-1, 3)
            if np.linalg.norm(ball[END] - ball[START]) < 2 * ball[RADIUS] and len(spot):  # so it is opaque
                colours.append(spot[spot.sum(axis=1).argmax()])
    if len(colours) < 10:
        return generator
    low, high = np.percentile(radii, [5, 95]) * (0.8, 1.15)
    tint = np.append(np.median(colours, axis=0) / 230, 1).astype(np.float32)
    settings = replace(
        generator.settings, radius_px=(low, high), large_share=0.05, colour_shares=(1, 0, 0, 0), shade_share=0.1
    )
    balls, _, shuttles, _ = generator.templates
    return Generator(settings, generator.backgrounds, [template * tint for template in balls + shuttles])
