"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000): one split after another."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from ..lloyd import FitResult, StoppingCriteria, result_of, run_lloyd

# A large cluster's split is first tried on this many of its rows, from its start and some random
# ones. The best leaves few steps for all the rows.
_SAMPLE, _MIN_SAMPLED = 1024, 4096
_MORE_TRIES = 5


@dataclass(slots=True)
class Node:
    center: FloatArray
    size: int
    weight: float
    inertia: float
    rows: NDArray[np.int64] | None  # until it is split
    children: tuple[int, int] = (-1, -1)
    n_iter: int = 0


STRATEGIES: dict[str, Callable[[Node], float]] = {
    "biggest_inertia": lambda node: node.inertia,
    "largest_cluster": lambda node: node.weight,
}


@dataclass(slots=True)
class Bisector:
    root: FitData | None  # until it is split, after which its speed structures are of no use
    source_for: Callable[[NDArray[np.int64]], FitData]
    starts: Callable[[FitData], Iterable[FloatArray]]
    criteria: StoppingCriteria
    random: RandomSource
    may_sample: bool
    nodes: list[Node] = field(default_factory=list)

    def grow(
        self, k: int, priority: Callable[[Node], float], on_split: Callable[[], object]
    ) -> list[Node]:
        """Stops short of k leaves if none is left that can be split."""
        self._plant()
        waiting = [(0.0, 0)]
        while waiting and len(self.nodes) < 2 * k - 1:
            node = self.nodes[heapq.heappop(waiting)[1]]
            if node.inertia > 0 and self._split(node):
                for child in node.children:
                    heapq.heappush(waiting, (-priority(self.nodes[child]), child))
                on_split()
        return self.nodes

    def _plant(self) -> None:
        assert self.root is not None
        whole, first_row = self.root.clustering(1, 0), self.root.take(np.zeros(1, np.int64))
        mean = result_of(whole, run_lloyd(whole, first_row, StoppingCriteria(1, 0)))
        self._adopt(mean, np.arange(self.root.n_rows))

    def _adopt(self, result: FitResult, rows: NDArray[np.int64]) -> None:
        costs = result.costs
        for j, center in enumerate(result.centers):
            members = rows.compress(costs.labels == j)
            self.nodes.append(
                Node(center, len(members), result.weights[j], costs.inertia[j], members)
            )

    def _split(self, node: Node) -> bool:
        assert node.rows is not None
        data, self.root = self.root or self.source_for(node.rows), None
        if data.n_positive_weight < 2:
            return False
        clustering = data.clustering(2, 0)
        runs = (
            result_of(clustering, run_lloyd(clustering, start, self.criteria))
            for start in self._starts_for(data)
        )
        best = min(runs, key=lambda result: result.costs.total)
        if not best.weights.all():
            return False
        node.children = (len(self.nodes), len(self.nodes) + 1)
        node.n_iter = len(best.run_info.history)
        self._adopt(best, node.rows)
        node.rows = None
        return True

    def _starts_for(self, data: FitData) -> Iterator[FloatArray]:
        if data.n_positive_weight <= _MIN_SAMPLED or not self.may_sample:
            yield from self.starts(data)
            return
        sample = data.sample(data.stratified_sample(self.random.random(_SAMPLE)), None, 2)
        rehearsal = sample.clustering(2, 0)
        for start in self.starts(data):
            tries = [
                start,
                *(sample.take(sample.draw_rows(self.random.random(2))) for _ in range(_MORE_TRIES)),
            ]
            runs = (
                result_of(rehearsal, run_lloyd(rehearsal, each, self.criteria)) for each in tries
            )
            yield min(runs, key=lambda result: result.costs.total).centers
