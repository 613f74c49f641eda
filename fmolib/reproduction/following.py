"""Score the single-target trackers on whole sequences, from one start or from many."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from fmolib import datasets
from fmolib.errors import InputError
from fmolib.following import scores
from fmolib.following.follower import Follower
from fmolib.following.target import Target, follow
from fmolib.formats.rectangles import read_rectangles
from fmolib.streaks import Floats, Pixels
from fmolib.video import Source, Video

LISTED_ROUNDING = 2e-6
SLIDES_F1 = {"pedestrian2": 0.979}  # of the slides' three TLD sequences, the only one that we have
STARTS, LONGEST_RUN = 3, 300  # in each sequence, and in frames
NUDGE = 0.1  # the most that a start's box is moved and resized, as a share of its size
WRONG_OVERLAP = 0.1
STEPS = {"every frame": 1, "every 4th": 4}
STARTS_METHOD = (
    f"Each sequence of Wu et al. (OTB) and Kalal et al. (TLD) is followed from {STARTS} evenly spaced frames, for at "
    f"most {LONGEST_RUN}, from a box that is moved and resized by up to {NUDGE:.0%}. A box is wrong if it overlaps "
    f"the target by less than {WRONG_OVERLAP}, or the target is absent. The settings were chosen on these sequences."
)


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


def tabulate_starts(benchmarks: dict[str, dict[str, Sequence]], variants: Iterable[str]) -> pd.DataFrame:
    """`from_many_starts` for each variant and benchmark, at the true speed and at four times that."""
    rows = {
        (variant, name, frames): from_many_starts(sequences.values(), variant, step)
        for variant in variants
        for name, sequences in benchmarks.items()
        for frames, step in STEPS.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["tracker", "benchmark", "frames"])


def nudged_starts(truth: Floats, seed: int = 0) -> Iterator[tuple[int, Floats]]:
    """Evenly spaced frames that show the target, each with a box that is a little off, as a user's would be."""
    rng, present = np.random.default_rng(seed), np.flatnonzero(np.isfinite(truth[:, 0]))
    for first in present[np.arange(STARTS) * len(present) // STARTS]:
        corner, size = truth[first, :2], truth[first, 2:]
        middle = corner + size * (0.5 + rng.uniform(-NUDGE, NUDGE, 2))
        size = size * (1 + rng.uniform(-NUDGE, NUDGE))
        yield int(first), np.r_[middle - size / 2, size]


def from_many_starts(sequences: Iterable[Sequence], variant: str, step: int = 1) -> dict[str, float]:
    """OTB's tests of temporal and spatial robustness in one. Using only every `step`th frame makes them harder."""
    runs = []
    for seed, sequence in enumerate(sequences):
        frames, truth = [frame.rgb() for frame in Video(sequence.source)], sequence.truth
        for first, box in nudged_starts(truth, seed):
            run = slice(first, min(first + LONGEST_RUN * step, len(truth)), step)
            runs.append((follow(frames[run], box, variant), truth[run]))
    return robustness(runs)


def robustness(runs: list[tuple[Target, Floats]]) -> dict[str, float]:
    """Two means over the runs, and two shares of all their boxes: saying `visible` seldom would flatter the first."""
    overlaps = np.concatenate([scores.overlaps(target.boxes, truth) for target, truth in runs])
    is_visible = np.array([each.state == "visible" for target, _ in runs for each in target.sightings])
    return {
        "success AUC": round(fmean(success(target.boxes, truth) for target, truth in runs), 3),
        "F1": round(fmean(long_term_f1(target.boxes, truth) for target, truth in runs), 3),
        "visible boxes that are wrong (%)": round(100 * fmean(overlaps[is_visible] < WRONG_OVERLAP), 1),
        "hits called visible (%)": round(100 * fmean(is_visible[overlaps > scores.HIT_OVERLAP]), 1),
    }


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
