"""The compiled core of `kmeans`. It is not a public interface, and needs NumPy alone."""

import os

from ._runtime import resetting_at_fork, unbound

with resetting_at_fork(), unbound():  # OpenMP reads its settings as it is loaded.
    from . import _native as native

__all__ = ["native", "unbound"]


def _best_simd_level(cap: str | None) -> str:
    """Return the highest level that this processor supports, up to `cap` if there is one."""
    levels = native.simd_levels()
    names = list(levels)
    if cap:
        if cap not in levels:
            raise ValueError(f"KMEANS_SIMD is {cap!r}; this build has {', '.join(names)}.")
        names = names[: names.index(cap) + 1]
    return [name for name in names if levels[name]][-1]


native.use_simd_level(_best_simd_level(os.environ.get("KMEANS_SIMD", "").strip().lower()))

# OpenMP's threads do not survive a fork, and a child would wait for them forever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=native.before_fork, after_in_child=native.after_fork_in_child)
