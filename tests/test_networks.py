from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import fmolib
from fmolib.api.training import RECIPES
from fmolib.ball.streaknet import StreakNet, pack_rgb
from fmolib.networks.tuning import available_devices, tuned
from fmolib.networks.weights import SHIPPED, load_model
from fmolib.paper.enet import ENet
from fmolib.synthesis.sprites import DISC
from fmolib.training import fit, make_generator


def tiny(name, **changes):
    recipe = RECIPES[name]
    small = {"resolution": (256, 144), "drawn_courts": 1, "batch": 4, "start": None}
    return replace(recipe, settings=replace(recipe.settings, crop_px=48), **small | changes)


@pytest.mark.parametrize("frames", [1, 3, 5])
def test_enet_has_the_published_size_and_keeps_the_resolution(frames):
    network = ENet(frames).eval()
    assert network.initial.in_channels == 3 * frames
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(0.37e6, rel=0.05)  # Paszke et al., Table 3
    assert network(torch.zeros(2, frames, 24, 40, 3, dtype=torch.uint8)).shape == (2, 24, 40)


@pytest.mark.parametrize("device", available_devices())
@pytest.mark.parametrize(("dtype", "least_iou"), [(torch.float32, 0.99), (torch.bfloat16, 0.85), (None, 0.85)])
def test_tuned_enet_agrees_with_the_plain_one(rally, device, dtype, least_iou):
    frames, truth = rally
    x, y = (int(value) - 48 for value in truth[10].streak.centre)
    window, plain = torch.from_numpy(frames[None, 8:13, y : y + 96, x : x + 96]), load_model("enet-small").build(ENet)
    with torch.no_grad():
        expected, got = plain(window) > 0, tuned(plain, torch.device(device), dtype)(window.to(device)).cpu() > 0
    assert expected.sum() > 20
    assert (expected & got).sum() / (expected | got).sum() > least_iou


@pytest.mark.parametrize("device", available_devices())
@pytest.mark.parametrize(("dtype", "within_px"), [(torch.float32, 0.01), (torch.bfloat16, 0.6), (None, 0.6)])
def test_tuned_streaknet_agrees_with_the_plain_one(rally, device, dtype, within_px):
    packed, plain = torch.from_numpy(pack_rgb(rally[0][4:12]))[None], load_model("streaknet").build(StreakNet)
    with torch.no_grad():
        expected, got = plain(packed, 1)[1], tuned(plain, torch.device(device), dtype)(packed.to(device), 1)[1].cpu()
    assert len(expected) == 8
    assert got[:, 1:3].numpy() == pytest.approx(expected[:, 1:3].numpy(), abs=within_px)


@pytest.mark.parametrize("name", ["enet-small", "streaknet-1"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, name):
    recipe, losses = tiny(name, steps=12), []
    generator = make_generator(recipe, {})
    whole = fit(
        recipe, generator, check_every=4, device="cpu", on_step=lambda step: losses.append(step.validation_loss)
    )
    assert losses[11] < losses[3]

    def interrupt(step):
        if step.number == 6:
            raise KeyboardInterrupt

    options = {"checkpoint": tmp_path / "run.checkpoint", "check_every": 4, "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        fit(recipe, generator, on_step=interrupt, **options)
    with pytest.raises(fmolib.InputError, match="other settings"):
        fit(replace(recipe, seed=9), generator, **options)
    numbers = []
    resumed = fit(recipe, generator, on_step=lambda step: numbers.append(step.number), **options)
    assert numbers == list(range(5, 13))
    torch.testing.assert_close(resumed.tensors, whole.tensors)


def test_the_judge_cannot_learn_without_a_miner():
    with pytest.raises(fmolib.InputError, match="needs a miner"):
        make_generator(tiny("judge", miner=None), {})


def test_the_matcher_paints_the_ball_photos_it_is_given():
    recipe = tiny("matcher", miner=None)
    recipe = replace(recipe, settings=replace(recipe.settings, large_share=0))
    red, blue = (recipe.generator({}, 8, [DISC * np.float32(rgba)], "cpu") for rgba in ((1, 0, 0, 1), (0, 0, 1, 1)))
    assert not np.array_equal(red.sample(0).templates, blue.sample(0).templates)


def test_saved_weights_carry_their_recipe_and_can_track(tmp_path, rally):
    model = fmolib.train(tiny("enet-large", start="enet-large"), tmp_path / "w.safetensors", steps=1)
    loaded = load_model(tmp_path / "w.safetensors")
    torch.testing.assert_close(loaded.tensors, model.tensors)
    assert (loaded.resolution, [run["steps_done"] for run in loaded.history][-1]) == ((256, 144), 1)
    assert [path.name for path in tmp_path.iterdir()] == ["w.safetensors"]
    assert fmolib.track(rally[0][:3], tmp_path / "w.safetensors").frames == range(3)


@pytest.mark.parametrize(
    "name", [path.relative_to(SHIPPED).with_suffix("").as_posix() for path in sorted(SHIPPED.rglob("*.safetensors"))]
)
def test_shipped_weights_are_small_finished_and_saw_no_scoring_clip(name):
    assert (SHIPPED / f"{name}.safetensors").stat().st_size < 2e6
    for run in load_model(SHIPPED / f"{name}.safetensors").history:
        assert run["steps_done"] == run["recipe"]["steps"]
        assert {clip.split("/")[0] for clip in run["data"]} <= {"backgrounds", "courts", "clutter", "pitches"} and len(
            run["data"]
        ) > 20


@pytest.mark.parametrize(("metadata", "cause"), [(None, "not an fmolib"), ({"format_version": "99"}, "newer fmolib")])
def test_foreign_weights_are_refused(tmp_path, metadata, cause):
    save_file({"w": torch.from_numpy(np.ones(3))}, tmp_path / "w.safetensors", metadata)
    with pytest.raises(fmolib.InputError, match=cause):
        load_model(tmp_path / "w.safetensors")
