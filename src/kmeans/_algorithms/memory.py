"""How much memory is free, and how much of it the tree, bounds and 8-bit rows may take."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import psutil

MEBIBYTE = 1 << 20

# Asking the system costs more than a small fit, and any machine has this much.
ASSUMED_FREE_BYTES = 32 * MEBIBYTE

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

# For cgroups v2 and v1, by controller name: the files that hold limits, and the statistics of
# memory that cannot be reclaimed. Pages of mapped files can be, so they do not count. Above
# memory.high a process is not killed, but it is throttled almost to a halt.
_CGROUP_FILES = {
    "": (("memory.max", "memory.high"), ("anon", "shmem")),
    "memory": (("memory.limit_in_bytes",), ("total_rss", "total_shmem")),
}


class NotEnoughMemoryError(MemoryError, ValueError):
    """The algorithm that was asked for by name cannot fit."""


def _free_in_cgroups() -> Iterator[float]:
    """Yield the free bytes of this process's control group, and of each visible ancestor."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        limit_files, unreclaimable = _CGROUP_FILES[controllers]
        own = Path(path.lstrip("/"))
        groups = (_CGROUPS / controllers / each for each in (own, *own.parents))
        for group, limit_file in product(groups, limit_files):
            try:
                limit = int((group / limit_file).read_text())
                usage = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # The group is not visible, or has no limit.
                continue
            yield limit - sum(int(usage.get(name, 0)) for name in unreclaimable)


def _free_under_rlimits() -> Iterator[float]:
    """Yield the free bytes under `ulimit -d` and `ulimit -v`, where the system reports them."""
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        for resource, usage in (psutil.RLIMIT_DATA, "data"), (psutil.RLIMIT_AS, "vms"):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - getattr(process.memory_info(), usage)


def free_bytes() -> float:
    available = float(psutil.virtual_memory().available)
    return min([available, *_free_in_cgroups(), *_free_under_rlimits()])


def fits(n_bytes: float) -> bool:
    return n_bytes <= ASSUMED_FREE_BYTES or n_bytes <= free_bytes()


def budget(n_samples: int, data_bytes: int, share: float = 1) -> float:
    """Return the bytes that `algorithm="auto"` may allocate, for rows that are this share of X."""
    return 32 * n_samples + max(256 * MEBIBYTE * share, data_bytes / 3)
