"""The default tracker on every labelled clip, and what each of its parts is worth."""

import math
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import cv2
from common import publish, rallies

import fmolib
from fmolib import datasets, metrics
from fmolib.api.detection import StreakDetector
from fmolib.ball.linker import link
from fmolib.formats import labels_of, read_labels
from fmolib.metrics import Score
from fmolib.paper.kalman import follow_kalman
from fmolib.streaks import TrackPoint
from fmolib.video import Video
from fmolib.video.shots import with_camera

ROUNDS = sorted((Path(__file__).parents[1] / "runs").glob("streaknet-?.safetensors"))


def hue_turned(source, degrees):
    frames = [cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2HSV) for frame in Video(source)]
    for frame in frames:
        frame[..., 0] = (frame[..., 0].astype(int) + degrees // 2) % 180
    return [cv2.cvtColor(frame, cv2.COLOR_HSV2RGB) for frame in frames]


def cases(everything):
    """Name, video, labels, protocols and the name of the pool."""
    for clip in rallies():
        yield clip.name, clip.source, clip.labels, ("strict", "tracknet", "fast"), "points"
    for degrees in (0, 120, 240)[: 3 if everything else 1]:
        turn = f", hue turned {degrees}°" * bool(degrees)
        for clip in datasets.labelled_clips("streaks"):
            yield (
                clip.name + turn,
                hue_turned(clip.source, degrees) if degrees else clip.source,
                clip.labels,
                ("mask",),
                f"streaks{turn}",
            )
    for video in datasets.videos("boxes") * everything:
        if video.with_suffix(".xml").exists():
            yield video.stem, video, video.with_suffix(".xml"), ("box",), "boxes"
    for video in datasets.videos("empty"):
        yield video.stem, video, None, (), "empty"


def score(model, trackers, everything=False):
    """For each tracker, a row for each clip and each pool. Detections are shared."""
    detector, counts = StreakDetector(model), {name: defaultdict(lambda: defaultdict(Score)) for name in trackers}
    for name, source, labels, protocols, pool in cases(everything):
        video = Video(source)
        found, truth = list(detector(with_camera(video))), labels and read_labels(labels, video.size)
        for tracker, follow in trackers.items():
            ours = labels_of(list(follow(found, video.size)), video.size, "mask" in protocols)
            results = {f"{protocol} F1": metrics.score(ours, truth, protocol, video.size) for protocol in protocols}
            if not labels:
                alarms, frames = sum(map(bool, ours.points.values())), sum(1 + len(each.repeats) for each in found)
                results["false alarms %"] = Score(alarms, frames - alarms)  # so its precision is the share
            for row in (name, f"**all {pool}**"):
                for column, result in results.items():
                    counts[tracker][row][column] += result
    return {
        tracker: {
            row: {column: round(s.precision if "%" in column else s.f1, 1) for column, s in rows[row].items()}
            for row in sorted(rows, key=lambda row: row.startswith("**"))
        }
        for tracker, rows in counts.items()
    }


def cause(frame, verdict, states):
    """Why a frame is wrong. `states` has the state of the ball in play, by frame."""
    if frame not in states:
        when = (
            "before the first"
            if frame < min(states, default=0)
            else "after the last"
            if frame > max(states, default=0)
            else "between"
        )
        return f"missed {when} reported frames"
    return f"{states[frame]}, but {'misplaced' if verdict.misses else 'not labelled'}"


def errors_by_cause():
    counts = defaultdict(Counter)
    for _, source, labels, protocols, pool in cases(everything=True):
        if "mask" not in protocols:
            track = fmolib.track(source)
            states = {point.frame: point.state for point in reversed(track.points)}
            verdicts = dict.fromkeys(states, Score(false=1))
            if labels:
                verdicts = metrics.score_frames(*track.labels_beside(labels), protocols[0], track.video.size)
            for frame, verdict in verdicts.items():
                if verdict.false or verdict.misses:
                    counts[cause(frame, verdict, states)][pool] += verdict.false + verdict.misses
    ranked = sorted(counts, key=lambda name: -counts[name].total())
    return {name: {pool: counts[name][pool] for pool in ("points", "boxes", "empty")} for name in ranked}


def best_candidate(found, size):
    for each in found:
        for streak in [streak for streak in each.streaks[:1] if streak.score > 0.5]:
            yield from (TrackPoint(*shown, 1, streak) for shown in [(each.frame, each.time_s), *each.repeats])


def without(name, replacement):
    def follow(found, size):
        with patch(name, replacement):
            return list(link(found, size))

    return follow


def pooled(rows):
    return {
        column: value
        for pool in ("points", "streaks", "empty")
        for column, value in rows[f"**all {pool}**"].items()
        if "tracknet" not in column
    }


if __name__ == "__main__":
    results = score(
        "streaknet",
        {
            "the default": link,
            "best candidate over 0.5, no linker": best_candidate,
            "the paper's Kalman tracker": follow_kalman,
            "chains not judged whole": without("fmolib.ball.flights.LinkedFlight.is_convincing", lambda *_: True),
            "surroundings not checked": without("fmolib.ball.flights.moves_freely", lambda *_: True),
            "no resting balls": without("fmolib.ball.resting.MAX_REST_S", 0),
        },
        everything=True,
    )
    method = (
        "`make benchmark`; default settings, counts pooled. The masks of `streaks` are model-labelled. The labels "
        "of tennis_game5, tennis_game6 and `boxes` have no download address."
    )
    publish("accuracy", "Accuracy of the default tracker", results["the default"], method)

    method = "`make benchmark`; false and missed objects, by `strict` and `box`. A misplaced one counts as both."
    publish("errors", "The default tracker's errors, by cause", errors_by_cause(), method, "cause")

    worth = {name: pooled(rows) for name, rows in results.items()}
    with patch("fmolib.ball.outlines.LEAST_RADIUS", math.inf):
        worth["large outlines not traced"] = pooled(score("streaknet", {"": link})[""])
    for path in ROUNDS:
        worth[f"trained afresh, after round {path.stem[-1]}"] = pooled(score(path, {"": link})[""])
    method = (
        "`make benchmark`; one part changed in each row. The training rows score what `make streaknet` leaves in "
        "`runs/`. They are a second run of the recipes, not the shipped weights' own."
    )
    publish("ingredients", "What each ingredient is worth", worth, method, "tracker")
