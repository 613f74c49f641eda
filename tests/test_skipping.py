"""The network sees only the rows and columns in which something moves."""

import numpy as np
import pytest

from fmolib.ball.skipping import moving_part


@pytest.mark.parametrize("seed", range(10))
def test_every_moving_pixel_is_kept_and_leads_back_to_its_place(seed):
    rng = np.random.default_rng(seed)
    height, width = 4 * rng.integers(30, 100, 2)
    windows = rng.integers(100, 110, (2, 8, height, width, 6), np.uint8)  # a still scene, with noise
    changed = {tuple(rng.integers(windows.shape).tolist()) for _ in range(2)}
    for place in changed:
        windows[place] = 140

    part = moving_part(windows)
    window, frame, y, x, channel = np.nonzero(part.packed == 140)
    left, above = part.skipped_px(y // 4, x // 4).T // 2  # a packed pixel is two wide
    assert set(zip(window, frame, y + above, x + left, channel)) == changed
    assert part.packed.size < windows.size / 2


def test_a_picture_that_moves_everywhere_is_kept_whole():
    windows = np.random.default_rng(0).integers(0, 256, (1, 8, 44, 76, 6), np.uint8)
    assert np.array_equal(moving_part(windows).packed, windows)
