"""A user's own footage: odd forms of one rally. `adapt` as the argument scores adapting instead."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import publish, rallies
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


def errors(clip, model, labels):
    score = fmolib.track(clip.source, model).score(labels)
    return score.false + score.misses


def adapted_errors(clip):
    labels = pd.read_csv(clip.labels)
    early = labels.frame < Video(clip.source).count / 2
    with tempfile.TemporaryDirectory() as folder:
        first, second = Path(folder, "first.csv"), Path(folder, "second.csv")
        labels[early].to_csv(first, index=False)
        labels[~early].to_csv(second, index=False)
        return {
            "second half": errors(clip, None, second),
            "after --labels on the first": errors(clip, fmolib.adapt(clip.source, labels=first).model, second),
            "whole clip": errors(clip, None, clip.labels),
            "after adapting with no labels": errors(clip, fmolib.adapt(clip.source).model, clip.labels),
        }


def adapting():
    rows = {}
    for clip in (clip for clip in datasets.labelled_clips("sports") if "football" in clip.name):
        rows[clip.name] = adapted_errors(clip)
        print(clip.name, rows[clip.name], flush=True)
    rows["**all**"] = pd.DataFrame(rows).sum(axis=1).to_dict()
    publish(
        "adapting", "Errors before and after adapting", rows, "`make benchmark`; false and missed balls, by `centre`."
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["adapt"]:
        adapting()
    else:
        forms(rallies()[0])
