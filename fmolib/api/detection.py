"""Frames in, streak candidates out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial

import torch

from fmolib.ball.detector import StreakFinder
from fmolib.ball.streaknet import StreakNet
from fmolib.files import PathLike
from fmolib.networks.devices import choose_device
from fmolib.networks.tuning import tuned, without_tf32
from fmolib.networks.weights import Model, load_model
from fmolib.networks.workers import in_batches, in_turn
from fmolib.paper.baseline import difference_segmenter
from fmolib.paper.detector import detect_segments, enet_segmenter
from fmolib.paper.enet import ENet
from fmolib.streaks import Detections
from fmolib.video import Frame


class StreakDetector:
    """A model made ready for a device. Call it on frames to stream what it finds in each.

    Args:
        model: A shipped model's name, "difference", a weights file or a loaded `Model`.
        exact: Stay in float32 even where half precision is faster, so that machines agree.
    """

    def __init__(self, model: PathLike | Model, device: str | None = None, exact: bool = False) -> None:
        self.device, self.exact = choose_device(device), exact
        self.finds_blobs = True  # as the paper does
        self._detect: Callable[..., Iterator[Detections]]
        self.network: ENet | StreakNet | None = None
        if model == "difference":
            self._detect = partial(detect_segments, segmenter=difference_segmenter())
            return
        model = model if isinstance(model, Model) else load_model(model)
        if model.architecture == ENet.architecture:
            self.network = network = tuned(model.build(ENet), self.device, torch.float32 if exact else None)
            self._detect = partial(detect_segments, segmenter=enet_segmenter(network, model.pixels, self.device))
        else:
            self._detect = finder = StreakFinder(model, device, exact)
            self.network, self.finds_blobs = finder.network, False

    def __call__(self, frames: Iterable[Frame], overlap: bool = True) -> Iterator[Detections]:
        """Without `overlap`, no frame is read ahead while the network works: slower, but each answer comes sooner."""
        run = partial(in_batches, device=self.device) if overlap else in_turn
        with without_tf32() if self.exact else nullcontext():
            yield from self._detect(frames, run=run)
