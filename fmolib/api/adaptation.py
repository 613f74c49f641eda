"""Fine-tune the default network on a user's own footage."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fmolib import formats, metrics
from fmolib.api.tracking import track
from fmolib.ball.detector import StreakFinder
from fmolib.ball.learning.known import known_footage
from fmolib.ball.learning.samples import BallGenerator
from fmolib.ball.recipes import ADAPTATION
from fmolib.errors import InputError
from fmolib.files import PathLike, check_targets
from fmolib.networks.weights import Model, load_model
from fmolib.streaks import Streak
from fmolib.synthesis.sprites import read_templates
from fmolib.training import Step, fit
from fmolib.video import Video

MAX_FRAMES, MAX_VIDEOS = 900, 20  # frames at 30 fps, over all the videos
LEAST_LABELS = 5
VIDEO_WEIGHT = 8.0  # beside one drawn court
ALL_WHITE = 1, 0, 0, 0  # shares of the tints

Balls = dict[int, Streak | None]  # by frame


@dataclass(frozen=True, repr=False)
class Adaptation:
    """`before` and `after` are the two networks' percentages by the `measure`. `model` is the better one."""

    model: Model
    before: float
    after: float
    measure: str

    @property
    def gained(self) -> bool:
        return self.after >= self.before

    def __repr__(self) -> str:
        change = f"{self.measure} went from {self.before:.1f} to {self.after:.1f}"
        return change if self.gained else f"no gain ({change}), so the starting weights are kept"


def adapt(
    videos: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    labels: PathLike | Sequence[PathLike] = (),
    ball: PathLike | None = None,
    weights: PathLike = "streaknet",
    steps: int | None = None,
    device: str | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Adaptation:
    """Learn a venue and its ball from half a minute of footage, shared among `videos`.

    Args:
        out: Where to save the weights, which `track` takes as its `model`.
        labels: For each video, a label file of any format, or a corrected track. Without any, the network learns
            from its own track, which also has the frames in which the ball was only followed by its look.
        ball: A photo of an unusual ball, or a folder of them.
        weights: What to start from.
    """
    paths, files = _as_paths(videos), _as_paths(labels)
    if not 0 < len(paths) <= MAX_VIDEOS:
        raise InputError(f"give from 1 to {MAX_VIDEOS} videos, got {len(paths)}")
    clips = list(map(Video, paths))
    check_targets(out, inputs=[ball, weights, *files, *(file for clip in clips for file in clip.files)])
    templates, start = read_templates(ball) if ball else [], load_model(weights)
    if start.architecture != "streaknet":
        raise InputError(f"{weights}: only StreakNet weights can be adapted; fine-tune an ENet with `fmo train`")
    if files and len(files) != len(paths):
        raise InputError(f"give one label file for each video, or none; got {len(files)} for {len(paths)}")
    frames = MAX_FRAMES // len(clips)
    if files:
        known = [_labelled_balls(file, clip, frames) for file, clip in zip(files, clips)]
    else:
        known = [_tracked_balls(start, clip, frames, device) for clip in clips]
    recipe = replace(ADAPTATION, start=str(weights), steps=ADAPTATION.steps if steps is None else steps)
    if templates:  # the photo keeps its colours
        untinted = replace(recipe.settings, colour_shares=ALL_WHITE, large_colour_shares=ALL_WHITE)
        recipe = replace(recipe, settings=untinted)

    finder = StreakFinder(start, device)
    footage = [known_footage(clip, balls, finder, frames, VIDEO_WEIGHT) for clip, balls in zip(clips, known)]
    generator = BallGenerator(recipe.settings, recipe.completed(footage), templates)
    adapted = fit(recipe, generator, data=[path.name for path in paths], device=device, on_step=on_step)

    def f1(model: Model) -> float:
        return sum((_score(model, clip, balls, device) for clip, balls in zip(clips, known)), metrics.Score()).f1

    if files:
        result = Adaptation(adapted, f1(start), f1(adapted), "F1 on the labelled frames")
    else:
        again = [_tracked_balls(adapted, clip, frames, device) for clip in clips]
        total = sum(min(frames * clip.stride, clip.count or math.inf) for clip in clips)
        before, after = (100 * sum(map(_upheld, balls, known)) / total for balls in (known, again))
        result = Adaptation(adapted, before, after, "the percentage of frames with a ball")
    result = result if result.gained else replace(result, model=start)
    if out:
        result.model.save(out)
    return result


def _as_paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def _labelled_balls(file: Path, clip: Video, frames: int) -> Balls:
    """From the first label on, for at most `frames` at 30 fps. Where a file has no row, nothing is known."""
    balls = formats.read_labels(file, clip.size, masks=False).balls()
    present = [frame for frame, ball in balls.items() if ball]
    if len(present) < LEAST_LABELS:
        raise InputError(f"{file}: marks a ball in {len(present)} frames; at least {LEAST_LABELS} are needed")
    if clip.length and present[0] >= clip.length:
        raise InputError(f"{file}: its first ball is in frame {present[0]}, past the end of {clip.name}")
    return {
        frame: ball and Streak(ball.centre, ball.centre, ball.centre, ball.radius or 0)
        for frame, ball in balls.items()
        if 0 <= frame - present[0] < frames * clip.stride
    }


def _tracked_balls(model: Model, clip: Video, frames: int, device: str | None) -> Balls:
    """The ball in play, wherever it was seen or followed in the first `frames` at 30 fps."""
    points = track(clip.source, model, end=frames * clip.stride / clip.played_fps, device=device).points
    in_play = {point.frame: point for point in reversed(points)}
    return {frame: point.streak for frame, point in in_play.items() if point.state != "bridged"}


def _upheld(balls: Balls, earlier: Balls) -> int:
    """How many frames have a ball, less those of the `earlier` track whose ball is now missing or elsewhere."""

    def same(a: Streak | None, b: Streak | None) -> bool:
        return bool(a and b and math.dist(a.centre, b.centre) < a.radius + b.radius + a.length)

    agreeing = sum(same(ball, balls.get(frame)) for frame, ball in earlier.items())
    gained, lost = len(balls.keys() - earlier.keys()), len(earlier) - agreeing
    return agreeing + gained - lost


def _score(model: Model, clip: Video, balls: Balls, device: str | None) -> metrics.Score:
    start_s, end_s = min(balls) / clip.played_fps, (max(balls) + 1) / clip.played_fps
    found = track(clip.source, model, start=start_s, end=end_s, device=device)
    streaks = {frame: ball for frame, ball in balls.items() if ball}
    centres = {frame: ball.centre if ball else None for frame, ball in balls.items()}
    truth = formats.Labels(centres, streaks=streaks, marks_centres=True)
    return metrics.score(formats.labels_of(found.points, clip.size, masks=False), truth, "centre", clip.size)
