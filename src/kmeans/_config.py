"""The version, and a report on this build and machine."""

import platform
from importlib.metadata import version

from kmeans_core import native

__version__ = version("kmeans-core")


def show_config() -> None:
    """Print the SIMD level in use, the number of threads, and how the library was built."""
    levels = native.simd_levels()
    settings = {
        "version": __version__,
        "machine": platform.machine(),
        "SIMD level": native.simd_level(),
        "levels built": ", ".join(levels),
        "levels this CPU runs": ", ".join(filter(levels.get, levels)),
        "8-bit screen": "yes" if native.simd_has_int8() else "no",
        "OpenMP": "yes" if native.has_openmp() else "no",
        "threads": native.usable_threads(),
    }
    for name, value in settings.items():
        print(f"{name}: {value}")
