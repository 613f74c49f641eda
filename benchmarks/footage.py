"""A user's own footage: odd forms of one rally. `adapt` as the argument times adapting instead."""

import sys
import tempfile
from pathlib import Path

from common import publish, rallies, timed
from forms import FORMS, save_as, strict_f1

import fmolib
from fmolib.formats import read_labels
from fmolib.metrics import Score
from fmolib.video import Video


def forms(clip):
    size, rows = Video(clip.source).size, {}
    for name, form in FORMS.items():
        with tempfile.TemporaryDirectory() as folder:
            track = fmolib.track(save_as(form, clip.source, Path(folder)))
            rows[name] = {"strict F1": round(strict_f1(form, track, read_labels(clip.labels, size), size), 1)}
    publish("forms", "One rally in many forms", rows, f"`make benchmark`, on {clip.name}.", "form")


def adapting():
    venues, rows, totals = {}, {}, [Score(), Score()]
    for clip in rallies():
        venues.setdefault(clip.name.rsplit("_", 1)[0], []).append(clip)
    for first, second in (clips for name, clips in venues.items() if "badminton" in name and len(clips) == 2):
        seconds, result = timed(lambda: fmolib.adapt(first.source))  # noqa: B023
        scores = [fmolib.track(second.source, model).score(second.labels) for model in (None, result.model)]
        totals = [total + score for total, score in zip(totals, scores)]
        rows[f"{first.name}, then {second.name}"] = [*(round(s.f1, 1) for s in scores), result.gained, round(seconds)]
    rows["**pooled**"] = [round(total.f1, 1) for total in totals]
    rows = {name: dict(zip(("before", "after", "kept", "seconds"), row)) for name, row in rows.items()}
    publish("adapting", "Adapting on one rally, scored on another", rows, "`make benchmark`; strict F1.", "rallies")


if __name__ == "__main__":
    if sys.argv[1:] == ["adapt"]:
        adapting()
    else:
        forms(rallies()[0])
