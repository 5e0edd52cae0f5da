"""The seeding methods, by the name that `init` gives them.

A new method is a `Seeder` with an entry in `SEEDERS`. One that clusters samples belongs in
`sampled`, and may call `fit_best_of` and `run_lloyd` on `data.sample(...)`.
"""

from collections.abc import Callable

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from . import direct, sampled

# seeder(data, count, fixed, rng) returns centres of shape (count, n_features) to add to `fixed`.
Seeder = Callable[[FitData, int, FloatArray, RandomSource], FloatArray]

# These need only `FitDataLike`, so they see every row of distributed data. Others see a sample.
DISTRIBUTED_SEEDERS = {"k-means||": sampled.kmeans_parallel}

SEEDERS: dict[str, Seeder] = {
    "auto": direct.kmeans_plusplus,  # where `divisive_start`, which is tried first, declines
    "k-means++": direct.kmeans_plusplus,
    **DISTRIBUTED_SEEDERS,
    "random": direct.forgy,
    "random-partition": direct.random_partition,
    "maximin": direct.maximin,
    "bradley-fayyad": sampled.bradley_fayyad,
    "hierarchical": sampled.hierarchical,
}

# Their starts vary enough to be worth several runs.
RANDOM_INITS = ("random", "random-partition")
