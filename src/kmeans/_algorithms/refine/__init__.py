"""Ways out of a poor optimum, by the name that `refine` gives them."""

from collections.abc import Callable

from ..._validation.parameters import RandomSource
from .local_search import LocalSearch
from .swap import swap
from .thorough import thorough

# The random state is made only if it is needed.
Refiner = Callable[[LocalSearch, Callable[[], RandomSource]], None]

REFINERS: dict[str, Refiner | None] = {
    "none": None,
    "swap": lambda search, _: swap(search),
    "thorough": lambda search, random: thorough(search, random()),
}
