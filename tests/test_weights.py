import json
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import fmolib
from fmolib.api.detection import StreakDetector
from fmolib.networks import weights
from fmolib.networks.weights import SHIPPED, load_model


def first_format(path, name="streaknet", edit=lambda tensors: None, **changes):
    """Shipped weights, with some changes, as the first release saved them: with no checksum."""
    with safe_open(SHIPPED / f"{name}.safetensors", "pt") as file:
        metadata = {key: value for key, value in file.metadata().items() if key != "sha256"}
    tensors = {key: value.clone() for key, value in load_file(SHIPPED / f"{name}.safetensors").items()}
    edit(tensors)
    save_file(tensors, path, metadata | {key: json.dumps(value) for key, value in changes.items()})
    return path


def refusal(path):
    with pytest.raises(fmolib.InputError) as error:
        StreakDetector(path, "cpu")
    assert str(error.value).startswith(f"{path}: ") and "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("name", ["streaknet", "enet-small", "enet-large"])
def test_a_file_without_a_checksum_opens_but_not_with_half_of_it_zeroed(tmp_path, name):
    path = first_format(tmp_path / "w.safetensors", name)
    torch.testing.assert_close(load_model(path).tensors, load_model(name).tensors)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert "zeros" in refusal(path)


def largest(tensors):
    return max(tensors.values(), key=torch.numel).view(-1)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda tensors: largest(tensors)[7].fill_(torch.nan), "NaN"),
        (lambda tensors: largest(tensors)[7].fill_(-torch.inf), "huge"),
        (lambda tensors: largest(tensors)[7].fill_(1e30), "huge"),
        (lambda tensors: largest(tensors)[100:1124].zero_(), "zeros"),  # one block of a disk
        (lambda tensors: next(v for k, v in tensors.items() if k.endswith("running_var")).neg_(), "variance"),
        (lambda tensors: tensors.popitem(), "do not fit"),
    ],
)
def test_damaged_tensors_are_refused(tmp_path, edit, cause):
    assert cause in refusal(first_format(tmp_path / "w.safetensors", edit=edit))


@pytest.mark.parametrize(
    ("key", "value"),
    [("resolution", size) for size in ([0, 0], [-768, -432], ["768", "432"], "76", [768], [1e5, 1e5], [10**9, 432])]
    + [("resolution", size) for size in ([1, 1], [768.5, 432], [float("nan"), 432], None)]
    + [("arguments", {"frames": frames}) for frames in (0, -8, "8", 8.5, 10**9, True)]
    + [("arguments", value) for value in ([8], None, {"width": 10**9}, {"unknown": 1})]
    + [("history", "long"), ("history", [1]), ("colour_space", "hsv"), ("architecture", 5), ("format_version", "1")],
)
def test_absurd_metadata_is_refused(tmp_path, key, value):
    refusal(first_format(tmp_path / "w.safetensors", **{key: value}))


def test_a_new_file_notices_one_flipped_bit(tmp_path):
    load_model("streaknet").save(path := tmp_path / "w.safetensors")
    load_model(path)
    data = bytearray(path.read_bytes())
    data[-4] ^= 1
    path.write_bytes(data)
    assert "checksum" in refusal(path)


def test_an_unknown_name_lists_the_shipped_detectors_alone(tmp_path, monkeypatch):
    (tmp_path / "parts").mkdir()
    for name in ("detector", "parts/helper"):
        Path(tmp_path, f"{name}.safetensors").touch()
    monkeypatch.setattr(weights, "SHIPPED", tmp_path)
    assert refusal("helper").endswith("the shipped weights are detector")
