"""A user's own footage: odd forms of one rally. `adapt` as the argument times adapting instead."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from common import publish, rallies, timed
from forms import FORMS, save_as, strict_f1

import fmolib
from fmolib import datasets
from fmolib.formats import read_labels
from fmolib.video import Video


def forms(clip):
    size, rows = Video(clip.source).size, {}
    for name, form in FORMS.items():
        with tempfile.TemporaryDirectory() as folder:
            track = fmolib.track(save_as(form, clip.source, Path(folder)))
            rows[name] = {"strict F1": round(strict_f1(form, track, read_labels(clip.labels, size), size), 1)}
    publish("forms", "One rally in many forms", rows, f"`make benchmark`, on {clip.name}.", "form")


def adapting():
    rows = {}
    for clip in (clip for clip in datasets.labelled_clips("sports") if "football" in clip.name):
        labels = pd.read_csv(clip.labels)
        early = labels.frame < Video(clip.source).count / 2
        with tempfile.TemporaryDirectory() as folder:
            first, second = Path(folder, "first.csv"), Path(folder, "second.csv")
            labels[early].to_csv(first, index=False)
            labels[~early].to_csv(second, index=False)
            seconds, result = timed(partial(fmolib.adapt, clip.source, labels=first))
            scores = [fmolib.track(clip.source, model).score(second) for model in (None, result.model)]
        rows[clip.name] = [*(score.false + score.misses for score in scores), round(seconds)]
        print(clip.name, rows[clip.name], result, flush=True)
    rows["**all**"] = [sum(row[column] for row in rows.values()) for column in (0, 1)]
    rows = {name: dict(zip(("errors before", "errors after", "seconds"), row)) for name, row in rows.items()}
    method = "`make benchmark`; false and missed balls in each clip's second half, by `centre`."
    publish("adapting", "Adapting on the labels of a clip's first half", rows, method)


if __name__ == "__main__":
    if sys.argv[1:] == ["adapt"]:
        adapting()
    else:
        forms(rallies()[0])
