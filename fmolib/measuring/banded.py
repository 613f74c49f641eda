"""Least squares for a chain, in which each error depends on a few neighbouring unknowns. Time grows with its length."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve_banded, cholesky_banded

from fmolib.streaks import Floats

REACH = 100  # unknowns that lie further apart than this are taken as uncorrelated


class NormalEquations:
    """The matrix J'J, as a band of `width` diagonals, and the gradient J'e."""

    def __init__(self, diagonal: Floats, gradient: Floats, width: int) -> None:
        self.band = np.zeros((width, len(diagonal)))
        self.band[0], self.gradient = diagonal, gradient

    def add(self, starts: NDArray[np.integer], jacobians: Floats, errors: Floats) -> None:
        """Add blocks of (B, rows) errors, whose (B, rows, n) Jacobians are for the n unknowns from each start on."""
        products, n = jacobians.swapaxes(1, 2) @ jacobians, jacobians.shape[2]
        for column in range(n):
            self.band[: n - column, starts + column] += products[:, column:, column].T
        self.gradient = self.gradient + self.gradient_of(starts, jacobians, errors)

    def gradient_of(self, starts: NDArray[np.integer], jacobians: Floats, errors: Floats) -> Floats:
        columns = starts[:, None] + np.arange(jacobians.shape[2])
        return np.bincount(columns.ravel(), (errors[:, None] @ jacobians).ravel(), len(self.gradient)).astype(float)

    def solve(self, right: Floats, damping: Floats | float = 0.0) -> Floats:
        band = self.band.copy()
        band[0] += damping + 1e-10 * band[0]
        return cho_solve_banded((cholesky_banded(band, lower=True), True), right)

    def covariances(self, starts: NDArray[np.integer], n: int) -> Floats:
        """(B, n, n) blocks of the inverse. Unknowns that are far apart share one solve."""
        count = len(self.gradient)
        solved = self.solve(np.eye(REACH)[np.arange(count) % REACH])
        rows = starts[:, None] + np.arange(n)
        return solved[rows[:, :, None], rows[:, None, :] % REACH]
