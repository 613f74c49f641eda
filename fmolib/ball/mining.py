"""What the starting weights see in training footage: real balls to learn from, and decoys to unlearn."""

import math
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from fmolib.ball.detector import detect_streaks
from fmolib.ball.linker import link
from fmolib.ball.streaknet import StreakNet
from fmolib.networks.devices import choose_device
from fmolib.networks.tuning import tuned
from fmolib.networks.weights import Model, load_model
from fmolib.networks.workers import overlapped
from fmolib.streaks import Detections, Point, TrackPoint, by_track
from fmolib.synthesis.settings import Range
from fmolib.video import Video
from fmolib.video.shots import with_camera

CONFIDENT = 0.55
DECOY_SCORE = 0.2


def survey(
    path: Path, weights: str, device: str | None, frames: int, has_ball: bool, teaches: bool
) -> tuple[list[tuple[TrackPoint, bool]], list[tuple[int, Point]]]:
    """The flights in a clip, with whether each point is sure enough to learn from, and each decoy's frame and place."""
    video = Video(path)
    found = _detect(video, load_model(weights), device, frames)
    tracks = by_track(link(found, video.size) if has_ball else ())

    height = min(video.size)
    balls = []
    flying: dict[int, list[Point]] = defaultdict(list)
    for track in tracks.values():
        if (confident := fmean(point.streak.score for point in track) > CONFIDENT) or teaches:
            for at, point in enumerate(track):
                sure = confident and _in_free_flight(track[max(at - 2, 0) : at + 3], height)
                balls.append((point, teaches and sure))
                if sure:
                    flying[point.frame].append(point.streak.centre)
    # Where a ball is in play, a candidate is a decoy only while the ball is known to be elsewhere.
    decoys = [
        (each.frame, streak.centre)
        for each in found
        if flying[each.frame] or not has_ball
        for streak in each.streaks
        if streak.score > DECOY_SCORE and all(math.dist(streak.centre, xy) > height / 20 for xy in flying[each.frame])
    ]
    return balls, decoys


def clarity(video: Video, model: Model, device: str | None, frames: int, part: Range) -> float:
    """A score that needs no labels, from 0 to 100, over a `part` of a video's first `frames`.

    In each frame, it is the lead of the ball in free flight over half the best other candidate's score.
    A frame with no such ball counts as 0.
    """
    found = _detect(video, model, device, frames)
    judged = {each.frame: each for each in found[round(part[0] * len(found)) : round(part[1] * len(found))]}
    leads = dict.fromkeys(judged, 0.0)
    for track in by_track(link(found, video.size)).values():
        track = [point for point in track if point.frame in judged]
        for at, point in enumerate(track):
            if _in_free_flight(track[max(at - 2, 0) : at + 3], min(video.size)):
                rivals = [s.score for s in judged[point.frame].streaks if s.centre != point.streak.centre]
                leads[point.frame] = max(leads[point.frame], point.streak.score - max(rivals, default=0) / 2)
    return 100 * sum(leads.values()) / max(len(leads), 1)


def _detect(video: Video, model: Model, device: str | None, frames: int) -> list[Detections]:
    target = choose_device(device)
    network, run = tuned(model.build(StreakNet), target), partial(overlapped, device=target)
    return list(detect_streaks(with_camera(islice(video, frames * video.stride)), network, model.pixels, target, run))


def _in_free_flight(points: list[TrackPoint], height: int) -> bool:
    """Whether five points were seen moving evenly. A track that strays to a hand or a shoe does not."""
    if len(points) < 5 or any(point.state != "seen" for point in points) or points[2].streak.score < 0.2:
        return False
    path = np.array([complex(*point.streak.centre) for point in points]) / height
    speed = abs(path[-1] - path[0]) / 4
    return bool(speed > 0.002 and np.abs(np.diff(path, 2)).max() < 0.003 + 0.3 * speed)
