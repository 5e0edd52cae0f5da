"""Starting centres, by the name that `init` gives them."""

from collections.abc import Callable

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from . import direct, sampled

# Gives `count` centres that are to stand beside the fixed ones.
Seeder = Callable[[FitData, int, FloatArray, RandomSource], FloatArray]

SEEDERS: dict[str, Seeder] = {
    "k-means++": direct.plusplus,
    "k-means||": sampled.parallel_plusplus,
    "random": direct.forgy,
    "random-partition": direct.random_partition,
    "maximin": direct.maximin,
    "bradley-fayyad": sampled.bradley_fayyad,
    "hierarchical": sampled.hierarchical,
}
