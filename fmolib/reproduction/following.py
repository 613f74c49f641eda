"""Score the single-target trackers on whole sequences."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fmolib import datasets
from fmolib.errors import InputError
from fmolib.following import scores
from fmolib.following.follower import Follower
from fmolib.following.target import follow
from fmolib.formats.rectangles import read_rectangles
from fmolib.streaks import Floats, Pixels
from fmolib.video import Source, Video

LISTED_ROUNDING = 2e-6
SLIDES_F1 = {"pedestrian2": 0.979}  # of the slides' three TLD sequences, the only one that we have


@dataclass(frozen=True)
class Sequence:
    """A video, and its true (N, 4) boxes. Frames past the last box are ignored."""

    source: Source
    truth: Floats


def otb() -> dict[str, Sequence]:
    return {clip.name: Sequence(clip.source, read_rectangles(clip.labels)) for clip in datasets.otb_clips()}


def tld() -> dict[str, Sequence]:
    return {
        clip.name: Sequence(clip.source, read_rectangles(clip.labels, corners=True)) for clip in datasets.tld_clips()
    }


def run(sequences: dict[str, Sequence], variants: Iterable[str]) -> dict[str, dict[str, Floats]]:
    """The boxes that each variant finds in each sequence."""
    return {
        variant: {name: follow(s.source, s.truth[0], variant).boxes[: len(s.truth)] for name, s in sequences.items()}
        for variant in variants
    }


def published(sequences: dict[str, Sequence]) -> dict[str, dict[str, Floats]]:
    """Other trackers' boxes, as their authors published them."""
    found: dict[str, dict[str, Floats]] = {}
    for path in datasets.files("targets/published/*_*.txt"):
        tracker, name = path.stem.split("_")
        if name in sequences:
            found.setdefault(f"{tracker} (published boxes)", {})[name] = read_rectangles(path)
    for path in datasets.files("targets/published/scores.csv"):
        _check_scores(path, found, sequences)
    return found


def _check_scores(path: Path, found: dict[str, dict[str, Floats]], sequences: dict[str, Sequence]) -> None:
    """The published boxes must get the scores listed with them, or no table beside them can be trusted."""
    for tracker, name, *listed in pd.read_csv(path).to_numpy():
        boxes = found.get(f"{tracker} (published boxes)", {}).get(name)
        if boxes is None:
            continue
        ours = [measure(boxes, sequences[name].truth) for measure in (success, precision)]
        if not np.allclose(ours, listed, rtol=0, atol=LISTED_ROUNDING):
            raise InputError(f"{path}: lists {listed} for {tracker} on {name}, but its boxes score {ours}")


def tabulate(
    found: dict[str, dict[str, Floats]], sequences: dict[str, Sequence], measure: Callable[[Floats, Floats], float]
) -> pd.DataFrame:
    """A row for each tracker, and a column for each sequence and for their mean."""
    rows = {key: {name: measure(boxes[name], sequences[name].truth) for name in boxes} for key, boxes in found.items()}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("tracker")
    return table.assign(mean=table.mean(axis=1)).round(3)


def success(found: Floats, truth: Floats) -> float:
    return float(scores.success_curve(found, truth).mean())


def precision(found: Floats, truth: Floats) -> float:
    return float(scores.precision_curve(found, truth)[20])


def long_term_f1(found: Floats, truth: Floats) -> float:
    return scores.long_term(found, truth).f1 / 100


def with_resets(sequence: Sequence, variants: Iterable[str]) -> pd.DataFrame:
    """VOT's two measures for each variant. The truth may be polygons."""
    frames, rows = [frame.rgb() for frame in Video(sequence.source)], {}
    for variant in variants:

        def start(first: Pixels, box: Floats, variant: str = variant) -> Callable[[Pixels], Floats]:
            follower = Follower(first, tuple(box), variant)
            return lambda frame: np.array(pose.box if (pose := follower.update(frame).pose) else [np.nan] * 4)

        rows[variant] = scores.with_resets(start, frames, sequence.truth)
    return (
        pd.DataFrame.from_dict(rows, orient="index", columns=["accuracy", "failures"]).rename_axis("tracker").round(3)
    )
