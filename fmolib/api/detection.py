"""Frames in, streak candidates out."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial

import torch

from fmolib.ball.detector import detect_streaks
from fmolib.ball.streaknet import StreakNet
from fmolib.files import PathLike
from fmolib.networks.devices import choose_device
from fmolib.networks.tuning import tuned, without_tf32
from fmolib.networks.weights import Model, load_model
from fmolib.networks.workers import Runner, in_turn, overlapped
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
        self.network: ENet | StreakNet | None = None
        if model != "difference":
            model = model if isinstance(model, Model) else load_model(model)
            network = model.build(ENet) if model.architecture == ENet.architecture else model.build(StreakNet)
            self.network = tuned(network, self.device, torch.float32 if exact else None)
            self.pixels = model.pixels

    @property
    def segments(self) -> bool:
        """Whether it finds blobs of pixels, as in the paper."""
        return self.network is None or isinstance(self.network, ENet)

    def __call__(self, frames: Iterable[Frame], overlap: bool = True) -> Iterator[Detections]:
        """Without `overlap`, no frame is read ahead while the network works: slower, but each answer comes sooner."""
        run = partial(overlapped, device=self.device) if overlap else in_turn
        with without_tf32() if self.exact else nullcontext():
            yield from self._detect(frames, run)

    def _detect(self, frames: Iterable[Frame], run: Runner) -> Iterator[Detections]:
        if self.network is None:
            return detect_segments(frames, difference_segmenter(), run)
        if isinstance(self.network, ENet):
            return detect_segments(frames, enet_segmenter(self.network, self.pixels, self.device), run)
        return detect_streaks(frames, self.network, self.pixels, self.device, run)
