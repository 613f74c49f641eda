"""The exact minimum of a two-label energy, as a minimum cut."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from fmolib.streaks import Floats

UNITS = 10_000  # SciPy's capacities are whole numbers


def cheapest_labels(extra: Floats, pairs: np.ndarray, penalties: Floats) -> np.ndarray:
    """(N,) booleans. Node i pays `extra[i]` more for True, and each of (2, M) `pairs` its penalty for differing."""
    count = len(extra)
    nodes, source, sink = np.arange(count), count, count + 1
    tails = np.concatenate([*pairs, np.where(extra < 0, source, nodes)])
    heads = np.concatenate([*pairs[::-1], np.where(extra < 0, nodes, sink)])
    capacities = np.round(UNITS * np.concatenate([penalties, penalties, np.abs(extra)])).astype(np.int32)
    graph = coo_array((capacities, (tails, heads)), shape=(count + 2, count + 2)).tocsr()
    spare = graph - maximum_flow(graph, source, sink).flow
    return np.isin(nodes, breadth_first_order(spare > 0, source, return_predecessors=False))
