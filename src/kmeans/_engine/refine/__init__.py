"""Ways out of a poor optimum, by the name that `refine` gives them."""

from collections.abc import Callable

from ..._checks.parameters import Random
from .climb import Climb
from .swap import swap
from .thorough import thorough

# The random state is made only if it is needed.
Refiner = Callable[[Climb, Callable[[], Random]], None]

REFINERS: dict[str, Refiner | None] = {
    "none": None,
    "swap": lambda climb, _: swap(climb),
    "thorough": lambda climb, random: thorough(climb, random()),
}
