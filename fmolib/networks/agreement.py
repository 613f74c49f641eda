"""Try a device before trusting it.

torch calls a GPU available even where its build has no kernels for that card, and some releases have had wrong
batch-norm gradients on Apple's GPUs.
"""

import warnings
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

TOLERANCE = 0.02  # relative error; TF32 and half precision round to about 0.001


@cache
def disagreement(device: torch.device) -> str | None:
    """Why a small forward and backward pass on the device does not match the CPU's, or None if it does."""
    expected = _small_pass(torch.device("cpu"))
    try:
        with warnings.catch_warnings(action="ignore"):  # torch has paragraphs to say about an old card
            results = _small_pass(device)
    except (RuntimeError, AssertionError) as error:  # a build without the backend fails an assertion
        return str(error).strip().partition("\n")[0] or type(error).__name__
    for name, result in results.items():
        error_size = (result - expected[name]).norm()
        if not error_size <= TOLERANCE * expected[name].norm():  # NaN fails too
            return f"its {name} differs from the CPU's"
    return None


@torch.inference_mode(False)
@torch.enable_grad()
def _small_pass(device: torch.device) -> dict[str, Tensor]:
    """A channels-last convolution and batch norm, as in all our networks. The results come back to the CPU."""
    generator = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        layout = torch.channels_last if len(shape) == 4 else torch.contiguous_format
        return torch.randn(shape, generator=generator).to(device, memory_format=layout).requires_grad_()

    pictures, target = random(2, 8, 12, 10), random(2, 16, 12, 10)
    kernel, scale, shift = random(16, 8, 3, 3), random(16), random(16)
    convolved = functional.conv2d(pictures, kernel, padding=1)
    output = functional.batch_norm(convolved, None, None, scale, shift, training=True)
    functional.mse_loss(output, target).backward()

    results = {
        "forward pass": output,
        "input gradient": pictures.grad,
        "convolution gradient": kernel.grad,
        "batch-norm scale gradient": scale.grad,
        "batch-norm shift gradient": shift.grad,
        "half-precision convolution": functional.conv2d(pictures.half(), kernel.half(), padding=1),
    }
    return {name: result.detach().float().cpu() for name, result in results.items() if result is not None}
