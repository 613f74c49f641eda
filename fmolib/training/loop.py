"""One loop for training and fine-tuning any of the networks."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.networks.devices import choose_device, fast_dtype
from fmolib.networks.tuning import channels_last
from fmolib.networks.weights import Model, load_model, load_with_extra
from fmolib.training import distributed
from fmolib.training.recipe import Recipe, Sampler

VALIDATION_BATCHES = 8


@dataclass(frozen=True)
class Step:
    """The state of a run after one step. `validation_loss` is None between checks."""

    number: int
    total: int
    loss: float
    validation_loss: float | None
    model: Model


def fit(
    recipe: Recipe,
    generator: Sampler,
    *,
    data: Sequence[str] = (),
    checkpoint: PathLike | None = None,
    check_every: int = 200,
    device: str | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Model:
    """Train as `recipe` says, on samples from `generator`. Under torchrun, the processes share each batch.

    Args:
        data: Names of the footage behind the generator, for the record.
        checkpoint: Written at every check. If it exists, the run resumes from it, as if never interrupted.
        check_every: Steps between checks, which measure the loss on a fixed validation set.
    """
    if recipe.steps < 1:
        raise InputError(f"steps must be at least 1, got {recipe.steps}")
    if distributed.size() > recipe.batch:
        raise InputError(f"a batch of {recipe.batch} cannot be shared among {distributed.size()} processes")
    target = choose_device(device)
    model, saved = _starting_point(recipe, data, checkpoint)
    record, network = model.history[-1], channels_last(model.build(recipe.network).to(target))
    model.tensors = network.state_dict()  # views of the weights, so they follow each step
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, (0.9, 0.98), fused=True)
    _restore(optimiser, saved)
    # bfloat16 needs no loss scaling, as float16 would.
    half = torch.cuda.is_bf16_supported(False) if target.type == "cuda" else fast_dtype(target) == torch.bfloat16

    def batch(*seed: int) -> list[Tensor]:
        samples = [
            generator.sample((*seed, index)) for index in range(distributed.rank(), recipe.batch, distributed.size())
        ]
        return [tensor.to(target) for tensor in network.collate(samples)]

    validation = [batch(0, 0, index) for index in range(VALIDATION_BATCHES)]  # no training seed starts with 0
    started = time.perf_counter() - record["seconds"]
    for step in range(record["steps_done"] + 1, recipe.steps + 1):
        torch.manual_seed(recipe.seed * recipe.steps + step)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step / (recipe.steps + 1))
        with torch.autocast(target.type, torch.bfloat16, enabled=half):
            loss = network.train().loss(*batch(1, recipe.seed, step))
        optimiser.zero_grad()
        loss.backward()
        distributed.average_gradients(network)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()

        validation_loss = None
        if step % check_every == 0 or step == recipe.steps:
            with torch.no_grad():
                validation_loss = sum(network.eval().loss(*fixed).item() for fixed in validation) / len(validation)
            record.update(steps_done=step, seconds=time.perf_counter() - started, validation_loss=validation_loss)
            if checkpoint and distributed.rank() == 0:
                state = optimiser.state_dict()["state"]
                model.save(checkpoint, {f"{i}.{key}": value for i in state for key, value in state[i].items()})
        on_step(Step(step, recipe.steps, loss.item(), validation_loss, model))
    model.tensors = {name: tensor.cpu().contiguous() for name, tensor in model.tensors.items()}
    return model


def _schedule(progress: float) -> float:
    """A short warm-up, then a cosine decay."""
    return min(progress / 0.03, 1) * (1 + math.cos(math.pi * progress)) / 2


def _starting_point(
    recipe: Recipe, data: Sequence[str], checkpoint: PathLike | None
) -> tuple[Model, dict[str, Tensor]]:
    kind = recipe.network
    run = json.loads(json.dumps({"recipe": asdict(recipe) | {"network": kind.architecture}, "data": list(data)}))
    if checkpoint and Path(checkpoint).exists():
        model, saved = load_with_extra(checkpoint)
        if not model.history or any(model.history[-1][key] != run[key] for key in run):
            raise InputError(f"{checkpoint}: is from a run with other settings or data; delete it to start afresh")
        return model, saved
    torch.manual_seed(recipe.seed)
    if recipe.start:
        model = load_model(recipe.start)
    else:
        tensors = kind(**recipe.arguments).state_dict()
        model = Model(kind.architecture, recipe.arguments, recipe.resolution, kind.colour_space, [], tensors)
    frames = getattr(model.build(kind), "frames", recipe.settings.frames)
    if frames != recipe.settings.frames:
        raise InputError(f"the recipe paints {recipe.settings.frames} frames, but the network takes {frames}")
    model.resolution = recipe.resolution
    model.history.append(run | {"steps_done": 0, "seconds": 0.0})
    return model, {}


def _restore(optimiser: torch.optim.Optimizer, saved: dict[str, Tensor]) -> None:
    state = optimiser.state_dict()
    parameters = optimiser.param_groups[0]["params"]
    for name, value in saved.items():
        index, key = name.split(".")
        # The fused optimiser walks raw memory, so each moment needs its parameter's layout.
        restored = torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
        state["state"].setdefault(int(index), {})[key] = restored
    optimiser.load_state_dict(state)
