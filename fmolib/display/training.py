"""Watch an ENet learn, in a notebook."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from IPython.display import display

from fmolib.display.pictures import panels
from fmolib.display.plots import plot_curves
from fmolib.networks.weights import Model
from fmolib.paper.enet import ENet
from fmolib.streaks import Floats
from fmolib.synthesis.samples import Sample
from fmolib.training import Step


def predict(model: Model, samples: Sequence[Sample]) -> Floats:
    """(N, H, W) probabilities. A network that takes fewer frames than a sample has gets the middle ones."""
    network = model.build(ENet)
    first = (len(samples[0].frames) - network.frames) // 2
    frames = torch.from_numpy(np.stack([sample.frames[first : first + network.frames] for sample in samples]))
    with torch.no_grad():
        return network(frames).sigmoid().numpy()


def pixel_f1(probabilities: Floats, samples: Sequence[Sample]) -> float:
    """F1 as a percentage, counting each pixel as one case."""
    found, truth = probabilities > 0.5, np.stack([sample.mask for sample in samples])
    return float(200 * (found & truth).sum() / max(found.sum() + truth.sum(), 1))


class LiveView:
    """Validation losses, and predictions on `samples`, redrawn in place at each check of a training run."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self.losses: dict[str, dict[int, float]] = {}
        self._plot, self._pictures = display("", display_id=True), display("", display_id=True)

    def watcher(self, name: str) -> Callable[[Step], None]:
        """An `on_step` callback whose curve is called `name`."""

        def redraw(step: Step) -> None:
            if step.validation_loss is None:
                return
            self.losses.setdefault(name, {})[step.number] = step.validation_loss
            steps = sorted({number for run in self.losses.values() for number in run})
            curves = {label: [run.get(number, np.nan) for number in steps] for label, run in self.losses.items()}
            self._plot.update(plot_curves(steps, curves, xlabel="step", ylabel="validation loss", ylim=(0, 2)))
            views = {f"sample {n}": sample.frames[len(sample.frames) // 2] for n, sample in enumerate(self.samples, 1)}
            found = {f"{n}: {name}": picture for n, picture in enumerate(predict(step.model, self.samples), 1)}
            self._pictures.update(panels({**views, **found}, columns=len(views)))

        return redraw
