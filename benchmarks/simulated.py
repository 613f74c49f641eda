"""Measure simulated rallies whose truth is known. The benchmark and the tests share this."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fmolib.measuring.measures import measure
from fmolib.measuring.simulated_play import Match
from fmolib.measuring.simulated_tracks import SIZE, positions_at, random_camera, with_faults
from fmolib.measuring.sports import COURTS
from fmolib.streaks import Streak, TrackPoint

MATCH_S = 0.1  # a found event must lie this near the true one
CORNER_NOISE_PX = 1.0


def as_points(pixels, fps=30, track=1):
    """A point for each row that is not NaN."""
    rows = [(frame, tuple(xy)) for frame, xy in enumerate(pixels.tolist()) if np.isfinite(xy).all()]
    return [TrackPoint(frame, frame / fps, track, Streak(xy, xy, xy, 2)) for frame, xy in rows]


class Filmed(NamedTuple):
    """A rally's true pixels and corners, and a row for each of its hits and bounces."""

    pixels: np.ndarray
    corners: np.ndarray
    truth: pd.DataFrame


def film(play, sport, camera, fps=30):
    samples, rows = np.array(play.samples), []
    for time_s, kind in play.events:
        _, x, y, _, *velocity, _ = samples[min(np.searchsorted(samples[:, 0], time_s + 5e-7), len(samples) - 1)]
        row = {"time_s": time_s, "kind": kind.replace("serve", "hit"), "x": x, "y": y}
        rows += [row | {"km_per_h": 3.6 * np.linalg.norm(velocity)}] * (kind != "stop")
    pixels = camera.project(positions_at(samples, np.arange(0, play.time_s, 1 / fps)))
    return Filmed(pixels, camera.project(sport.corners), pd.DataFrame(rows))


def compared(truth, events):
    """Each true event, beside the columns of the found one that matches it."""
    found = events.assign(found_s=events.time_s)
    options = {"on": "time_s", "by": "kind", "tolerance": MATCH_S, "direction": "nearest", "suffixes": ("", "_found")}
    return pd.merge_asof(truth.astype({"kind": object}), found, **options)


def measured_rallies(name, seeds):
    """Rallies from random seats, tracked with noise, gaps and strays. Returns `compared`, and the found events."""
    sport, pairs, found = COURTS[name], [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rally = film(Match(sport, rng).rally(6), sport, random_camera(sport, rng))
        pixels = with_faults(rally.pixels, 30 * rally.truth.time_s[rally.truth.kind == "hit"].to_numpy(), 30, rng)
        events = measure(as_points(pixels), SIZE, name, rally.corners + rng.normal(0, CORNER_NOISE_PX, (4, 2))).events
        pairs.append(compared(rally.truth, events).assign(seed=seed))
        found.append(events)
    return pd.concat(pairs, ignore_index=True), pd.concat(found, ignore_index=True)


def scores(name, seeds):
    """Percentages."""
    pairs, found = measured_rallies(name, seeds)
    hits, bounces = (pairs[(pairs.kind == kind) & pairs.found_s.notna()] for kind in ("hit", "bounce"))
    timed, called = hits[hits.km_per_h_found.notna()], bounces[bounces.call.notna()]
    speed_errors = (timed.km_per_h_found - timed.km_per_h).abs()
    # The margin is across one line, so a landing's miss is taken across the nearer line too.
    spare = np.array(COURTS[name].corners[2, :2]) - called[["x", "y"]].abs().to_numpy()
    true_inside = np.where(spare.max(axis=1) > 0, spare.min(axis=1), -np.hypot(*spare.T))
    in_rally = (called.shot > 1).fillna(False).to_numpy(bool)  # a serve has other lines
    shares = {
        "hit F1": 2 * len(hits) / (sum(pairs.kind == "hit") + sum(found.kind == "hit")),
        "bounce F1": 2 * len(bounces) / (sum(pairs.kind == "bounce") + sum(found.kind == "bounce")),
        "hits with a km/h": len(timed) / len(hits),
        "median km/h error": (speed_errors / timed.km_per_h).median(),
        "km/h over 20% off": (speed_errors > 0.2 * timed.km_per_h).mean(),
        "km/h within two errors": (speed_errors < 2 * timed.km_per_h_error).mean(),
        "landings within the margin": ((called.inside_m - true_inside).abs() < called.margin_m)[in_rally].mean(),
    }
    return {name: round(100 * float(share), 1) for name, share in shares.items()}
