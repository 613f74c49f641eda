"""Table I: precision, recall and F1 for each sequence and method."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fmolib import datasets
from fmolib.api.track import Track
from fmolib.api.tracking import track
from fmolib.files import PathLike
from fmolib.networks.devices import available_devices
from fmolib.reproduction.paper import LAST_ROW, MEASURES, printed_table1
from fmolib.reproduction.report import provenance, write_report
from fmolib.streaks import TrackPoint
from fmolib.synthesis.scenes import Rally
from fmolib.video import Source

METHODS = {
    "difference (ours)": "difference",
    "I as published": "paper-small",
    "I": "enet-small",
    "II as published": "paper-large",
    "II": "enet-large",
    "default": "streaknet",
}
METHOD = (
    "Precision, recall and F1 in percent, in float32, with default settings. 'difference' is our own baseline. "
    "'As published' are paper-small and paper-large, which we trained by the paper's recipe; I and II are our "
    "repaired enet-small and enet-large, trained for as many steps. All these use the Kalman tracker. "
    "'default' is streaknet with the linker."
)
PRINTED = "Columns marked 'paper' are its printed figures, not ours."
DATA = {
    "synthetic": "Sixteen seeded scenes on drawn courts, scored by `mask`. None is real footage.",
    "rallies": "Public clips, scored by `strict`, or by `mask` where marked (those masks are model-labelled). "
    "The labels of clips marked † have no download address. The published recipe's threshold was chosen on these "
    "rallies, and the default tracker's settings on some of them.",
    "tampere": "One of the paper's own sequences, with other labels: the centres and radii of Zou and Liu's Ball-Yolo "
    "set, scored by `centre`. The paper scored outlines by IoU, which is harder, so the figures are not like for "
    f"like. The default tracker's settings were chosen on this clip, among others. {PRINTED}",
    "fmo_mask": f"The FMO data set, scored by `mask`. {PRINTED}",
    "fmo_mask-lenient": f"The FMO data set, scored by `mask-lenient`. {PRINTED}",
}
TAMPERE, OTHER_LABELS = "ping pong tampere", " (other labels)"
WHITE, ORANGE, BLUE, DARK = (1.0, 1.0, 1.0), (1.0, 0.55, 0.15), (0.2, 0.4, 0.95), (0.08, 0.08, 0.08)

# Radius and travel per frame, in pixels of 768x432, and whatever else differs from a yellow ball.
_SCENES: dict[str, tuple[float, float, dict]] = {
    "speck, slow": (1.2, 8, {"colour": WHITE}),
    "speck, fast": (1.2, 30, {"colour": WHITE}),
    "small, slow": (2.2, 7, {}),
    "small, fast": (2.2, 22, {}),
    "small, very fast": (2.5, 50, {"shutter": 0.8, "brightness": 1.4}),
    "small, dim": (2.5, 20, {"colour": (0.6, 0.62, 0.6), "brightness": 0.9}),
    "small, dark": (2.5, 20, {"colour": DARK}),
    "small, occluded": (2.5, 18, {"hidden": ((0.3, 0.42),)}),
    "shuttle": (3.2, 28, {"shape": "shuttlecock", "colour": WHITE}),
    "medium, orange": (5, 32, {"colour": ORANGE}),
    "medium, short exposure": (6, 26, {"colour": WHITE, "shutter": 0.15}),
    "large, blue": (12, 60, {"colour": BLUE}),
    "large, faint": (11, 95, {"colour": (0.7, 0.7, 0.7), "shutter": 0.9}),
    "large disc": (20, 55, {"shape": "disc", "colour": ORANGE}),
    "huge, slow": (30, 25, {"shape": "patterned", "colour": WHITE}),
    "huge, fast": (40, 80, {"shape": "patterned"}),
}
SCENES = {
    name: Rally(seed, 24, radius_px=radius, speed_px=speed, **rest)
    for seed, (name, (radius, speed, rest)) in enumerate(_SCENES.items(), start=100)
}


@dataclass(frozen=True)
class LabelledVideo:
    """One row's video and truth."""

    name: str
    source: Source
    truth: Path | list[TrackPoint]


def rallies() -> list[LabelledVideo]:
    """The labelled real clips that are present. A name ends in † if a reader cannot download its labels."""
    with open(datasets.CHECKOUT_DATA / "downloads.csv", encoding="utf-8") as listing:
        public = {Path(row["path"]).parts[1] for row in csv.DictReader(listing) if "/" in row["path"]}
    points = [
        LabelledVideo(
            clip.name if {clip.name, clip.labels.name} & public else f"{clip.name} †", clip.source, clip.labels
        )
        for clip in datasets.labelled_clips("points")
    ]
    return points + [LabelledVideo(f"{c.name} (masks)", c.source, c.labels) for c in datasets.labelled_clips("streaks")]


def tampere() -> list[LabelledVideo]:
    """The paper's one sequence that is also in another data set, if it is present."""
    clips = [clip for clip in datasets.labelled_clips("sports") if clip.name == "table_tennis_tampere"]
    return [LabelledVideo(TAMPERE + OTHER_LABELS, clip.source, clip.labels) for clip in clips]


def fmo() -> list[LabelledVideo]:
    return [LabelledVideo(clip.name, clip.source, clip.labels) for clip in datasets.fmo_clips()]


Results = dict[str, tuple[LabelledVideo, dict[str, Track]]]


def run(sequences: Iterable[LabelledVideo], methods: dict[str, str] = METHODS) -> Results:
    """Track each sequence by each method, in float32."""
    return {
        sequence.name: (sequence, {name: track(sequence.source, model, exact=True) for name, model in methods.items()})
        for sequence in sequences
    }


def tabulate(results: Results, protocol: str | None = None) -> pd.DataFrame:
    """The paper's layout, without its last row. By default, masks are scored by `mask` and points by `strict`."""
    rows: dict[str, dict[str, float]] = {}
    for name, (sequence, tracks) in results.items():
        row = rows[name] = {}
        for method, found in tracks.items():
            score = found.score(sequence.truth, protocol)
            row["n"] = len(found.frames)
            row |= {f"{method} {m}": value for m, value in zip(MEASURES, (score.precision, score.recall, score.f1))}
    return pd.DataFrame.from_dict(rows, orient="index")


def with_average(table: pd.DataFrame) -> pd.DataFrame:
    """Add the last row: the mean of each column, F1 too, weighted by the number of frames. Round to one decimal."""
    last = pd.DataFrame([np.average(table, axis=0, weights=table.n)], [LAST_ROW], table.columns).assign(n=table.n.sum())
    return pd.concat([table, last]).round(1).rename_axis("sequence")


def beside_the_paper(table: pd.DataFrame) -> pd.DataFrame:
    """Add the paper's printed figures for the same sequences."""
    printed = printed_table1().rename(columns={"n": "paper: n"})
    same = printed.loc[table.index.str.removesuffix(OTHER_LABELS)].set_axis(table.index)
    return table.round(1).join(same).rename_axis("sequence")


def one_measure(table: pd.DataFrame, measure: str = "F1") -> pd.DataFrame:
    """The number of frames, and a column for each method. Unlike the whole table, it fits a page."""
    columns = {column: column.removesuffix(f" {measure}") for column in table if column.endswith(f" {measure}")}
    return table[["n", *columns]].rename(columns=columns).astype({"n": int})


def by_method(table: pd.DataFrame) -> pd.DataFrame:
    """With each method's name written once above its measures, as the paper has it."""
    headings = [column.rpartition(" ")[::2] for column in table]
    return table.astype({"n": int}).set_axis(pd.MultiIndex.from_tuples(headings), axis=1)


def write(table: pd.DataFrame, name: str, folder: PathLike) -> None:
    """Write the table of one of the data sets in DATA."""
    notes = {"Data": DATA[name], "Method": METHOD} | provenance(available_devices()[:1])
    headings = {"F1": "F1", "Precision": "Pr.", "Recall": "Rec."}
    parts = {heading: one_measure(table, measure) for heading, measure in headings.items()}
    write_report(table, Path(folder, f"table1_{name}"), f"Table I: {name}", notes, parts)
