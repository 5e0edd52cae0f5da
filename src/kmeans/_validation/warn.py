"""Warnings that point at the user's own line, however deep they arise."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ignored: ContextVar[tuple[type[Warning], ...]] = ContextVar("ignored", default=())


@contextmanager
def ignoring(category: type[Warning]) -> Iterator[None]:
    """Drop this package's warnings of a category on this thread. Filters would affect them all."""
    token = _ignored.set((*_ignored.get(), category))
    try:
        yield
    finally:
        _ignored.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning from the innermost frame that is outside this package."""
    if issubclass(category, _ignored.get()):
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "kmeans":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
