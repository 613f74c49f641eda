"""Take the camera's motion out of a track, so that it is not measured as the ball's."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from fmolib.streaks import CameraPose, Streak, TrackPoint

POSE_ERROR = 0.003  # about how far off the pose of a camera that moved may be, in picture heights


def by_shot(track: Iterable[TrackPoint], camera: Mapping[int, CameraPose]) -> dict[int, list[TrackPoint]]:
    """One track's points in each shot, as that shot's first picture would show them."""
    shots: dict[int, list[TrackPoint]] = {}
    fixed: dict[Streak, Streak] = {}  # a repeated picture must still repeat exactly
    for point in track:
        pose = camera.get(point.frame, CameraPose())
        if pose.moved:
            point = replace(
                point, streak=fixed.setdefault(point.streak, point.streak.warped(np.linalg.inv(pose.homography)))
            )
        shots.setdefault(pose.shot, []).append(point)
    return shots
