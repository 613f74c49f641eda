"""Hits, bounces, km/h and courts: on real paths, on real videos, and on simulated rallies."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import simulated
from common import publish, rallies

import fmolib
from fmolib import datasets
from fmolib.measuring.measures import measure
from fmolib.measuring.network import SPORTS
from fmolib.metrics import Score, count_matches

SIZE, EVENT_FRAMES, CORNER_PX = (1280, 720), 3, 6
CORNERS = Path(__file__).parents[1] / "data/courts/corners.csv"
SIMULATED_RALLIES = range(1000, 1040)


@cache
def tracked(source):
    return fmolib.track(source)


def points_of(rows, fps):
    return simulated.as_points(rows.set_index("frame")[["x", "y"]].reindex(range(rows.frame.max() + 1)).to_numpy(), fps)


def matched(found, truth):
    pairs = [(i, j) for i, a in enumerate(found) for j, b in enumerate(truth) if abs(a - b) <= EVENT_FRAMES]
    return count_matches(pairs, len(found), len(truth))


def percent(flags):
    return round(100 * np.mean(flags), 1), len(flags)


def tennis_paths(path):
    scores = {"hit": Score(), "bounce": Score()}
    for _, rally in pd.read_csv(path).groupby(["game", "clip"]):
        events = measure(points_of(rally, 30), SIZE, "tennis").events
        for kind in scores:
            scores[kind] += matched(events.frame[events.kind == kind], rally.frame[rally.event == kind])
    return {f"tennis paths: {kind} F1": (round(s.f1, 1), s.hits + s.misses) for kind, s in scores.items()}


def table_tennis_paths(path):
    truth = pd.read_csv(path.with_stem("table_tennis_truth"), index_col="flight")
    views, rows = pd.read_csv(path.with_stem("table_tennis_views"), index_col="view"), []
    for (flight, view), seen in pd.read_csv(path).groupby(["flight", "view"]):
        found = measure(points_of(seen, 25), SIZE, "table-tennis", views.loc[view].to_numpy().reshape(4, 2))
        true, speed = truth.loc[flight], found.speeds[found.speeds.frame == 1].max()
        near = found.events[(found.events.kind == "bounce") & (abs(found.events.frame - true.bounce_frame) <= 2)]
        miss_m = np.hypot(near.court_x_m - true.bounce_x_m, near.court_y_m - true.bounce_y_m).min()
        off = abs(speed.km_per_h - true.km_per_h)
        rows.append({"view": view, "off": off / true.km_per_h, "errors": off / speed.km_per_h_error, "miss_m": miss_m})
    table = pd.DataFrame(rows)
    results = {f"km/h within 10%, {view} view": percent(part.off <= 0.1) for view, part in table.groupby("view")}
    results["km/h over 20% off"] = percent(table.off > 0.2)
    results["given km/h within two errors"] = percent(table.errors.dropna() <= 2)
    results["bounces within 10 cm"] = percent(table.miss_m <= 0.1)
    return {f"table-tennis paths: {name}": value for name, value in results.items()}


def videos():
    shots = {"tennis": [], "badminton": []}
    for clip in rallies():
        sport = clip.name.split("_")[0]
        shots[sport] += tracked(clip.source).measure(sport).shots.km_per_h.notna().tolist()
    return {f"{sport} videos: found hits with a km/h": percent(given) for sport, given in shots.items()}


def events():
    rows = {}
    for name, score in (("tennis", tennis_paths), ("table_tennis", table_tennis_paths)):
        for path in datasets.files(f"paths/{name}.csv"):
            rows |= score(path)
    rows = {name: {"percent": value, "of": count} for name, (value, count) in (rows | videos()).items()}
    method = (
        "`make benchmark`. Tennis paths are 56 rallies of the TrackNet set, with its labels and no camera; an event "
        "must be within 3 frames. Table-tennis paths are 70 flights of the TT3D benchmark, measured in 3D and "
        "projected to three views; the ball's drag and spin were chosen on half of them. Neither can be downloaded "
        "with `make data`. Videos are those of `points/`, from pixels to shots, with no true speeds; the limit on a "
        "shuttle's error was chosen on them. All four tennis clips are measured as 25 fps played at 30."
    )
    publish("events", "Hits, bounces and speeds on real play", rows, method, "measure")


def simulation():
    method = (
        f"`make benchmark`; percent. {len(SIMULATED_RALLIES)} rallies of up to 6 shots a sport, from random seats, "
        "with noise, gaps and strays, and corners 1 px off. The event network learned from the same simulator, and "
        "the fit shares its usual values, so real play is harder."
    )
    rows = {sport: simulated.scores(sport, SIMULATED_RALLIES) for sport in SPORTS}
    publish("simulated_events", "Hits, bounces and speeds on simulated play", rows, method, "sport")


def courts():
    rows = {}
    for label in pd.read_csv(CORNERS).itertuples(index=False):
        for source in (path for path in datasets.videos(label.folder) if path.stem == label.clip):
            track, truth = tracked(source), np.reshape(label[3:], (4, 2))
            found = track.measure(label.court).corners
            misses = np.inf if found is None else np.linalg.norm(truth[:, None] - found, axis=2).min(axis=1)
            rows[label.clip] = {"result": round(np.nanmax(misses) * 720 / min(track.size), 1)}
    near = sum(row["result"] <= CORNER_PX for row in rows.values())
    rows[f"**within {CORNER_PX} px**"] = {"result": f"{near} of {len(rows)}"}
    false = [tracked(source).measure(sport).view is not None for source in datasets.videos("empty") for sport in SPORTS]
    rows["**found in `empty/`, trying each sport**"] = {"result": f"{sum(false)} of {len(false)}"}
    method = (
        "`make benchmark`; the worst visible corner's miss, in pixels at 720p. The corners in `data/courts` are "
        "model-labelled: they are the finder's own, rounded, checked on enlarged crops and corrected in one clip. So "
        "a miss under about 3 px means only that none was seen. The finder's limits were chosen on these clips."
    )
    publish("courts", "Finding the court", rows, method)


if __name__ == "__main__":
    events()
    simulation()
    courts()
