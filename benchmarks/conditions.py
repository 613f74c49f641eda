"""Real rallies as they would look with a moving camera or poor light. The changes are simulated."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

import fmolib
from fmolib import metrics
from fmolib.ball.preparing import distinct_pictures
from fmolib.formats import Labels, labels_of, read_labels
from fmolib.metrics import Score
from fmolib.streaks import warp_points
from fmolib.video import Video

FOCAL_WIDTHS = 0.86  # a phone's main camera


@dataclass(frozen=True)
class Condition:
    """Attributes:
    sway: Pairs of an angle in degrees and about how many frames it lasts. The camera turns by their sum.
    zoom: The most that the camera zooms in, and out again.
    light: The gain, from a picture's number and a column of its rows' heights, from 0 to 1.
    noise: In grey levels.
    """

    sway: tuple[tuple[float, float], ...] = ()
    zoom: float = 0.0
    light: Callable = lambda number, rows: 1
    noise: float = 0.0

    def warps(self, count, size, seed=0):
        """The homography from each original picture to the changed one."""
        rng, (width, height), angles = np.random.default_rng(seed), size, np.zeros((count, 3))
        for degrees, frames in self.sway:
            wave = gaussian_filter1d(rng.normal(size=(count + 400, 3)), frames, axis=0)
            angles += math.radians(degrees) * (wave / wave.std(axis=0))[200:-200] * (0.5, 1, 0.5)

        def lens(zoom):
            focal = FOCAL_WIDTHS * width * (1 + zoom)
            return np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])

        return [
            lens(self.zoom * math.sin(number / 20) ** 2) @ cv2.Rodrigues(angle)[0] @ np.linalg.inv(lens(0))
            for number, angle in enumerate(angles - angles[0])
        ]

    def applied(self, picture, number, warp):
        if self.sway or self.zoom:
            size = picture.shape[1::-1]
            return cv2.warpPerspective(picture, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        lit = picture * np.float32(self.light(number, np.linspace(0, 1, len(picture))[:, None, None]))
        if self.noise:
            lit += self.noise * np.random.default_rng(number).standard_normal(lit.shape, np.float32)
        return cv2.convertScaleAbs(np.maximum(lit, 0))


CONDITIONS = {
    "as filmed": Condition(),
    "hand-held": Condition(sway=((0.15, 1.5), (0.5, 6), (1.5, 20))),
    "panning": Condition(sway=((3, 18),)),
    "zooming by 15%": Condition(zoom=0.15),
    "flicker of 10%": Condition(light=lambda number, rows: 1 + 0.1 * math.sin(2.1 * number)),
    "flicker of 25%": Condition(light=lambda number, rows: 0.85 * (1 + 0.25 * math.sin(2.1 * number))),
    "rolling bands of 4%": Condition(light=lambda number, rows: 1 + 0.04 * np.sin(19 * rows + 2.1 * number)),
    "rolling bands of 10%": Condition(light=lambda number, rows: 1 + 0.1 * np.sin(10 * rows + 2.1 * number)),
    "a flash every 20 frames": Condition(light=lambda number, rows: 1 + 0.4 * (number % 20 == 10)),
    "dark and noisy": Condition(light=lambda number, rows: 0.4, noise=5),
}


def changed(condition, pictures, labels, numbers=None, seed=0):
    """The pictures and the point labels under a condition. Frames with the same of `numbers` repeat one picture."""
    numbers, size = numbers or range(len(pictures)), pictures[0].shape[1::-1]
    warps = condition.warps(numbers[-1] + 1, size, seed)
    moved = {frame: point and warp_points([point], warps[numbers[frame]])[0] for frame, point in labels.points.items()}
    inside = {frame: xy for frame, xy in moved.items() if not xy or (0 <= xy[0] < size[0] and 0 <= xy[1] < size[1])}
    return [condition.applied(picture, n, warps[n]) for picture, n in zip(pictures, numbers)], Labels(inside)


def strict(pictures, labels, fps=30):
    track = fmolib.track(pictures, fps=fps)
    return metrics.score(labels_of(track.points, None), labels, "strict", track.video.size)


if __name__ == "__main__":
    from common import publish, rallies

    totals = dict.fromkeys(CONDITIONS, Score())
    clips = [clip for clip in rallies() if Video(clip.source).size == (1280, 720)][::2]
    for seed, clip in enumerate(clips):
        video = Video(clip.source)
        pictures, labels = [frame.rgb() for frame in video], read_labels(clip.labels, video.size)
        numbers = [n for n, picture in enumerate(distinct_pictures(video, 768 * 432)) for _ in picture.shown]
        for name, condition in CONDITIONS.items():
            totals[name] += strict(*changed(condition, pictures, labels, numbers, seed), video.fps)
    method = (
        f"`make benchmark`, pooled over every other rally of 720p, {len(clips)} in all. Each change is simulated on a "
        "fixed camera, with no parallax or added blur. A hand turns the camera by about 1.5° slowly, 0.5° within a "
        "second and 0.15° as a tremor; a pan, by about 3°."
    )
    rows = {name: {"strict F1": round(score.f1, 1)} for name, score in totals.items()}
    publish("conditions", "A moving camera, and poor light", rows, method, "condition")
