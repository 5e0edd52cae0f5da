"""The limit on threads. OpenMP does not see a container's CPU quota, and joblib loads slowly."""

import os
from contextlib import suppress

from kmeans_core import native, unbound

# For cgroups v2 and v1, the files that together hold the quota and its period.
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")


def _read_words(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.read().split()


def usable_cpus(cgroups: str = "/sys/fs/cgroup") -> int:
    """Count the CPUs as joblib does: by affinity, the cgroup's quota and LOKY_MAX_CPU_COUNT."""
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["LOKY_MAX_CPU_COUNT"]))
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # There is no such group, or its quota is "max".
            words = [word for name in names for word in _read_words(f"{cgroups}/{name}")]
            quota, period = map(int, words)
            if quota > 0 and period > 0:
                limits.append(-(-quota // period))
    return max(1, min(limits))


def limit_threads_to_cpus() -> None:
    with unbound():
        native.limit_threads(usable_cpus())
