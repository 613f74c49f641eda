"""A patterned object that drifts, turns and grows over a drawn court, and may pass behind a pillar."""

from dataclasses import dataclass

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels
from fmolib.synthesis.camera import Camera
from fmolib.synthesis.courts import drawn_court

SIZE = (384, 216)
TEXTURE = (96, 60)


@dataclass(frozen=True)
class Drift:
    """Attributes:
    degrees, growth: The object's turn, and the factor on its size, over the whole clip.
    pillar_px: The width of a pillar that stands in front of the middle of its path.
    """

    seed: int = 0
    frames: int = 60
    degrees: float = 0.0
    growth: float = 1.0
    pillar_px: int = 0

    def clip(self) -> tuple[Pixels, Floats]:
        """(T, H, W, 3) frames, and (T, 4) upright boxes, which are NaN while most of the object is hidden."""
        rng = np.random.default_rng(self.seed)
        texture, pillar = _pattern(rng, TEXTURE, 12), _pattern(rng, (max(self.pillar_px, 1), SIZE[1]), 6) // 2 + 40
        y, x = np.indices(TEXTURE[::-1]) + 0.5
        outline = np.hypot(2 * x / TEXTURE[0] - 1, 2 * y / TEXTURE[1] - 1) < 1
        sprite = np.dstack([texture, np.ones_like(x)]) * outline[..., None]
        left = (SIZE[0] - self.pillar_px) // 2
        frames, boxes = [], []
        for share, court in zip(np.linspace(0, 1, self.frames), drawn_court(Camera(SIZE, pitch_deg=20), self.seed)):
            centre = np.array([55 + 270 * share, 120 + 30 * np.sin(6 * share)])
            warp = cv2.getRotationMatrix2D((47.5, 29.5), -self.degrees * share, 0.5 * self.growth**share)
            warp[:, 2] += centre - (47.5, 29.5)
            layer = cv2.warpAffine(sprite.astype(np.float32), warp, SIZE)
            frame = cv2.convertScaleAbs(layer[..., :3] + (1 - layer[..., 3:]) * court)
            frame[:, left : left + self.pillar_px] = pillar[:, : self.pillar_px]
            hidden = layer[:, left : left + self.pillar_px, 3].sum() > 0.5 * layer[..., 3].sum()
            frames.append(frame)
            boxes.append([np.nan] * 4 if hidden else cv2.boundingRect((layer[..., 3] > 0.5).astype(np.uint8)))
        return np.stack(frames), np.array(boxes, float)


def _pattern(rng: np.random.Generator, size: tuple[int, int], grain_px: int) -> Pixels:
    coarse = rng.integers(256, size=(size[1] // grain_px + 2, size[0] // grain_px + 2, 3), dtype=np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
