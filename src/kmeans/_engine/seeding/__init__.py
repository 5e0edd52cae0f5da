"""Starting centres, by the name that `init` gives them."""

from collections.abc import Callable

from ..._checks.data import Floats
from ..._checks.parameters import Random
from ..source import Source
from . import direct, sampled

# Gives `count` centres that are to stand beside the fixed ones.
Seeder = Callable[[Source, int, Floats, Random], Floats]

SEEDERS: dict[str, Seeder] = {
    "k-means++": direct.plusplus,
    "k-means||": sampled.parallel_plusplus,
    "random": direct.forgy,
    "random-partition": direct.random_partition,
    "maximin": direct.maximin,
    "bradley-fayyad": sampled.bradley_fayyad,
    "hierarchical": sampled.hierarchical,
}
