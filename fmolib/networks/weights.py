"""Weights files: safetensors, with all that is needed to rebuild and retrain the network as metadata."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from fmolib.errors import InputError
from fmolib.files import PathLike, replacing
from fmolib.networks.enet import ENet
from fmolib.networks.streaknet import StreakNet

Network = ENet | StreakNet
FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"
ARCHITECTURES: dict[str, tuple[type[Network], str]] = {"enet": (ENet, "rgb"), "streaknet": (StreakNet, "yuv420")}


@dataclass
class Model:
    """A network and what is known about it.

    Attributes:
        arguments: What the architecture's class was built with.
        resolution: The (width, height) it was trained for. Other shapes are scaled to the same number of pixels.
        history: One entry for each training run that led here: recipe, seed, data, losses and time.
    """

    architecture: str
    arguments: dict[str, Any]
    resolution: tuple[int, int]
    history: list[dict[str, Any]] = field(default_factory=list)
    network: Network = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.network = ARCHITECTURES[self.architecture][0](**self.arguments).eval()

    @property
    def pixels(self) -> int:
        return self.resolution[0] * self.resolution[1]

    def save(self, path: PathLike, extra: dict[str, Tensor] | None = None) -> None:
        """Write the weights. A checkpoint adds the optimiser's tensors as `extra`."""
        tensors = self.network.state_dict() | {f"extra.{name}": value for name, value in (extra or {}).items()}
        metadata = {
            "format_version": FORMAT_VERSION,
            "architecture": self.architecture,
            "arguments": self.arguments,
            "resolution": self.resolution,
            "colour_space": ARCHITECTURES[self.architecture][1],
            "history": self.history,
        }
        tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        with replacing(path) as scratch:
            scratch.write_bytes(save(tensors, {name: json.dumps(value) for name, value in metadata.items()}))


def load_model(name: PathLike) -> Model:
    """A shipped model by name, or a weights file by path."""
    return load_with_extra(name)[0]


def load_with_extra(name: PathLike) -> tuple[Model, dict[str, Tensor]]:
    """The model, and the `extra` tensors that were saved with it."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(f"{name}: no such weights file; the shipped weights are {', '.join(shipped)}")
    try:
        with safe_open(path, "pt") as file:
            stored, names = file.metadata() or {}, file.keys()
            tensors = {key: file.get_tensor(key) for key in names}
        version = json.loads(stored["format_version"])
        if version <= FORMAT_VERSION:
            architecture, arguments, (width, height), history = (
                json.loads(stored[key]) for key in ("architecture", "arguments", "resolution", "history")
            )
            model = Model(architecture, arguments, (width, height), history)
            extra = {key.removeprefix("extra."): tensors.pop(key) for key in names if key.startswith("extra.")}
            model.network.load_state_dict(tensors)
            return model, extra
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{name}: is not an fmolib weights file") from None
    raise InputError(f"{name}: has weights format {version}, which needs a newer fmolib")
