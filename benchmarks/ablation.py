"""From the paper's recipe to ours, one departure at a time. It takes about 20 minutes on one core.

Each network is kept in runs/ablation, so that a second run only scores them.
"""

from dataclasses import replace
from pathlib import Path

import torch
from common import publish, rallies
from tqdm import tqdm

from fmolib import formats, metrics
from fmolib.api.training import training_clips
from fmolib.networks.tuning import tuned
from fmolib.networks.weights import load_model
from fmolib.networks.workers import in_turn
from fmolib.paper.blobs import best_by_size_and_shape, blobs
from fmolib.paper.detector import detect_segments, enet_segmenter
from fmolib.paper.enet import ENet
from fmolib.paper.kalman import follow_kalman
from fmolib.paper.recipes import ENET_SMALL, EQUATION_1_ALONE, MEDIANS, ONE_TINTED_BALL, PAPER_SMALL
from fmolib.synthesis.samples import Generator
from fmolib.training import fit, make_generator
from fmolib.video import Video

RUNS = Path(__file__).parents[1] / "runs/ablation"
CPU = torch.device("cpu")
STEPS, BATCH, FRAMES_PER_CLIP = 500, 9, 20
# What each departure takes from our recipe: the network's arguments, and the generator's settings.
DEPARTURES = {
    "+ Dice term": (["dice"], []),
    "+ frame differences": (["differences"], []),
    "+ raw backgrounds": ([], MEDIANS),
    "+ varied balls": ([], ONE_TINTED_BALL),
    "+ camera effects (ours)": ([], EQUATION_1_ALONE),
}
# The published networks get a second row, since the first departure needs no training.
WITH_CONFIDENCE = {"as published": "+ confidence", "paper-small": "paper-small + confidence"}
METHOD = (
    f"`python benchmarks/ablation.py`. Method I, trained from scratch for {STEPS} steps of {BATCH} crops on the "
    "shipped weights' footage; the last rows are the shipped weights. Each row keeps the departures above it, and is "
    "one run with one seed, so small differences may be noise. 'Confidence' lets the network's confidence and the "
    "Kalman prediction choose the blob, and reuses the weights of the row above; the last column is each network "
    "without it, at a threshold of 0.6 in place of 0.5, which was chosen for paper-small on these rallies. "
    "Varied balls are mostly white or yellow, and may be patterned, shaded, slowed by drag, or several. "
    "Camera effects are pans, recolouring, linear light, sharpening, loss of colour and JPEG. "
    f"Scored by `strict`, in float32, and pooled over the middle {FRAMES_PER_CLIP} frames of each of these rallies: "
)


def recipes():
    """The published recipe, then one more departure at a time."""
    recipe = replace(PAPER_SMALL, steps=STEPS, batch=BATCH)
    yield "as published", recipe
    for name, (arguments, settings) in DEPARTURES.items():
        recipe = replace(
            recipe,
            arguments=recipe.arguments | dict.fromkeys(arguments, True),
            settings=replace(recipe.settings, **{key: getattr(ENET_SMALL.settings, key) for key in settings}),
        )
        yield name, recipe
    assert recipe.settings == ENET_SMALL.settings


def train(data):
    RUNS.mkdir(parents=True, exist_ok=True)
    backgrounds = make_generator(PAPER_SMALL, training_clips(PAPER_SMALL, data)).backgrounds
    return {
        name: fit(recipe, Generator(recipe.settings, backgrounds), checkpoint=RUNS / f"{number}.checkpoint")
        for number, (name, recipe) in enumerate(tqdm(list(recipes()), "training"))
    }


def middle_frames(clip):
    whole = Video(clip.source)
    first = (whole.length - FRAMES_PER_CLIP) // 2
    return list(whole.frames_at(range(first, first + FRAMES_PER_CLIP)))


def detect_both_ways(model, frames):
    """The blobs for each way of choosing one, from one pass of the network."""
    segmenter = enet_segmenter(tuned(model.build(ENet), CPU, torch.float32), model.pixels, CPU)
    by_size = []

    def streaks(probability, size):
        by_size.append(best_by_size_and_shape(probability, size))
        return blobs(probability, size)

    found = list(detect_segments(frames, replace(segmenter, streaks=streaks), in_turn))
    return found, [replace(each, streaks=chosen) for each, chosen in zip(found, by_size)]


def score(detections, clip, size):
    found = formats.labels_of(list(follow_kalman(detections, size)), size, masks=False)
    verdicts = metrics.score_frames(found, formats.read_labels(clip.labels, size), "strict", size)
    return sum((verdicts.get(each.frame, metrics.Score()) for each in detections), metrics.Score())


def row(steps, chosen, by_size_and_shape):
    figures = {"precision": chosen.precision, "recall": chosen.recall, "F1": chosen.f1}
    figures["F1 by size and shape"] = by_size_and_shape.f1
    return {"steps": steps} | {name: round(value, 1) for name, value in figures.items()}


def tabulate(models, clips):
    by_confidence, by_size = dict.fromkeys(models, metrics.Score()), dict.fromkeys(models, metrics.Score())
    for clip in tqdm(clips, "scoring"):
        frames = middle_frames(clip)
        for name, model in models.items():
            detections, chosen = detect_both_ways(model, frames)
            by_confidence[name] += score(detections, clip, frames[0].size)
            by_size[name] += score(chosen, clip, frames[0].size)

    rows = {}
    for name, model in models.items():
        steps, label = model.history[-1]["steps_done"], name
        if name in WITH_CONFIDENCE:
            rows[name], label = row(steps, by_size[name], by_size[name]), WITH_CONFIDENCE[name]
        rows[label] = row(steps, by_confidence[name], by_size[name])
    method = METHOD + ", ".join(clip.name for clip in clips) + "."
    publish("ablation", "From the paper's recipe to ours", rows, method, "recipe")


if __name__ == "__main__":
    clips = rallies()
    shipped = {name: load_model(name) for name in ("paper-small", "enet-small")}
    tabulate(train(data=clips[0].source.parents[1]) | shipped, clips)
