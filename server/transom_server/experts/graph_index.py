"""Approximate neighbours for large galleries, by pynndescent."""

from importlib.util import find_spec
from threading import Lock

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_protocol.errors import UsageError

MIN_VECTORS = 10_000
"""Fewer are searched exactly: a graph would save too little to be worth its misses."""


def require_graph_index() -> None:
    if find_spec("pynndescent") is None:
        raise UsageError("the approximate index needs pynndescent: install Transom with its `index` extra")


class GraphIndex:
    """A neighbour graph over unit vectors. It is a cache: built for one gallery, and never stored."""

    def __init__(self, vectors: Floats) -> None:
        from pynndescent import NNDescent  # Importing it compiles for many seconds.

        self._graph = NNDescent(vectors, metric="euclidean", random_state=0, n_jobs=1)
        self._lock = Lock()  # Queries share the graph's table of visited nodes.
        self.nearest(vectors[:1], 1)  # The first query compiles; a visitor should not wait for that.

    def nearest(self, queries: Floats, k: int) -> tuple[Indices, Floats]:
        """As `knn.nearest`, but it may miss a neighbour."""
        with self._lock:
            rows, distances = self._graph.query(np.ascontiguousarray(queries), k)
        return rows, 1 - distances**2 / 2
