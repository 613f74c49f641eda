"""Run a recipe from footage to weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fmolib import cluster
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.networks.tuning import choose_device
from fmolib.networks.weights import Model
from fmolib.recipes import RECIPES, Recipe
from fmolib.survey import survey
from fmolib.synthesis.backgrounds import drawn_backgrounds, part_of, read_background, shrunk
from fmolib.synthesis.samples import Generator
from fmolib.synthesis.settings import Range
from fmolib.synthesis.sprites import read_templates
from fmolib.training import Step, fit
from fmolib.video.images import VIDEO_SUFFIXES, files_in

MAX_FOOTAGE_BYTES = 8e9


def train(
    recipe: str | Recipe = "enet-small",
    out: PathLike | None = None,
    *,
    steps: int | None = None,
    start: PathLike | None = None,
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
        data: The folder that holds the recipe's own footage.
        backgrounds: Folders of other videos. With no footage at all, drawn courts are the only backgrounds.
        balls: A folder of ball photos, to use instead of drawn ones.
    """
    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise InputError(f"recipe must be one of {', '.join(RECIPES)}, got {recipe!r}")
        recipe = RECIPES[recipe]
    recipe = replace(recipe, steps=recipe.steps if steps is None else steps, start=str(start or "") or recipe.start)
    checkpoint = None if out is None else Path(f"{out}.checkpoint")
    folders = {Path(data, name): weight for name, weight in recipe.footage.items()} if data else {}
    folders |= {Path(folder): 1.0 for folder in backgrounds}
    clips = {path: weight for folder, weight in folders.items() for path in files_in(folder, VIDEO_SUFFIXES)}
    check_targets(out, checkpoint, inputs=clips)
    target = choose_device(device)

    names = [f"{path.parent.name}/{path.name}" for path in clips]
    with cluster.joined(target):
        generator = make_generator(recipe, clips, balls)
        model = fit(recipe, generator, data=names, checkpoint=checkpoint, device=device, on_step=on_step)
    if out and checkpoint and cluster.rank() == 0:
        model.save(out)
        checkpoint.unlink()
    return model


def make_generator(
    recipe: Recipe, clips: dict[Path, float], balls: PathLike | None = None, held_back: Range | None = None
) -> Generator:
    """The recipe's generator, on its drawn courts and on `clips`, each with how often it is drawn.

    `held_back` is a part of each clip to leave out, as shares of its length.
    """
    templates = read_templates(balls) if balls else []
    pixels = recipe.resolution[0] * recipe.resolution[1]
    frames = min(recipe.clip_frames, int(MAX_FOOTAGE_BYTES / (3 * pixels * max(len(clips), 1))))
    if frames < recipe.settings.frames:
        raise InputError(f"{len(clips)} videos do not fit in {MAX_FOOTAGE_BYTES / 1e9:.0f} GB; use fewer")
    backgrounds = [
        read_background(path, pixels, frames, weight, *survey(path, recipe, frames)) for path, weight in clips.items()
    ]
    if held_back:
        parts = (part_of(clip, *span) for clip in backgrounds for span in ((0, held_back[0]), (held_back[1], 1)))
        backgrounds = [part for part in parts if len(part.frames)]
    backgrounds += drawn_backgrounds(pixels, range(recipe.drawn_courts))
    if share := recipe.shrunk_share:
        backgrounds += [shrunk(clip, pixels // 9, clip.weight * share / (1 - share)) for clip in backgrounds]
    return Generator(recipe.settings, backgrounds, templates)
