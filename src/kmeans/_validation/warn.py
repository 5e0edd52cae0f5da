"""Warnings that point at the user's own line, however deep they arise."""

import inspect
import warnings


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning from the innermost frame that is outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "kmeans":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
