"""What each labelled clip loses when it is changed in ways that should not matter, and false alarms likewise."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import publish, rallies
from conditions import CONDITIONS
from forms import ffmpeg

import fmolib
from fmolib import datasets, metrics
from fmolib.formats import Labels, labels_of, read_labels
from fmolib.streaks import Streak, translation
from fmolib.video import Video

KEPT = 0.85  # of each side, in a crop
CHANGES = ("mirrored", "hue turned", "cropped", "half the rate", "re-encoded")


def changed(video, change):
    """The pictures, their rate, and the homography back to the original's pixels."""
    width, back = video.size[0], np.eye(3)
    pictures = [frame.rgb().copy() for frame in video]
    if change == "mirrored":
        pictures, back = (
            [cv2.flip(each, 1, each) for each in pictures],
            translation(width - 1, 0) @ np.diag([-1.0, 1, 1]),
        )
    if change == "hue turned":
        pictures = [cv2.transform(each, np.eye(3)[[2, 0, 1]], each) for each in pictures]  # by 120°
    if change == "cropped":
        left, top = (round(side * (1 - KEPT) / 2) for side in video.size)
        pictures, back = [each[top:-top, left:-left] for each in pictures], translation(left, top)
    return (pictures[::2], video.fps / 2, back) if change == "half the rate" else (pictures, video.fps, back)


def f1(clip, change):
    """By `strict` for the rallies and by `centre` for the rest, on the labels that the changed clip still shows."""
    video, step, back = Video(clip.source), 2 if change == "half the rate" else 1, np.eye(3)
    if change == "re-encoded":
        with tempfile.TemporaryDirectory() as folder:
            source = clip.source if clip.source.is_file() else clip.source / "%04d.jpg"
            timing = () if clip.source.is_file() else ("-framerate", 30)
            ffmpeg(
                *timing,
                "-i",
                source,
                *["-an", "-fps_mode", "passthrough", "-c:v", "libx264", "-preset", "veryfast", "-crf", "26"],
                copy := Path(folder, "copy.mp4"),
            )
            track = fmolib.track(copy)
    elif change:
        pictures, fps, back = changed(video, change)
        track = fmolib.track(pictures, fps=fps)
    else:
        track = fmolib.track(clip.source)
    points = [replace(point, frame=point.frame * step, streak=point.streak.warped(back)) for point in track.points]
    labels, margin = read_labels(clip.labels, video.size), back[:2, 2] * (change == "cropped")
    balls = {
        frame: ball
        for frame, ball in labels.balls().items()
        if frame % step == 0
        and (not ball or (np.minimum(ball.centre, np.subtract(video.size, ball.centre)) >= margin).all())
    }
    streaks = {frame: Streak(*[ball.centre] * 3, ball.radius or 0) for frame, ball in balls.items() if ball}
    truth = Labels({frame: ball and ball.centre for frame, ball in balls.items()}, streaks=streaks)
    protocol = "strict" if metrics.natural_protocol(labels) == "strict" else "centre"
    return metrics.score(labels_of(points, video.size, False), truth, protocol, video.size).f1


def losses(clip):
    row = {change or "as filmed": round(f1(clip, change), 1) for change in ("", *CHANGES)}
    print(clip.name, *row.values(), flush=True)
    return row | {"largest loss": round(row["as filmed"] - min(row.values()), 1)}


def false_alarms(source):
    video, hand = Video(source), CONDITIONS["hand-held"]
    pictures = [frame.rgb().copy() for frame in video]
    forms = {
        "as filmed": pictures,
        "mirrored": [cv2.flip(each, 1) for each in pictures],
        "reversed": pictures[::-1],
        "shaken": [hand.applied(each, 0, warp) for each, warp in zip(pictures, hand.warps(len(pictures), video.size))],
    }
    return {"frames": len(pictures)} | {
        name: len({p.frame for p in fmolib.track(form, fps=video.fps).points}) for name, form in forms.items()
    }


if __name__ == "__main__":
    rows = {source.stem: false_alarms(source) for source in datasets.videos("empty")}
    totals = {column: sum(row[column] for row in rows.values()) for column in next(iter(rows.values()))}
    rows["**percent**"] = {column: round(100 * total / totals["frames"], 2) for column, total in totals.items()}
    publish(
        "false_alarms",
        "Frames with a false report",
        rows,
        "`make benchmark`, on clips with no ball. The hand is simulated.",
    )

    clips = [*rallies(), *datasets.labelled_clips("sports"), *datasets.labelled_clips("streaks")]
    rows = {clip.name: losses(clip) for clip in clips}
    method = (
        f"`make benchmark`; F1 by `strict` for the rallies and by `centre` for the rest. The crop keeps {KEPT:.0%} of "
        "each side, hues turn by 120°, and re-encoding is H.264 at CRF 26."
    )
    publish("robustness", "The same clips, changed", rows, method)
