"""Checks of scalar parameters."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from sklearn.utils import check_random_state

RandomSource = np.random.Generator | np.random.RandomState


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. Like scikit-learn's, it is both kinds of error."""


def refuse(name: str, value: object, expected: str) -> NoReturn:
    raise InvalidParameterError(
        f"The {name!r} parameter must be {expected}. Got {value!r} instead."
    )


def as_count(name: str, value: Any, least: int = 1, alternative: str = "") -> int:
    if not (type(value) is int or isinstance(value, Integral)) or value < least:
        refuse(name, value, f"an int of at least {least}{alternative}")
    return int(value)


def as_nonnegative(name: str, value: Any) -> float:
    if not (type(value) is float or isinstance(value, Real)) or not 0 <= float(value) < math.inf:
        refuse(name, value, "a finite number of at least 0")
    return float(value)


def as_number(name: str, value: Any, is_valid: Callable[[float], bool], expected: str) -> float:
    if not (isinstance(value, Real) and is_valid(float(value))):
        refuse(name, value, expected)
    return float(value)


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(name, value, "True or False")
    return bool(value)


def as_verbose(value: Any) -> bool:
    return bool(value if isinstance(value, np.bool_) else as_count("verbose", value, 0))


def as_option(name: str, value: Any, options: Collection[str], alternative: str = "") -> str:
    if not isinstance(value, str) or value not in options:
        refuse(name, value, f"one of {', '.join(map(repr, options))}{alternative}")
    return str(value)


def as_n_threads(n_threads: Any) -> int:
    """0 stands for every usable thread."""
    if n_threads is None or (isinstance(n_threads, Integral) and n_threads == -1):
        return 0
    return min(as_count("n_threads", n_threads, alternative=", or None"), 1 << 20)


def check_seed(random_state: Any) -> None:
    if not (random_state is None or isinstance(random_state, RandomSource)):
        as_count("random_state", random_state, 0, ", a RandomState, a Generator or None")


def as_rng(random_state: Any) -> RandomSource:
    """Callers draw with `random` alone, the one method whose stream NumPy keeps stable."""
    check_seed(random_state)
    if random_state is None:
        global_state: np.random.RandomState = check_random_state(None)
        return global_state
    return (
        random_state
        if isinstance(random_state, RandomSource)
        else np.random.default_rng(random_state)
    )
