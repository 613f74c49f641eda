"""Train any network by its recipe, from footage to a weights file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fmolib.ball import recipes as ball
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.networks.devices import choose_device
from fmolib.networks.weights import Model
from fmolib.paper import recipes as paper
from fmolib.training import Recipe, Step, distributed, fit, make_generator
from fmolib.video.images import VIDEO_SUFFIXES, files_in

RECIPES: dict[str, Recipe] = {
    "streaknet": ball.STREAKNET,
    "streaknet-1": ball.STREAKNET_1,
    "streaknet-2": ball.STREAKNET_2,
    "streaknet-3": ball.STREAKNET_3,
    "judge": ball.JUDGE,
    "matcher": ball.MATCHER,
    "enet-small": paper.ENET_SMALL,
    "enet-large": paper.ENET_LARGE,
    "paper-small": paper.PAPER_SMALL,
    "paper-large": paper.PAPER_LARGE,
}


def train(
    recipe: str | Recipe = "enet-small",
    out: PathLike | None = None,
    *,
    steps: int | None = None,
    start: PathLike | None = None,
    miner: PathLike | None = None,
    data: PathLike | None = None,
    backgrounds: Sequence[PathLike] = (),
    balls: PathLike | None = None,
    device: str | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Model:
    """Train a network on synthetic streaks.

    Args:
        recipe: A shipped model's name, or your own `Recipe`. `steps` and `start` override its fields.
        out: Where to save the weights. Until then, a checkpoint lies beside it; the same call resumes from it.
        miner: For the default tracker's recipes, the StreakNet weights that find real balls and hard negatives.
        data: The folder that holds the recipe's own footage.
        backgrounds: Folders of other videos. With no footage at all, drawn courts are the only backgrounds.
        balls: A folder of ball photos, to use instead of drawn ones.
    """
    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise InputError(f"recipe must be one of {', '.join(RECIPES)}, got {recipe!r}")
        recipe = RECIPES[recipe]
    if steps is not None:
        recipe = replace(recipe, steps=steps)
    if start:
        recipe = replace(recipe, start=str(start))
    if miner:
        if not isinstance(recipe, ball.BallRecipe):
            raise InputError("only the default tracker's recipes mine their footage")
        recipe = replace(recipe, miner=str(miner))
    checkpoint = None if out is None else Path(f"{out}.checkpoint")
    clips = training_clips(recipe, data, backgrounds)
    check_targets(out, checkpoint, inputs=clips)
    target = choose_device(device)

    names = [f"{path.parent.name}/{path.name}" for path in clips]
    with distributed.joined(target):
        generator = make_generator(recipe, clips, balls, device)
        model = fit(recipe, generator, data=names, checkpoint=checkpoint, device=device, on_step=on_step)
    if out and checkpoint and distributed.rank() == 0:
        model.save(out)
        checkpoint.unlink()
    return model


def training_clips(recipe: Recipe, data: PathLike | None, backgrounds: Sequence[PathLike] = ()) -> dict[Path, float]:
    """The recipe's own videos under `data`, and those in `backgrounds`, each with how often it is drawn."""
    folders = {Path(data, name): weight for name, weight in recipe.footage.items()} if data else {}
    folders |= {Path(folder): 1.0 for folder in backgrounds}
    return {path: weight for folder, weight in folders.items() for path in files_in(folder, VIDEO_SUFFIXES)}
