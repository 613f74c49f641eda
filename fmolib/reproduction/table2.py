"""Table II: how many frames a second each network gets through, at the paper's five sizes."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat

import pandas as pd
import torch

from fmolib.ball.detector import COARSE_LOOKS, CPU_BATCH, FINE_LOOKS
from fmolib.ball.preparing import COARSE
from fmolib.ball.streaknet import StreakNet
from fmolib.networks.devices import choose_device
from fmolib.networks.tuning import tuned
from fmolib.networks.weights import load_model
from fmolib.networks.workers import batch_on, overlapped
from fmolib.paper.detector import batch_size
from fmolib.paper.enet import ENet
from fmolib.reproduction.paper import TABLE2_FPS, TABLE2_HARDWARE
from fmolib.streaks import Size

WARM_UP = 3
METHOD = (
    "Frames a second through the network alone, with every core, after a warm-up, on random pixels, each side "
    "rounded up to a multiple of 8. "
    "Plain is eager float32, one frame at a time. Tuned is what `fmo track` runs: a job for each core, "
    "with up to four small frames in each, and four times as many on a GPU. Default is StreakNet at both "
    "scales. Tracking always rescales to a model's working resolution; these runs do not."
)


def measure(device: str, seconds: float = 1.0, sizes: Iterable[Size] = TABLE2_FPS) -> pd.DataFrame:
    """Time each network for at least `seconds` at each size."""
    target = choose_device(device)
    plain = load_model("enet-small").build(ENet).to(target)
    fast, default = tuned(plain, target), tuned(load_model("streaknet").build(StreakNet), target)
    parallel = partial(overlapped, device=target)

    def both_scales(scales: list[torch.Tensor]) -> list[torch.Tensor]:
        looks = FINE_LOOKS, COARSE_LOOKS
        return [default(packed.to(target), n)[1].cpu() for packed, n in zip(scales, looks)]

    rows = {}
    for size in sizes:
        width, height = (-(-side // 8) * 8 for side in size)
        batch, windows = batch_on(target, batch_size(width * height)), batch_on(target, CPU_BATCH)
        frames = torch.randint(256, (batch, plain.frames, height, width, 3), dtype=torch.uint8)
        packed = [
            torch.randint(256, (windows, default.frames, height // shrink, width // shrink, 6), dtype=torch.uint8)
            for shrink in (2, 2 * COARSE)
        ]
        slow = _rate(map, torch.no_grad()(lambda x: plain(x.to(target)).cpu()), frames[:1], seconds)
        quick = batch * _rate(parallel, lambda x: fast(x.to(target)).cpu(), frames, seconds)
        rows[f"{size[1]} x {size[0]}"] = {
            f"paper ({TABLE2_HARDWARE})": TABLE2_FPS.get(size),
            "ENet plain": slow,
            "ENet tuned": quick,
            "tuned / plain": quick / slow,
            "default": windows * default.frames * _rate(parallel, both_scales, packed, seconds / 2),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("video resolution")
    return table.round({column: 2 if "/" in column else 1 for column in table})


def _rate(mapper: Callable, work: Callable, job: object, seconds: float) -> float:
    """Jobs a second, once every worker thread has compiled its kernels."""
    times = []
    for _ in mapper(work, repeat(job)):
        times.append(time.perf_counter())
        timed = times[WARM_UP:]
        if len(timed) > 2 and len(timed) % 2 and timed[-1] - timed[0] > seconds:  # two workers finish in pairs
            break
    return (len(timed) - 1) / (timed[-1] - timed[0])
