"""One loop for training and fine-tuning any of the networks."""

import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.networks.devices import choose_device
from fmolib.networks.weights import Model, Network, load_model, load_with_extra
from fmolib.training import distributed
from fmolib.training.recipe import Recipe, Sampler

VALIDATION_BATCHES = 8
WARM_UP_SHARE = 0.03  # of the steps
ADAM_BETAS = 0.9, 0.98
MAX_GRADIENT_NORM = 2.0


@dataclass(frozen=True)
class Step:
    """The state of a run after one step. `validation_loss` is None between checks."""

    number: int
    total: int
    loss_on_device: Tensor
    validation_loss: float | None
    model: Model

    @property
    def loss(self) -> float:
        return self.loss_on_device.item()  # this waits for a GPU, so the loop does not ask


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
    from fmolib.training.speed import batches, mixed_precision, on_one_thread  # no part of reading the paper

    if recipe.steps < 1:
        raise InputError(f"steps must be at least 1, got {recipe.steps}")
    if distributed.size() > recipe.batch:
        raise InputError(f"a batch of {recipe.batch} cannot be shared among {distributed.size()} processes")
    target = choose_device(device)
    model, moments = _starting_point(recipe, data, checkpoint)
    record = model.history[-1]
    network = model.build(recipe.network).to(target, memory_format=torch.channels_last)  # type: ignore[call-overload]
    model.tensors = network.state_dict()  # views of the weights, so they follow each step
    loss_of = distributed.shared_loss(network)

    steps = range(record["steps_done"] + 1, recipe.steps + 1)
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, ADAM_BETAS, fused=True)
    _restore(optimiser, moments)
    scheduler = LambdaLR(optimiser, lambda taken: _rate_factor((steps.start + taken) / steps.stop))

    validation_seeds = [(0, 0, index) for index in range(VALIDATION_BATCHES)]  # no training seed starts with 0
    validation = list(batches(recipe, generator, validation_seeds, target))
    training = batches(recipe, generator, [(1, recipe.seed, step) for step in steps], target)
    started = time.perf_counter() - record["seconds"]
    with closing(training), on_one_thread():
        for step, batch in zip(steps, training):
            torch.manual_seed(recipe.seed * recipe.steps + step)  # so that a resumed run has the same dropout
            network.train()
            with mixed_precision(target):
                loss = loss_of(*batch)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
            optimiser.step()
            scheduler.step()

            validation_loss = None
            if step % check_every == 0 or step == recipe.steps:
                validation_loss = _mean_loss(network, validation)
                record.update(steps_done=step, seconds=time.perf_counter() - started, validation_loss=validation_loss)
                if checkpoint and distributed.rank() == 0:
                    model.save(checkpoint, _moments(optimiser))
            on_step(Step(step, recipe.steps, loss.detach(), validation_loss, model))
    model.tensors = {name: tensor.cpu().contiguous() for name, tensor in model.tensors.items()}
    return model


def _rate_factor(progress: float) -> float:
    """A linear warm-up, then a cosine decay, as `progress` goes from 0 to 1."""
    return min(progress / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * progress)) / 2


@torch.no_grad()
def _mean_loss(network: Network, validation: list[list[Tensor]]) -> float:
    return sum(network.eval().loss(*batch).item() for batch in validation) / len(validation)


def _starting_point(
    recipe: Recipe, data: Sequence[str], checkpoint: PathLike | None
) -> tuple[Model, dict[str, Tensor]]:
    kind = recipe.network
    run = json.loads(json.dumps({"recipe": asdict(recipe) | {"network": kind.architecture}, "data": list(data)}))
    if checkpoint and Path(checkpoint).exists():
        model, moments = load_with_extra(checkpoint)
        if not model.history or any(model.history[-1].get(key) != run[key] for key in run):
            raise InputError(f"{checkpoint}: is from a run with other settings or data; delete it to start afresh")
        return model, moments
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


def _moments(optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    """The optimiser's state, named PARAMETER_INDEX.KEY."""
    states = optimiser.state_dict()["state"]
    return {f"{index}.{key}": value for index, state in states.items() for key, value in state.items()}


def _restore(optimiser: torch.optim.Optimizer, moments: dict[str, Tensor]) -> None:
    state = optimiser.state_dict()
    parameters = optimiser.param_groups[0]["params"]
    for name, value in moments.items():
        index, key = name.split(".")
        # The fused optimiser walks raw memory, so each moment needs its parameter's layout.
        restored = torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
        state["state"].setdefault(int(index), {})[key] = restored
    optimiser.load_state_dict(state)
