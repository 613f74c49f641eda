"""No GPU is needed: torch's `meta` device, and a CPU that is made to misbehave, stand in for one."""

import multiprocessing
import os
import sys
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from torch import nn
from torch.fx.experimental import _config as meta_config
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import fmolib
from fmolib.api.detection import StreakDetector
from fmolib.api.training import RECIPES
from fmolib.networks import agreement, devices, workers
from fmolib.networks.devices import available_devices, choose_device
from fmolib.networks.weights import Network, load_with_extra
from fmolib.networks.workers import batch_on, overlapped
from fmolib.training import Recipe, fit, loop, make_generator, speed
from fmolib.video import Video
from fmolib.video.shots import with_camera

CPU, META = torch.device("cpu"), torch.device("meta")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="forks, or reads /proc")


class Line(Network):
    """As little as a network may be."""

    architecture, colour_space = "line", "none"

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv1d(1, 4, 3), nn.Flatten(), nn.Linear(8, 1))

    @staticmethod
    def collate(samples):
        return [torch.tensor(np.array(samples), dtype=torch.float32)]

    def loss(self, rows):
        return (self.layers(rows[:, None])[:, 0].float() - rows.sum(1)).square().mean()


LINE = Recipe(Line, steps=6, batch=4, learning_rate=0.05)
ROWS = SimpleNamespace(sample=lambda seed: np.random.default_rng(seed).normal(size=4))


@pytest.fixture
def gpus(monkeypatch):
    """Makes torch report some GPUs, whose small pass gives the CPU's results after `spoil` has seen them."""
    small_pass = agreement._small_pass

    def install(kind, spoil=lambda results: None, count=1):
        def on_the_cpu(device):
            results = small_pass(CPU)
            if device != CPU:
                spoil(results)
            return results

        monkeypatch.setattr(torch.cuda, "is_available", lambda: kind == "cuda")
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: kind == "mps")
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(agreement, "_small_pass", on_the_cpu)

    agreement.disagreement.cache_clear()
    yield install
    agreement.disagreement.cache_clear()


def no_kernels(results):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")


@pytest.mark.parametrize(
    ("kind", "spoil", "cause"),
    [
        ("cuda", no_kernels, "no kernel image"),
        ("mps", lambda results: results["batch-norm scale gradient"].mul_(1.1), "batch-norm scale gradient differs"),
        ("mps", lambda results: results["input gradient"][0, 0, 0].fill_(torch.nan), "input gradient differs"),
        ("cuda", lambda results: results["half-precision convolution"].zero_(), "half-precision"),
    ],
)
def test_a_gpu_that_disagrees_with_the_cpu_is_passed_over_or_refused(gpus, kind, spoil, cause):
    gpus(kind, spoil)
    assert choose_device() == CPU and available_devices() == ["cpu"]
    with pytest.raises(fmolib.InputError, match=cause) as refusal:
        choose_device(kind)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_a_gpu_that_only_rounds_differently_is_the_default(gpus, kind):
    gpus(kind, lambda results: [result.copy_(result.half()) for result in results.values()])
    random_state = torch.get_rng_state()
    with torch.inference_mode():
        assert choose_device().type == kind
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_device_that_gives_no_numbers_disagrees():
    assert agreement.disagreement(CPU) is None and "meta" in agreement.disagreement(META)


def test_a_machine_without_a_gpu_tries_nothing(gpus, monkeypatch):
    gpus(None)
    monkeypatch.setattr(agreement, "_small_pass", lambda device: pytest.fail("a pass was run"))
    assert choose_device() == CPU
    with pytest.raises(fmolib.InputError, match="'cuda' is not available; this machine can use cpu"):
        choose_device("cuda")


@pytest.mark.parametrize(("count", "rank", "index"), [(1, 1, 0), (2, 1, 1), (2, 2, 0)])
def test_torchrun_processes_take_the_gpus_that_exist(gpus, monkeypatch, count, rank, index):
    gpus("cuda", count=count)
    monkeypatch.setenv("LOCAL_RANK", str(rank))
    assert choose_device() == choose_device("cuda") == torch.device("cuda", index)


def test_torchrun_keeps_off_an_apple_gpu(gpus, monkeypatch):
    gpus("mps")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert choose_device() == CPU
    with pytest.raises(fmolib.InputError, match="torchrun"):
        choose_device("mps")


def small(name, **changes):
    recipe = RECIPES[name]
    changes = {"resolution": (256, 144), "drawn_courts": 1, "batch": 2, "steps": 1} | changes
    return replace(recipe, settings=replace(recipe.settings, crop_px=48), **changes)


def test_training_and_adapting_on_the_cpu_never_ask_for_the_default_device(clip, monkeypatch):
    monkeypatch.setattr(devices, "available_devices", lambda: pytest.fail("the default device was asked for"))
    mining = small("streaknet", start="streaknet")
    assert fmolib.train(mining, backgrounds=[clip[0].parent], device="cpu").history[-1]["data"]
    fmolib.adapt(clip[0], labels=clip[1], steps=1, device="cpu")


class MetaAsGpu(TorchFunctionMode):
    """Refuses to mix devices, as a GPU would. `meta` holds no numbers, so reading one gives zero."""

    def __init__(self):
        super().__init__()
        self.convolutions, self.events = [], []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = getattr(function, "__name__", "")
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        if name in ("cpu", "item", "tolist") and tensors[0].is_meta:
            self.events.append("read")
            return function(torch.zeros(tensors[0].shape, dtype=tensors[0].dtype))
        if name not in ("to", "copy_", "__getitem__", "_has_compatible_shallow_copy_type"):
            assert len({tensor.device for tensor in tensors if tensor.ndim}) <= 1, f"{name} mixes devices"
        if name == "conv2d":
            self.convolutions.append(tensors[0].device)
            self.events.append("convolution")
        return function(*args, **kwargs or {})


@pytest.fixture
def meta(monkeypatch):
    monkeypatch.setattr(devices, "_obstacle", lambda name: None)
    monkeypatch.setattr(speed, "GPU_PAINTERS", 1)
    adam = torch.optim.AdamW
    monkeypatch.setattr(torch.optim, "AdamW", lambda *args, fused: adam(*args))  # `meta` has no fused kernel
    with meta_config.patch(meta_nonzero_assume_all_nonzero=True):
        yield MetaAsGpu()


@pytest.mark.parametrize("name", ["enet-small", "streaknet-1"])
def test_training_keeps_every_tensor_on_its_device(meta, monkeypatch, name):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    recipe = small(name)
    generator = make_generator(recipe, {})
    with meta:
        model = fit(recipe, generator, device="meta")
    assert set(meta.convolutions) == {META}
    assert {tensor.device for tensor in model.tensors.values()} == {CPU}


def test_the_loop_reads_nothing_from_the_device_between_checks(meta):
    reads = []
    with meta:
        fit(LINE, ROWS, device="meta", on_step=lambda step: reads.append(meta.events.count("read")))
    assert reads == [0] * 5 + [loop.VALIDATION_BATCHES]


@pytest.mark.parametrize("name", ["enet-large", "streaknet"])
def test_inference_keeps_every_tensor_on_its_device(meta, monkeypatch, rally, name):
    detector = StreakDetector(name, "meta")
    with meta:
        found = list(detector(with_camera(Video(rally[0][:2])), overlap=False))
    assert [each.frame for each in found] == [0, 1] and set(meta.convolutions) == {META}
    assert "convolution" not in meta.events[meta.events.index("read") :]  # all is started before the first wait


@pytest.mark.parametrize(("name", "count", "sizes"), [("streaknet", 20, [3, 3]), ("enet-small", 5, [4, 1])])
def test_windows_in_one_batch_give_what_they_give_alone(monkeypatch, rally, name, count, sizes):
    frames = rally[0][:count].copy()
    frames[8:16] = np.random.default_rng(0).integers(100, 156, frames[8:16].shape)  # would take the others' looks
    detector, seen = StreakDetector(name, "cpu", exact=True), []

    def numbers(**options):
        found = list(detector(Video(frames), **options))
        assert [each.frame for each in found] == list(range(count))
        return np.array([(each.frame, *s.centre, s.length, s.radius, s.score) for each in found for s in each.streaks])

    monkeypatch.setattr(workers, "batch_on", lambda device, size: batch_on(META, size))
    detector.network.register_forward_pre_hook(lambda _, arguments: seen.append(len(arguments[0])))
    alone = numbers(overlap=False)
    assert set(seen) == {1} and len(alone) >= count / 2
    seen.clear()
    assert numbers() == pytest.approx(alone, abs=1e-3) and sorted(seen, reverse=True) == sizes


@pytest.mark.parametrize(("exact", "expected"), [(True, "ieee"), (False, "tf32")])
def test_exact_turns_tf32_off_while_the_network_runs(rally, exact, expected):
    detector, seen = StreakDetector("enet-large", "cpu", exact), set()
    detector.network.register_forward_hook(lambda *_: seen.add(torch.backends.cudnn.conv.fp32_precision))
    list(detector(Video(rally[0][:2])))
    assert seen == {expected} and torch.backends.cudnn.conv.fp32_precision == "tf32"


@pytest.mark.parametrize("processes", [False, pytest.param(True, marks=linux_only)])
def test_a_gpu_gets_the_same_batches_made_at_once(monkeypatch, processes):
    monkeypatch.setattr(speed, "GPU_PAINTERS", 2)
    monkeypatch.setattr(speed, "paints_in_processes", lambda device: processes)
    seeds, meeting = [(1, 0, step) for step in range(6)], multiprocessing.Barrier(2, timeout=30)
    here = os.getpid()

    def in_pairs(seed):
        assert (os.getpid() != here) == processes
        meeting.wait()
        return ROWS.sample(seed)

    expected = [Line.collate([ROWS.sample((*seed, index)) for index in range(4)]) for seed in seeds]
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: tensor)  # keeps the numbers
    torch.testing.assert_close(list(speed.batches(LINE, SimpleNamespace(sample=in_pairs), seeds, META)), expected)


@linux_only
def test_processes_give_the_threads_weights_and_end_with_an_interrupted_run(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    monkeypatch.setattr(speed, "GPU_PAINTERS", 2)
    recipe, losses = small("streaknet-1", steps=4), []
    generator, others = make_generator(recipe, {}), set(multiprocessing.active_children())
    expected = fit(recipe, generator, device="cpu", on_step=lambda step: losses.append(step.loss))
    cv2.GaussianBlur(np.zeros((999, 999), np.uint8), (9, 9), 2)  # starts OpenCV's threads, as reading footage does

    def interrupt(step):
        assert step.loss == losses[step.number - 1] and len(set(multiprocessing.active_children()) - others) == 2
        if step.number == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(speed, "paints_in_processes", lambda device: True)
    options = {"checkpoint": tmp_path / "run.checkpoint", "check_every": 2, "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        fit(recipe, generator, on_step=interrupt, **options)
    assert set(multiprocessing.active_children()) <= others
    torch.testing.assert_close(fit(recipe, generator, **options).tensors, expected.tensors, rtol=0, atol=0)


def test_several_threads_prepare_a_gpus_work(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(overlapped(lambda job: meeting.wait(), range(3), torch.device("cuda", 0))) == [0, 1, 2]


def test_training_starts_no_threads_that_would_spin_and_gives_the_others_back():
    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(3)
    try:
        fit(LINE, ROWS, device="cpu", on_step=lambda step: seen.add(torch.get_num_threads()))
        assert seen == {1} and torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_the_rate_warms_up_then_follows_a_cosine(monkeypatch):
    rates, step = [], torch.optim.AdamW.step
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: rates.append(self.param_groups[0]["lr"]) or step(self))
    model = fit(replace(LINE, steps=99), ROWS, device="cpu")
    assert [rates[0], rates[2], rates[49], rates[98]] == pytest.approx([0.05 / 3, 0.05, 0.025, 0], abs=2e-4)
    assert model.history[-1]["validation_loss"] < 0.01


@linux_only
def test_a_resumed_checkpoint_is_not_left_mapped(tmp_path):
    checkpoint = tmp_path / "run.checkpoint"
    fit(LINE, ROWS, checkpoint=checkpoint, device="cpu")
    model, moments = load_with_extra(checkpoint)
    assert model.tensors and moments and str(checkpoint) not in Path("/proc/self/maps").read_text()
