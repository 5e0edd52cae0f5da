"""Indexes that outlast a query, since preparing many centres takes longer than a small batch does.

A user may edit `cluster_centers_` in place, through any view of its memory. Nothing short of
reading it all can notice that, so an index is built on a copy, and each use compares the two.

An index is filed under the identity of its array and goes when the array does. No model refers to
it, so it is in no pickle or copy. There is no lock: threads that race only repeat some work.
"""

import weakref
from typing import Any, NamedTuple

from numpy.typing import NDArray

from kmeans_core import native

# With fewer values, the check can cost a small batch more than it saves.
MIN_VALUES = 1 << 14
# The copy, the float64 centres and a screen take 16 to 20 bytes a value, so this is about the
# 256 MB that a fit may take for its own speed structures.
MAX_VALUES = 1 << 24
# One row is measured directly in less time than the centres are compared. Above the upper limit,
# preparing takes a few percent of the search.
MIN_ROWS, MAX_ROWS = 2, 4096


class _Entry(NamedTuple):
    owner: "weakref.ref[NDArray[Any]]"  # Its callback removes the entry.
    settings: object = None
    snapshot: NDArray[Any] | None = None
    center_index: native.CenterIndex | None = None


_entries: dict[int, _Entry] = {}


def index_for(
    centers: NDArray[Any], metric: tuple[str, float], n_rows: int, n_threads: int
) -> native.CenterIndex:
    """Return an index of the centres as they are now, for one query of `n_rows` rows.

    It is kept from the second query on, so a model that is asked once pays for no copy.
    """
    is_worth_keeping = MIN_ROWS <= n_rows <= MAX_ROWS and MIN_VALUES <= centers.size <= MAX_VALUES
    if not (is_worth_keeping and centers.flags.forc):
        return native.CenterIndex(centers, metric, copy=False)
    key, settings = id(centers), (metric, native.simd_level())
    entry = _entries.get(key)
    if entry and entry.snapshot is None:
        snapshot = centers.copy("K")
        index = native.CenterIndex(snapshot, metric, copy=False)
        _entries[key] = _Entry(entry.owner, settings, snapshot, index)
        return index
    if (
        entry
        and entry.center_index
        and entry.snapshot is not None
        and entry.settings == settings
        and native.are_identical(centers, entry.snapshot, n_threads)
    ):
        return entry.center_index
    remove = _entries.pop  # The module's names may be gone when the last array is.
    _entries[key] = _Entry(weakref.ref(centers, lambda _: remove(key, None)))
    return native.CenterIndex(centers, metric, copy=False)
