"""Run a recipe from footage to weights."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from fmolib.detection import Detector
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.networks.tuning import choose_device
from fmolib.networks.weights import Model
from fmolib.recipes import RECIPES, Recipe
from fmolib.streaks import TrackPoint
from fmolib.synthesis.backgrounds import drawn_backgrounds, read_background, shrunk
from fmolib.synthesis.samples import Generator
from fmolib.synthesis.sprites import read_templates
from fmolib.tracking.linker import link
from fmolib.training import Step, fit
from fmolib.video import VIDEO_SUFFIXES, Video, files_in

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
    choose_device(device)

    generator = make_generator(recipe, clips, balls)
    names = [f"{path.parent.name}/{path.name}" for path in clips]
    model = fit(recipe, generator, data=names, checkpoint=checkpoint, device=device, on_step=on_step)
    if out and checkpoint:
        model.save(out)
        checkpoint.unlink()
    return model


def make_generator(recipe: Recipe, clips: dict[Path, float], balls: PathLike | None = None) -> Generator:
    """The recipe's generator, on its drawn courts and on `clips`, each with how often it is drawn."""
    templates = read_templates(balls) if balls else []
    pixels = recipe.resolution[0] * recipe.resolution[1]
    frames = min(recipe.clip_frames, int(MAX_FOOTAGE_BYTES / (3 * pixels * max(len(clips), 1))))
    if frames < recipe.settings.frames:
        raise InputError(f"{len(clips)} videos do not fit in {MAX_FOOTAGE_BYTES / 1e9:.0f} GB; use fewer")
    backgrounds = [
        read_background(path, pixels, frames, weight, _real_balls(path, recipe, frames))
        for path, weight in clips.items()
    ]
    backgrounds += drawn_backgrounds(pixels, range(recipe.drawn_courts))
    if share := recipe.shrunk_share:
        backgrounds += [shrunk(clip, pixels // 9, clip.weight * share / (1 - share)) for clip in backgrounds]
    return Generator(recipe.settings, backgrounds, templates)


def _real_balls(path: Path, recipe: Recipe, frames: int) -> list[tuple[TrackPoint, bool]]:
    """The flights that the starting weights find in a clip, and whether each point is sure enough to learn from."""
    if recipe.start is None or not any(map(path.match, recipe.real_balls)):
        return []
    video = Video(path)
    points = list(link(Detector(recipe.start)(islice(video, round(frames * max(video.fps / 30, 1)))), video.size))
    tracks: dict[int, list[TrackPoint]] = defaultdict(list)
    for point in points:
        tracks[point.track].append(point)
    teaches, balls = any(map(path.match, recipe.self_training)), []
    for track in tracks.values():
        if (confident := fmean(point.streak.score for point in track) > 0.55) or teaches:
            balls += [
                (point, teaches and confident and _in_free_flight(track[max(at - 2, 0) : at + 3], min(video.size)))
                for at, point in enumerate(track)
            ]
    return balls


def _in_free_flight(points: list[TrackPoint], height: int) -> bool:
    """Whether five points were seen moving evenly. A track that strays to a hand or a shoe does not."""
    if len(points) < 5 or any(point.state != "seen" for point in points) or points[2].streak.score < 0.2:
        return False
    path = np.array([complex(*point.streak.centre) for point in points]) / height
    speed = abs(path[-1] - path[0]) / 4
    return bool(speed > 0.002 and np.abs(np.diff(path, 2)).max() < 0.003 + 0.3 * speed)
