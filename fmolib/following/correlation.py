"""A correlation filter that learns from real background (Galoogahi et al., 2017).

It is ridge regression from every window near the target to a peak on it, solved in the Fourier domain.
"""

import numpy as np
from scipy import fft

from fmolib.following.detector import Detector, cell_offsets
from fmolib.following.poses import Pose, Scene

RATE = 0.06  # how much of the remembered look each lesson replaces
USUAL_RATE = 0.08  # likewise, of the usual score
UNSEEN_SHARE = 0.8  # of its score on the frame that it learned from, the next frame is expected to get this
PEAK_WIDTH = 0.075  # as a share of the target's side
PENALTIES = 2.0, 8.0  # one for each round of the solver


class FilterDetector(Detector):
    cells, extent, margin, colour = 100, 1.05, 12, True

    def __init__(self, pose: Pose) -> None:
        super().__init__(pose)
        self._shape = self.rows + 2 * self.margin, self.columns + 2 * self.margin
        self._fade = np.outer(*map(np.hanning, self._shape)).astype(np.float32)[..., None] ** 0.5
        distances = np.abs(cell_offsets((2 * self.margin + 1, 2 * self.margin + 1)))
        peak = np.exp(-(distances**2) / (2 * PEAK_WIDTH**2 * self.cells))
        self._wanted = fft.rfft2(peak.astype(np.float32), self._shape)[..., None]
        self._look = np.zeros((*self._shape, self.weights.shape[-1]), np.float32)
        self._frames, self.usual_score = 0, 1.0  # what the target scores, before it is learned from

    def learn(self, scene: Scene, pose: Pose) -> None:
        features = self.features(scene, [pose], self.margin)
        target = features[0, self.margin : -self.margin, self.margin : -self.margin]
        score = float(np.vdot(target, self.weights)) + self.bias
        self._frames += 1
        self._look += max(RATE, 1 / self._frames) * (features[0] - self._look)
        mean = self._look.mean(axis=(0, 1))
        look = fft.rfft2((self._look - mean) * self._fade, axes=(0, 1))
        power = np.einsum("yxc,yxc->yx", look, look.conj()).real[..., None]
        # Alternate between the best filter of any size, and the nearest one of the template's size.
        small, pull = fft.rfft2(self.weights, self._shape, (0, 1)), np.zeros_like(look)
        for penalty in np.array(PENALTIES, np.float32) * power.mean():
            free = small - pull / penalty
            response = np.einsum("yxc,yxc->yx", look.conj(), free)[..., None]
            free += look * (self._wanted.conj() - response) / (power + penalty)
            self.weights = fft.irfft2(free + pull / penalty, self._shape, (0, 1))[: self.rows, : self.columns]
            small = fft.rfft2(self.weights, self._shape, (0, 1))
            pull += penalty * (free - small)
        self.bias = -float((self.weights * mean).sum())
        if self._frames == 1:
            self.usual_score = UNSEEN_SHARE * (float(np.vdot(target, self.weights)) + self.bias)
        else:
            self.usual_score += USUAL_RATE * (score - self.usual_score)
