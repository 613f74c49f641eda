"""The recipes as published do what the paper says, and none of our repairs."""

import colorsys
import json
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import fmolib
from fmolib.api.training import RECIPES
from fmolib.networks.weights import load_model
from fmolib.paper.blobs import best_by_size_and_shape
from fmolib.paper.enet import ENet
from fmolib.synthesis.backgrounds import Background
from fmolib.synthesis.samples import Generator, random_tint

PUBLISHED = ["paper-small", "paper-large"]


@pytest.mark.parametrize("size", ["small", "large"])
def test_each_has_the_training_budget_of_ours(size):
    theirs, ours = RECIPES[f"paper-{size}"], RECIPES[f"enet-{size}"]
    assert (theirs.steps, theirs.batch, theirs.footage) == (ours.steps, ours.batch, ours.footage)
    assert theirs.settings.crop_px == ours.settings.crop_px


@pytest.mark.parametrize("name", PUBLISHED)
def test_backgrounds_are_medians_and_nothing_else_touches_them(name):
    frames = np.full((40, 100, 100, 3), (30, 90, 60), np.uint8)
    frames[5::11] = 255  # a flash, which a median removes
    generator = Generator(replace(RECIPES[name].settings, empty_share=1), [Background(frames)])
    assert all((generator.sample(seed).frames == (30, 90, 60)).all() for seed in range(40))


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_bright_ball_never_darkens_a_dark_background(name):
    """Shadows, sharpening and JPEG all would."""
    generator = Generator(RECIPES[name].settings, [Background(np.full((20, 100, 100, 3), 10, np.uint8))])
    samples = [generator.sample(seed) for seed in range(40)]
    assert sum(sample.mask.any() for sample in samples) > 25
    assert min(sample.frames.max(axis=-1).min() for sample in samples) >= 10


@pytest.mark.parametrize("name", PUBLISHED)
def test_tints_are_bright_and_of_any_hue(name):
    rng = np.random.default_rng(0)
    hues, _, values = np.transpose([colorsys.rgb_to_hsv(*random_tint(RECIPES[name].settings, rng)) for _ in range(300)])
    assert values.min() == 1 and np.histogram(hues, 6, (0, 1))[0].min() > 30


def test_the_loss_is_plain_cross_entropy_on_raw_frames():
    torch.manual_seed(0)
    network, seen = ENet(**RECIPES["paper-small"].arguments).eval(), []
    network.initial.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    frames, mask = torch.randint(256, (1, 5, 16, 16, 3), dtype=torch.uint8), torch.rand(1, 16, 16) < 0.1
    with torch.no_grad():
        probability, loss = network(frames).sigmoid(), network.loss(frames, mask)
    assert loss.item() == pytest.approx(-torch.where(mask, probability, 1 - probability).log().mean().item(), rel=1e-4)
    torch.testing.assert_close(seen[0][0] * 64 + 128, frames[0].permute(0, 3, 1, 2).flatten(0, 1).float())


def test_size_and_shape_choose_the_blob_whatever_the_confidence():
    probability = np.zeros((40, 100), np.float32)
    assert best_by_size_and_shape(probability, (100, 40)) == []
    probability[4:6, 4:8] = 0.99  # a speck
    cv2.circle(probability, (34, 14), 5, 0.9, cv2.FILLED)  # a disc of 81 pixels
    assert [blob.centre for blob in best_by_size_and_shape(probability, (100, 40))] == [(34, 14)]
    probability[20:23, 60:81] = 0.65  # a streak of 63 pixels
    assert [(blob.centre, blob.score) for blob in best_by_size_and_shape(probability, (100, 40))] == [((70, 21), 1)]


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_shipped_weights_came_from_the_recipe(name):
    model, recipe = load_model(name), RECIPES[name]
    assert model.arguments == recipe.arguments and model.history[-1]["steps_done"] == recipe.steps
    assert model.history[-1]["recipe"]["settings"] == json.loads(json.dumps(asdict(recipe.settings)))


@pytest.mark.parametrize(("name", "radius", "speed"), [("paper-small", 3, 28), ("paper-large", 18, 60)])
def test_each_follows_a_plain_ball_and_reports_no_confidence(name, radius, speed):
    frames, truth = fmolib.Rally(seed=7, frames=10, radius_px=radius, speed_px=speed).clip()
    track = fmolib.track(frames, name, exact=True)
    assert track.score(truth, "mask").f1 > 50
    assert {point.streak.score for point in track.points if point.state == "seen"} == {1}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_command_takes_each_by_name(fmo, name):
    assert not fmo(f"track rally.mp4 --model {name} --end 0.15 --out cli.csv")[1]
    fmolib.track("rally.mp4", name, end=0.15).save("api.csv")
    assert Path("cli.csv").read_text("utf-8") == Path("api.csv").read_text("utf-8")
