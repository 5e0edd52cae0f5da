"""How much memory the speed structures may take."""

from pathlib import Path

import psutil

MEGABYTE = 1 << 20

# Asking the system costs more than a small fit, and any machine has this much.
ALWAYS_FREE = 32 * MEGABYTE

_CGROUP = Path("/sys/fs/cgroup")


class NotEnoughMemoryError(MemoryError, ValueError):
    """The algorithm that was asked for by name cannot fit."""


def _container_headroom() -> float:
    try:
        limit = int((_CGROUP / "memory.max").read_text())
        usage = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        return limit - int(usage["anon"])
    except (OSError, ValueError):  # no container, or no limit
        return float("inf")


def free_bytes() -> float:
    return min(float(psutil.virtual_memory().available), _container_headroom())


def fits(n_bytes: float) -> bool:
    return n_bytes <= ALWAYS_FREE or n_bytes <= free_bytes()


def budget(n_samples: int, data_bytes: int) -> float:
    """What "auto" may add, if that much is free."""
    return 32 * n_samples + max(256 * MEGABYTE, data_bytes / 3)
