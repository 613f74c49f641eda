import cv2
import numpy as np
import pandas as pd
import pytest

import fmolib
from fmolib.ball.detector import StreakFinder
from fmolib.ball.labels import CERTAINTY
from fmolib.ball.learning.known import known_footage
from fmolib.networks.weights import load_model
from fmolib.streaks import Streak
from fmolib.video import Video, write_video


def test_an_oblong_that_is_no_ball_is_learned_from_one_half_and_found_in_the_other(tmp_path):
    frames, _ = fmolib.Rally(seed=8, frames=60, hidden=((-1, 9),)).clip()
    places = pd.DataFrame(
        {
            "frame": range(60),
            "x": range(280, 460, 3),
            "y": 370 + (6 * np.sin(np.arange(60) / 9)).astype(int),
            "radius": 9,
        }
    )
    for frame, (_, x, y, _) in zip(frames, places.to_numpy()):
        frame[y - 4 : y + 5, x - 14 : x + 15] = 230, 40, 40
    write_video(video := tmp_path / "puck.mp4", [(number / 30, frame) for number, frame in enumerate(frames)], 30)
    places[:30].to_csv(first := tmp_path / "first.csv", index=False)
    places[30:].to_csv(second := tmp_path / "second.csv", index=False)
    result = fmolib.adapt(video, out := tmp_path / "w.safetensors", labels=first, steps=200)
    assert result.before < 10 and result.after > 80 and load_model(out).history[-1]["data"] == ["puck.mp4"]
    assert fmolib.track(video, out, start=1).score(second).f1 > 80


def test_only_labelled_frames_teach_and_the_ball_is_never_background(clip):
    truth = {point.frame: point.streak for point in fmolib.load(clip[1], clip[0]).points}
    labels = {frame: Streak(*[truth[frame].centre] * 3, 0) for frame in range(4, 21, 4)}
    footage = known_footage(Video(clip[0]), labels, StreakFinder(load_model("streaknet")), 900, 1)
    assert len(footage.frames) == 17 and footage.ball_spots[:, 0].tolist() == [0, 4, 8, 12, 16]
    assert all(np.hypot(*np.subtract(xy, truth[4 + n].centre)) < 3 for n, *xy in footage.ball_spots)
    assert np.isfinite(footage.balls[..., CERTAINTY]).any(axis=1).all()


def test_the_command_takes_a_corrected_track_and_a_photo(fmo):
    fmo("track rally.mp4 --out t.csv")
    pd.read_csv("t.csv").drop([5, 6, 7]).to_csv("t.csv", index=False)
    cv2.imwrite("ball.png", np.full((20, 20, 3), (0, 0, 255), np.uint8))
    printed, error = fmo("adapt rally.mp4 --labels t.csv --out w.safetensors --steps 2 --ball ball.png")
    assert (
        not error and "F1 on the labelled frames" in printed and load_model("w.safetensors").architecture == "streaknet"
    )


@pytest.mark.parametrize(
    ("rows", "cause"), [("0,5,5", "at least 5"), ("\n".join(f"{n},5,5" for n in range(90, 99)), "past the end")]
)
def test_labels_that_cannot_teach_are_refused(fmo, tmp_path, rows, cause):
    (tmp_path / "l.csv").write_text("frame,x,y\n" + rows)
    assert cause in fmo("adapt rally.mp4 --labels l.csv --out w")[1]


def test_with_no_labels_it_learns_from_its_own_track(clip):
    result = fmolib.adapt(clip[0], steps=2)
    found = {point.frame for point in fmolib.track(clip[0]).points if point.state != "bridged"}
    assert result.before == pytest.approx(100 * len(found) / Video(clip[0]).count) and result.before > 50
    assert abs(result.after - result.before) < 15  # two steps change little


def test_a_video_with_no_ball_can_be_adapted_to_from_a_photo(fmo):
    write_video("bare.mp4", [(n / 30, np.full((216, 384, 3), 90 + n, np.uint8)) for n in range(20)], 30)
    cv2.imwrite("ball.png", np.full((20, 20, 3), (0, 0, 255), np.uint8))
    printed, error = fmo("adapt bare.mp4 --out w.safetensors --steps 2 --ball ball.png")
    assert not error and "from 0.0 to 0.0" in printed
    assert load_model("w.safetensors").history[-1]["data"] == ["bare.mp4"]
