"""The recipes as published do what the paper says, and none of our repairs."""

import colorsys
from dataclasses import replace

import numpy as np
import pytest
import torch

from fmolib.api.training import RECIPES
from fmolib.paper.blobs import best_by_size_and_shape
from fmolib.paper.enet import ENet
from fmolib.streaks import Streak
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
    speck = Streak((9, 0), (10, 0), (11, 0), 1, score=0.99)
    disc = Streak((50, 0), (50, 0), (50, 0), 5, score=0.99)
    streak = Streak((80, 0), (88, 0), (96, 0), 2, score=0.51)
    assert streak.area < disc.area
    assert best_by_size_and_shape([speck, disc, streak]) == [replace(streak, score=1)]
    assert [blob.centre for blob in best_by_size_and_shape([speck, disc])] == [disc.centre]
    assert best_by_size_and_shape([]) == []
