from dataclasses import replace

import cv2
import numpy as np
import torch

import fmolib
from fmolib.ball.recipes import ADAPTATION
from fmolib.networks.weights import load_model
from fmolib.training import make_generator


def test_footage_without_a_ball_gains_nothing_and_keeps_the_weights(fmo):
    fmolib.synthesize("empty.mp4", fmolib.Rally(frames=20, hidden=((-1, 9),)))
    cv2.imwrite("ball.png", np.full((20, 20, 3), (0, 0, 255), np.uint8))
    printed, error = fmo("adapt empty.mp4 --out w.safetensors --steps 2 --ball ball.png")
    assert not error and "no gain" in printed
    torch.testing.assert_close(load_model("w.safetensors").tensors, load_model("streaknet").tensors)


def test_weakened_weights_learn_the_ball_from_its_own_flights(tmp_path):
    video = fmolib.synthesize(tmp_path / "r.mp4", fmolib.Rally(seed=8, frames=50, speed_px=9))[0]
    weak = load_model("streaknet")
    weak.tensors["describe.4.weight"][0] = weak.tensors["describe.4.bias"][0] = 0
    weak.save(tmp_path / "weak.safetensors")
    result = fmolib.adapt(video, tmp_path / "w.safetensors", weights=tmp_path / "weak.safetensors", steps=40)
    assert result.gained and load_model(tmp_path / "w.safetensors").history[-1]["data"] == ["r.mp4"]


def test_held_back_frames_stay_out_of_training(clip):
    whole = make_generator(ADAPTATION, {clip[0]: 1}).backgrounds[0]
    before, after = make_generator(replace(ADAPTATION, held_back=(0.5, 0.75)), {clip[0]: 1}).backgrounds[:2]
    assert np.array_equal(before.frames, whole.frames[:12]) and np.array_equal(after.frames, whole.frames[18:])
    truth = fmolib.load(clip[1], clip[0]).points
    assert len(before.ball_spots) > 4 and len(after.ball_spots)
    assert all(np.hypot(*np.subtract(xy, truth[18 + n].streak.centre)) < 3 for n, *xy in after.ball_spots)
