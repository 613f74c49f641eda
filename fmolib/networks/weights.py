"""Weights files: safetensors, with all that is needed to rebuild and retrain the network as metadata."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from fmolib.errors import InputError
from fmolib.files import PathLike, replacing

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"
METADATA = ("architecture", "arguments", "resolution", "colour_space", "history")


class Network(nn.Module):
    """What a weights file and the training loop need of a network.

    `collate` stacks a generator's samples into the arguments of `loss`.
    """

    architecture: ClassVar[str]
    colour_space: ClassVar[str]
    collate: Callable[[Sequence[Any]], list[Tensor]]
    loss: Callable[..., Tensor]


AnyNetwork = TypeVar("AnyNetwork", bound=Network)


@dataclass
class Model:
    """A network's weights, and what is known about them.

    Attributes:
        arguments: What the architecture's class was built with.
        resolution: The (width, height) it was trained for. Other shapes are scaled to the same number of pixels.
        history: One entry for each training run that led here: recipe, seed, data, losses and time.
        name: What messages call it.
    """

    architecture: str
    arguments: dict[str, Any]
    resolution: tuple[int, int]
    colour_space: str
    history: list[dict[str, Any]]
    tensors: dict[str, Tensor] = field(repr=False)
    name: str = "the model"

    @property
    def pixels(self) -> int:
        return self.resolution[0] * self.resolution[1]

    def build(self, kind: type[AnyNetwork]) -> AnyNetwork:
        """A network of the class `kind` with these weights, on the CPU and ready for inference."""
        if self.architecture != kind.architecture:
            raise InputError(f"{self.name}: holds {self.architecture} weights, but {kind.architecture} ones are needed")
        if self.colour_space != kind.colour_space:
            raise InputError(f"{self.name}: is for {self.colour_space} pictures, not {kind.colour_space} ones")
        try:
            network = kind(**self.arguments)
            network.load_state_dict(self.tensors)
        except (TypeError, ValueError, RuntimeError):
            raise InputError(
                f"{self.name}: its tensors or arguments do not fit the {self.architecture} architecture"
            ) from None
        return network.eval()

    def save(self, path: PathLike, extra: dict[str, Tensor] | None = None) -> None:
        """Write the weights. A checkpoint adds the optimiser's tensors as `extra`."""
        from fmolib.networks import checks  # no part of reading the paper

        tensors = self.tensors | {f"extra.{name}": value for name, value in (extra or {}).items()}
        tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        metadata = {"format_version": FORMAT_VERSION} | {key: getattr(self, key) for key in METADATA}
        stored = {name: json.dumps(value) for name, value in metadata.items()}
        with replacing(path) as scratch:
            scratch.write_bytes(save(tensors, stored | {"sha256": json.dumps(checks.checksum(tensors))}))


def load_model(name: PathLike) -> Model:
    """A shipped detector by name, or any weights file by path."""
    return load_with_extra(name)[0]


def load_with_extra(name: PathLike) -> tuple[Model, dict[str, Tensor]]:
    """The model, and the `extra` tensors that were saved with it."""
    from fmolib.networks import checks

    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(f"{name}: no such weights file; the shipped weights are {', '.join(shipped)}")
    try:
        with safe_open(path, "pt") as file:
            stored, names = file.metadata() or {}, file.keys()
            # Copies, since Windows cannot replace a file that tensors still map.
            tensors = {key: file.get_tensor(key).clone() for key in names}
        version = json.loads(stored["format_version"])
        checksum = json.loads(stored.get("sha256", "null"))  # the first files had none
        is_newer = version > FORMAT_VERSION
        metadata = {} if is_newer else {key: json.loads(stored[key]) for key in METADATA}
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{name}: is not an fmolib weights file") from None
    if is_newer:
        raise InputError(f"{name}: has weights format {version}, which needs a newer fmolib")
    if flaw := checks.metadata_flaw(metadata) or checks.tensor_flaw(tensors, checksum):
        raise InputError(f"{name}: is damaged: {flaw}")
    metadata["resolution"] = tuple(metadata["resolution"])
    extra = {key.removeprefix("extra."): tensors.pop(key) for key in names if key.startswith("extra.")}
    return Model(**metadata, tensors=tensors, name=str(name)), extra
