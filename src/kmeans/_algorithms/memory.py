"""How much memory the speed structures may take."""

from collections.abc import Iterator
from pathlib import Path

import psutil

MEGABYTE = 1 << 20

# Asking the system costs more than a small fit, and any machine has this much.
ALWAYS_FREE = 32 * MEGABYTE

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

# By the controllers of a hierarchy, in versions 2 and 1: the file of its limit, and the statistics
# of what cannot be dropped. Pages of mapped files can, so they do not count.
_ACCOUNTS = {
    "": ("memory.max", ("anon", "shmem")),
    "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


class NotEnoughMemoryError(MemoryError, ValueError):
    """The algorithm that was asked for by name cannot fit."""


def _container_headrooms() -> Iterator[float]:
    """In this process's control group, and in each above it that can be seen."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers not in _ACCOUNTS:
            continue
        limit_file, held = _ACCOUNTS[controllers]
        own = Path(path.lstrip("/"))
        for group in (_CGROUPS / controllers / each for each in (own, *own.parents)):
            try:
                limit = int((group / limit_file).read_text())
                usage = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # out of sight, or without a limit
                continue
            yield limit - sum(int(usage.get(name, 0)) for name in held)


def _process_headrooms() -> Iterator[float]:
    """Under `ulimit -d` and `ulimit -v`, where the system tells of them."""
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        for resource, usage in (psutil.RLIMIT_DATA, "data"), (psutil.RLIMIT_AS, "vms"):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - getattr(process.memory_info(), usage)


def free_bytes() -> float:
    available = float(psutil.virtual_memory().available)
    return min([available, *_container_headrooms(), *_process_headrooms()])


def fits(n_bytes: float) -> bool:
    return n_bytes <= ALWAYS_FREE or n_bytes <= free_bytes()


def budget(n_samples: int, data_bytes: int, share: float = 1) -> float:
    """What "auto" may add, if that much is free, for rows that are this share of X."""
    return 32 * n_samples + max(256 * MEGABYTE * share, data_bytes / 3)
