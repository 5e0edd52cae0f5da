"""Times the jobs that have no peer at this size, with default settings: scale.py."""

from functools import partial

import dask.array as da
from benchmarks import data, jobs

import kmeans
import kmeans.dask


def main() -> None:
    X = data.mixture(10**6, 16, 12, 0.2, skew=0.5)[0]
    small, lazy = data.mixture(10**5, 16, 100, 0.2, skew=0.5)[0], da.from_array(X, (10**5, 16))
    equal = kmeans.ConstrainedKMeans(100, size_min=1000, size_max=1000, random_state=0)
    cases = {
        "`ConstrainedKMeans`, 100 equal clusters of 100,000 rows": partial(equal.fit, small),
        "`kmeans.dask.KMeans`, 10 blocks, local scheduler": partial(
            kmeans.dask.KMeans(12, random_state=0).fit, lazy
        ),
    }
    for name in "KMeans", "KMedians", "KMedoids", "FuzzyCMeans", "KHarmonicMeans", "TrimmedKMeans":
        cases[f"`{name}`"] = partial(getattr(kmeans, name)(12, random_state=0).fit, X)
    for method in "silhouette", "elbow", "gap":
        choose = partial(kmeans.choose_k, X, range(2, 21), method, random_state=0, verbose=0)
        cases[f"`choose_k` by {method}, k = 2 to 20"] = choose
    print("| job | time |\n| --- | --: |")
    for name, call in cases.items():
        print(f"| {name} | {jobs.best_time(call):.2f} s |", flush=True)


if __name__ == "__main__":
    main()
