"""Checks of scalar parameters. Each `as_*` function returns a plain value, or raises."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, NoReturn, Union

import numpy as np

# The names are quoted because numpy.random is slow to import, and a `Codebook` does not need it.
RandomSource = Union["np.random.Generator", "np.random.RandomState"]


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. Like scikit-learn's, it is both kinds of error."""


def raise_invalid(name: str, value: object, expected: str) -> NoReturn:
    message = f"The {name!r} parameter must be {expected}. Got {value!r} instead."
    raise InvalidParameterError(message)


def as_count(name: str, value: Any, minimum: int = 1, alternative: str = "") -> int:
    """Return an int of at least `minimum`. `alternative` ends the message, as in ", or None"."""
    # The exact type is tested first, because a test against an abstract class is slow.
    if not (type(value) is int or isinstance(value, Integral)) or value < minimum:
        raise_invalid(name, value, f"an int of at least {minimum}{alternative}")
    return int(value)


def as_nonnegative(name: str, value: Any) -> float:
    if not (type(value) is float or isinstance(value, Real)) or not 0 <= float(value) < math.inf:
        raise_invalid(name, value, "a finite number of at least 0")
    return float(value)


def as_number(name: str, value: Any, is_valid: Callable[[float], bool], expected: str) -> float:
    if not (isinstance(value, Real) and is_valid(float(value))):
        raise_invalid(name, value, expected)
    return float(value)


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise_invalid(name, value, "True or False")
    return bool(value)


def as_verbose(value: Any) -> bool:
    return bool(value if isinstance(value, np.bool_) else as_count("verbose", value, 0))


def as_option(name: str, value: Any, options: Collection[str], alternative: str = "") -> str:
    if not isinstance(value, str) or value not in options:
        raise_invalid(name, value, f"one of {', '.join(map(repr, options))}{alternative}")
    return str(value)


def as_n_threads(n_threads: Any) -> int:
    """Return the thread count as the core takes it, where 0 means every usable thread."""
    if n_threads is None or (isinstance(n_threads, Integral) and n_threads == -1):
        return 0
    # The cap keeps the count within a C int.
    return min(as_count("n_threads", n_threads, alternative=", -1 or None"), 1 << 20)


def check_seed(random_state: Any) -> None:
    if not (
        random_state is None
        or isinstance(random_state, np.random.Generator | np.random.RandomState)
    ):
        as_count("random_state", random_state, 0, ", a RandomState, a Generator or None")


def as_rng(random_state: Any) -> RandomSource:
    """Return a generator. Callers use only `random`, the one method whose stream NumPy keeps."""
    check_seed(random_state)
    if random_state is None:
        return np.random.mtrand._rand  # As in scikit-learn, `np.random.seed` then fixes the result.
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return random_state
    return np.random.default_rng(random_state)
