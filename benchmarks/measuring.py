"""Hits, bounces and km/h."""

import csv
from pathlib import Path

import numpy as np
from common import publish, rallies

import fmolib
from fmolib.metrics import Score, count_matches
from fmolib.synthesis.tennis import TennisRally

SYNTHETIC_RALLIES, SHOTS = range(1000, 1040), 5


def matched(found, truth):
    """Pairs of frames that lie within 2 of each other, and their score."""
    pairs = [(i, j) for i, a in enumerate(found) for j, b in enumerate(truth) if abs(a - b) <= 2]
    return pairs, count_matches(pairs, len(found), len(truth))


def events():
    real, drawn, errors = Score(), Score(), []
    for clip in (clip for clip in rallies() if clip.name.startswith("tennis")):
        with open(clip.labels) as file:
            truth = [int(Path(row["file name"]).stem) for row in csv.DictReader(file) if row["status"] == "2"]
        real += matched(fmolib.track(clip.source).measure().events.query("kind == 'bounce'").frame, truth)[1]
    for rally in (TennisRally(seed, SHOTS) for seed in SYNTHETIC_RALLIES):
        found = fmolib.track([frame for frame, _ in rally]).measure("tennis", rally.corners).events
        drawn += matched(found.query("kind == 'bounce'").frame, [30 * time for time, _ in rally.bounces])[1]
        hits = found.query("kind == 'hit'")
        pairs = matched(hits.frame, [30 * time for time, _ in rally.hits])[0]
        errors += [abs(hits.km_per_h.iloc[i] / rally.hits[j][1] - 1) for i, j in pairs]
    given = np.array(errors)[np.isfinite(errors)]
    rows = {
        "real tennis: bounce F1": (real.f1, real.hits + real.misses),
        "synthetic: bounce F1": (drawn.f1, drawn.hits + drawn.misses),
        "synthetic: hits given a km/h": (100 * len(given) / (count := len(SYNTHETIC_RALLIES) * (SHOTS - 1)), count),
        "synthetic: median km/h error": (100 * np.median(given), len(given)),
        "synthetic: 90th percentile km/h error": (100 * np.percentile(given, 90), len(given)),
    }
    method = (
        "`make benchmark`, from video to events. A bounce must be within 2 frames. Synthetic rallies have random "
        "cameras and drag, exact corners and no spin."
    )
    publish(
        "events",
        "Bounces and speeds",
        {name: {"percent": round(value, 1), "of": n} for name, (value, n) in rows.items()},
        method,
        "measure",
    )


if __name__ == "__main__":
    events()
