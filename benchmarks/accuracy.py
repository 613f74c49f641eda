"""The default tracker on every labelled clip, and what each of its parts is worth."""

from collections import Counter, defaultdict
from statistics import fmean
from unittest.mock import patch

from common import CHOSEN_ON, publish, rallies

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

COLUMNS = "strict F1", "tracknet F1", "fast F1", "centre F1", "with --at", "mask F1", "box F1", "false alarms %"


def cases():
    """The name of the pool, the video, its labels and their protocols."""
    for clip in rallies():
        yield clip.name.split("_")[0], clip.source, clip.labels, ("strict", "tracknet", "fast")
    for clip in datasets.labelled_clips("sports"):
        yield "football" if "football" in clip.name else "other sports", clip.source, clip.labels, ("centre",)
    for clip in datasets.labelled_clips("streaks"):
        yield "streaks", clip.source, clip.labels, ("mask",)
    for video in datasets.videos("boxes"):
        if video.with_suffix(".xml").exists():
            yield "boxes", video, video.with_suffix(".xml"), ("box",)
    for video in datasets.videos("empty"):
        yield "empty", video, None, ()


def scores(points, truth, protocols, size, frames):
    if not truth:
        alarms = len({point.frame for point in points})
        return {"false alarms %": Score(alarms, frames - alarms)}  # so that its precision is the share
    ours = labels_of(points, size, "mask" in protocols)
    return {f"{protocol} F1": metrics.score(ours, truth, protocol, size) for protocol in protocols}


def figure(column, results):
    """Centre F1 is the mean over clips. The others pool their counts."""
    if column in ("centre F1", "with --at"):
        return round(fmean(result.f1 for result in results), 1)
    total = sum(results, Score())
    return round(total.precision if "%" in column else total.f1, 1)


def tabulate(rows):
    names = sorted(rows, key=lambda name: (name.startswith("**"), name.startswith("**") and name))
    return {name: {c: figure(c, rows[name][c]) for c in COLUMNS if c in rows[name]} for name in names}


def cause(frame, verdict, states):
    """Why a frame is wrong. `states` has the state of the ball in play, by frame."""
    if frame in states:
        return f"{states[frame]}, but {'misplaced' if verdict.misses else 'not labelled'}"
    if frame < min(states, default=0):
        return "missed before the first reported frame"
    return f"missed {'after the last' if frame > max(states, default=0) else 'between'} reported frames"


def best_candidate(found, size):
    for each in found:
        for streak in [streak for streak in each.streaks[:1] if streak.score > 0.5]:
            yield from (TrackPoint(*shown, 1, streak) for shown in [(each.frame, each.time_s), *each.repeats])


def without(name, replacement):
    def follow(found, size):
        with patch(name, replacement):
            return list(link(found, size))

    return follow


def believe(judge, chains):
    for node in (node for chain in chains for node in chain):
        node.verdict = node.logit


TRACKERS = {
    "the default": link,
    "best candidate over 0.5, no linker": best_candidate,
    "the paper's Kalman tracker": follow_kalman,
    "no judge": without("fmolib.ball.judge.Judge.judge", believe),
    "no following by look": without("fmolib.ball.appearance.LookFollower.extend", lambda *_: []),
}

if __name__ == "__main__":
    detector, causes = StreakDetector("streaknet"), defaultdict(Counter)
    results = {name: defaultdict(lambda: defaultdict(list)) for name in TRACKERS}
    for pool, source, labels, protocols in cases():
        video, chosen_on = Video(source), source.stem in CHOSEN_ON
        found, truth = list(detector(with_camera(video))), labels and read_labels(labels, video.size)
        frames = sum(1 + len(each.repeats) for each in found)
        group = "rallies" if "strict" in protocols else pool
        rows = {source.stem + " ‡" * chosen_on: 0, f"**{pool}**": 0, f"**{group}**": 0}
        rows |= {} if chosen_on or pool == "boxes" else {f"**{group}, held out**": 0}
        for name, follow in TRACKERS.items():
            points = list(follow(found, video.size))
            columns = scores(points, truth, protocols, video.size, frames)
            if follow is link and pool == "football":
                hint = next((frame, *ball.centre) for frame, ball in truth.balls().items() if ball)
                columns["with --at"] = fmolib.track(source, at=[hint]).score(labels)
            if follow is link and truth and "mask" not in protocols:
                states = {point.frame: point.state for point in reversed(points)}
                verdicts = metrics.score_frames(labels_of(points, video.size, False), truth, protocols[0], video.size)
                for frame, verdict in verdicts.items():
                    if verdict.false or verdict.misses:
                        causes[cause(frame, verdict, states)][group] += verdict.false + verdict.misses
            for row in rows:
                for column, result in columns.items():
                    results[name][row][column].append(result)

    method = (
        "`make benchmark`; one setting for all. `centre` is the mean over clips, and the others pool their counts. "
        "`--at` is on each clip's first label. Settings were chosen on the clips marked ‡; the held-out rows have only "
        "the others, which were only used to check that those choices cost them nothing. "
        "The masks of `streaks` are model-labelled. The labels of tennis_game5, tennis_game6 and `boxes`, "
        "and the clips of football and the other sports, have no download address here."
    )
    publish("accuracy", "Accuracy of the default tracker", tabulate(results["the default"]), method)

    ranked = sorted(causes, key=lambda name: -causes[name].total())
    rows = {
        name: {pool: causes[name][pool] for pool in ("rallies", "football", "other sports", "boxes")} for name in ranked
    }
    method = "`make benchmark`; false and missed objects. A misplaced one counts as both."
    publish("errors", "The default tracker's errors, by cause", rows, method, "cause")

    shown = {
        "rallies": "strict F1",
        "football": "centre F1",
        "other sports": "centre F1",
        "streaks": "mask F1",
        "empty": "false alarms %",
    }
    worth = {
        name: {f"{pool}: {c}": figure(c, rows[f"**{pool}**"][c]) for pool, c in shown.items() if rows[f"**{pool}**"]}
        for name, rows in results.items()
    }
    publish(
        "ingredients",
        "What each ingredient is worth",
        worth,
        "`make benchmark`; one part changed in each row.",
        "tracker",
    )
