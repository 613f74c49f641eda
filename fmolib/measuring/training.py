"""Train the event network on simulated rallies alone: `python -m fmolib.measuring.training`."""

from collections.abc import Iterator

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from fmolib.measuring import network
from fmolib.measuring.network import ALONG, DILATIONS, END, FLYING, KINDS, MARGIN, RATE_HZ, SPORTS
from fmolib.measuring.sightings import Sightings, without_repeats
from fmolib.measuring.simulated_play import Match, Play, free_play
from fmolib.measuring.simulated_tracks import SIZE, positions_at, random_camera, with_faults
from fmolib.measuring.sports import COURTS, Sport, sport_of
from fmolib.streaks import Floats

RALLIES = {"tennis": 2200, "badminton": 1400, "table-tennis": 1800, "pickleball": 500, "volleyball": 250, "": 600}
VIEWS_OF_EACH = 5
WIDTH, STEPS, BATCH, WINDOW = 48, 3000, 16, 256
LEARNING_RATE = 0.004


def example(play: Play, samples: Floats, sport: Sport, rng: np.random.Generator) -> tuple[Floats, Floats] | None:
    """One view of a rally: the network's inputs, and for each step its true outputs and their weights."""
    camera = random_camera(sport, rng)
    fps = rng.choice([15, 24, 25, 30, 50, 60], p=[0.02, 0.03, 0.25, 0.5, 0.05, 0.15])
    slowed = rng.choice([2, 4, 8]) if rng.random() < 0.05 else np.exp(rng.normal(0, 0.06))
    start_s, end_s = _clip_of(play, sport, slowed, rng)
    frames = np.arange(int((end_s - start_s) * slowed * fps))
    if len(frames) < 8:
        return None
    pictures = (frames + rng.integers(6)) * 5 // 6 * 1.2 if fps == 30 and rng.random() < 0.2 else frames
    filmed_s = start_s + (pictures - np.mean(pictures - frames)) / fps / slowed
    event_times = (np.array([time for time, _ in play.events]) - start_s) * slowed
    hits = event_times[[kind in ("hit", "serve") for _, kind in play.events]]
    pixels = with_faults(camera.project(positions_at(samples, filmed_s)), hits * fps, fps, rng)
    seen = Sightings(frames / fps, pixels, frames * 1.0, 0 * frames)[np.isfinite(pixels[:, 0])]
    if len(seen) < 6:
        return None
    told = rng.random() if sport.rules else 1  # the sport and the camera, the sport alone, or neither
    seen = without_repeats(seen, seen.pixels)
    times, inputs = network.features(seen, SIZE, sport if told < 0.85 else None, camera if told < 0.5 else None)

    truth = np.zeros((len(times), ALONG + 3), np.float32)
    for time, (_, kind) in zip(event_times, play.events):
        truth[:, 1 + KINDS.index(kind)] += np.maximum(1 - np.abs(times - time) * RATE_HZ, 0)
    truth[:, 0] = np.maximum(1 - truth[:, 1:FLYING].sum(axis=1), 0)
    true_s = start_s + times / slowed
    along = positions_at(samples, true_s)[:, 1] / (sport.length_m / 2)
    # With no camera, the positive end is the upper one in the picture, or from the side the right-hand one.
    right, down = np.diff(camera.project(np.array([(0, -0.1, 0), (0, 0.1, 0)])), axis=0)[0]
    along *= network.far_sign(camera) if told < 0.5 else np.sign(0.5 * right - down)
    truth[:, FLYING] = np.interp(true_s, samples[:, 0], samples[:, 7])
    truth[:, END], truth[:, ALONG] = along > 0, along
    truth[:, -2], truth[:, -1] = 1, bool(sport.rules)
    return inputs, truth


def _clip_of(play: Play, sport: Sport, slowed: float, rng: np.random.Generator) -> tuple[float, float]:
    """Clips start and end anywhere, and some hold a single flight."""
    if rng.random() < (0.4 if sport.name == "table-tennis" else 0.1) and len(play.events) > 2:
        first = rng.integers(len(play.events) - 2)
        return play.events[first][0] + rng.uniform(-0.02, 0.06), play.events[first + 2][0] - rng.uniform(-0.02, 0.12)
    start_s = rng.uniform(0, 0.6 * play.time_s) if rng.random() < 0.6 else 0
    end_s = rng.uniform(start_s, play.time_s) if rng.random() < 0.3 else play.time_s
    return start_s, min(end_s, start_s + 14 / slowed)


def examples(rng: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
    names = rng.permutation([name for name, count in RALLIES.items() for _ in range(count)])
    for at in trange(len(names), desc="simulating", disable=None):
        sport = COURTS[names[at]] if names[at] in SPORTS else sport_of((5, 5))
        play = Match(sport, rng).rally(rng.choice([1, 2, 3, 4, 6, 9])) if sport.rules else free_play(rng)
        samples = np.array(play.samples)
        yield from filter(None, (example(play, samples, sport, rng) for _ in range(VIEWS_OF_EACH)))


def stream(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """All examples' inputs and truths end to end, with blank steps between them."""
    padded = [[np.pad(part, ((0, MARGIN), (0, 0))).astype(np.float16) for part in pair] for pair in examples(rng)]
    inputs, truths = zip(*(padded[at] for at in rng.permutation(len(padded))))
    return torch.from_numpy(np.concatenate(inputs)), torch.from_numpy(np.concatenate(truths))


def loss_of(outputs: Tensor, truth: Tensor) -> Tensor:
    real, on_court = truth[..., -2], truth[..., -1]
    kinds = -(truth[..., :FLYING] * outputs[..., :FLYING].log_softmax(-1)).sum(-1)
    flying, end = (
        functional.binary_cross_entropy_with_logits(outputs[..., at], truth[..., at], reduction="none")
        for at in (FLYING, END)
    )
    along = functional.smooth_l1_loss(outputs[..., ALONG], truth[..., ALONG], reduction="none", beta=0.1)
    return (kinds + 0.1 * flying * real + 0.1 * (end + along) * on_court).mean()


def train(inputs: Tensor, truths: Tensor, steps: int = STEPS) -> dict[str, Floats]:
    weights = {"first": torch.randn(inputs.shape[1], WIDTH) / 6, "first_bias": torch.zeros(WIDTH)}
    for layer in range(len(DILATIONS)):
        weights[f"spread_{layer}"] = torch.randn(3 * WIDTH, WIDTH) / (3 * WIDTH) ** 0.5
        weights[f"bias_{layer}"] = torch.zeros(WIDTH)
        weights[f"gather_{layer}"] = torch.randn(WIDTH, WIDTH) * 0.03
    weights |= {"last": torch.zeros(WIDTH, ALONG + 1), "last_bias": 4 * torch.eye(ALONG + 1)[0]}
    inner = [values.requires_grad_() for name, values in weights.items() if name.startswith(("spread", "gather"))]
    outer = [values.requires_grad_() for name, values in weights.items() if not name.startswith(("spread", "gather"))]
    optimisers = [
        torch.optim.Muon(inner, LEARNING_RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(outer, LEARNING_RATE, weight_decay=0),
    ]
    schedules = [torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps) for optimiser in optimisers]
    for _ in trange(steps, desc="training", disable=None):
        windows = torch.randint(len(inputs) - WINDOW, (BATCH, 1)) + torch.arange(WINDOW)
        loss_of(network.forward(weights, inputs[windows].float(), _with_neighbours), truths[windows].float()).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        for optimiser, schedule in zip(optimisers, schedules):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    return {name: values.detach().numpy().astype(np.float16) for name, values in weights.items()}


def _with_neighbours(hidden: Tensor, dilation: int) -> Tensor:
    """Rolling joins a window's ends, as if another example began there."""
    return torch.cat([hidden.roll(dilation, -2), hidden, hidden.roll(-dilation, -2)], -1)


if __name__ == "__main__":
    torch.manual_seed(0)
    save_file(train(*stream(np.random.default_rng(0))), network.WEIGHTS)
