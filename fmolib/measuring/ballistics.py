"""The flights that join given points at given times, under gravity, drag and spin; many at once.

A flight is held at a few Chebyshev nodes in time, through which one polynomial runs. Given its speed, the equation of
motion is linear and can be integrated outright; that gives a better speed, and so on (Picard iteration).
"""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from fmolib.measuring.sports import Sport
from fmolib.streaks import Floats
from fmolib.synthesis.flight import GRAVITY

# An event's values, then those of the flight that leaves it. The next event's time and place complete a flight.
TIME, PLACE, TOPSPIN, SIDESPIN, LOG_DRAG, LOG_GRAVITY = 0, slice(1, 4), 4, 5, 6, 7
END_TIME, END_PLACE = 8, slice(9, 12)
PER_EVENT, PER_FLIGHT = 8, 12
SHORTEST_S = 0.005


def fly_between(values: Floats, sport: Sport) -> tuple[Floats, Floats]:
    """(..., 12) values to positions and velocities, each (..., nodes, 3)."""
    slows_much = sport.ball.drag * sport.length_m > 1 or not sport.rules
    nodes, rounds = (13, 7) if slows_much else (6, 3)
    shares, _, integral = _collocation(nodes)
    flat = values.reshape(-1, PER_FLIGHT).T  # from here on, arrays are ([3,] [nodes,] flights)
    seconds, reach = np.maximum(flat[END_TIME] - flat[TIME], SHORTEST_S), flat[END_PLACE] - flat[PLACE]
    drag, gravity = sport.ball.drag * np.exp(flat[LOG_DRAG]), GRAVITY * np.exp(flat[LOG_GRAVITY])
    topspin = flat[TOPSPIN] / np.sqrt(reach[0] ** 2 + reach[1] ** 2 + 0.01)
    spin_x, spin_y, spin_z = -topspin * reach[1], topspin * reach[0], flat[SIDESPIN]

    # The first guess is a straight flight with drag, plus a parabola's rise and fall.
    loss = np.minimum(drag * np.linalg.norm(reach, axis=0), 5) + 1e-6
    velocity = reach[:, None] / seconds * np.expm1(loss) / loss / (1 + np.expm1(loss) * shares[:, None])
    velocity[2] += gravity * seconds * (0.5 - shares[:, None])
    for _ in range(rounds):
        vx, vy, vz = velocity
        rate = drag * np.sqrt(vx * vx + vy * vy + vz * vz)
        kept = np.exp(-np.minimum(seconds * (integral @ rate), 12))  # the share of a velocity that drag has left
        push = rate * np.stack([spin_y * vz - spin_z * vy, spin_z * vx - spin_x * vz, spin_x * vy - spin_y * vx])
        push[2] -= gravity
        gained = kept * seconds * (integral @ (push / kept))
        launch = (reach / seconds - integral[-1] @ gained) / (integral[-1] @ kept)
        velocity = kept * launch[:, None] + gained
    position = flat[PLACE][:, None] + seconds * (integral @ velocity)
    return position.T.reshape(*values.shape[:-1], nodes, 3), velocity.T.reshape(*values.shape[:-1], nodes, 3)


def between_nodes(shares: Floats, nodes: int) -> Floats:
    """(..., nodes) weights that give a flight's value at (...) shares of its duration."""
    return chebyshev.chebvander(2 * shares.clip(-0.1, 1.1) - 1, nodes - 1) @ _collocation(nodes)[1]


@cache
def _collocation(nodes: int) -> tuple[Floats, Floats, Floats]:
    """The nodes from 0 to 1, and the matrices from values there to coefficients, and to integrals from 0."""
    x = chebyshev.chebpts2(nodes)
    to_coefficients = np.linalg.inv(chebyshev.chebvander(x, nodes - 1))
    integral = chebyshev.chebvander(x, nodes) @ chebyshev.chebint(to_coefficients, lbnd=-1) / 2
    return (x + 1) / 2, to_coefficients, integral
