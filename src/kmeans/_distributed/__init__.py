"""K-means on rows that are split into partitions, by map and reduce, on any `Executor`.

Each operation is one function of a partition. Its results have a `merge` method that is exact and
independent of order, so the reduced result has the bits that all the rows would give in memory.
"""
