"""Compares faiss IVF indexes by the training of their centres: ivf.py [VECTORS.npy] [--lists K]."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import faiss
import numpy as np
from benchmarks import data

import kmeans

N_QUERIES, N_NEIGHBORS, N_PROBES = 1000, 10, (1, 8, 32)

Trainer = Callable[[Any, np.ndarray], None]


def train_by_faiss(index: Any, X: np.ndarray) -> None:
    index.train(X)


def train_by(estimator: Any, index: Any, X: np.ndarray, **params: Any) -> None:
    index.quantizer.add(estimator(index.nlist, random_state=0, **params).fit(X).cluster_centers_)
    index.train(X)  # It keeps a quantizer that is full.


TRAINERS: dict[str, Trainer] = {
    "faiss's `train`": train_by_faiss,
    "`KMeans`": partial(train_by, kmeans.KMeans),
    "`MiniBatchKMeans`": partial(train_by, kmeans.MiniBatchKMeans, compute_labels=False),
    "`HierarchicalKMeans`": partial(train_by, kmeans.HierarchicalKMeans),
}


def hold_out(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to index, and queries that are not among them, as faiss wants them."""
    is_query = np.random.default_rng(0).permutation(len(vectors)) < N_QUERIES
    X, queries = vectors[~is_query], vectors[is_query]
    return np.ascontiguousarray(X, "f4"), np.ascontiguousarray(queries, "f4")


def measure(
    train: Trainer, n_lists: int, X: np.ndarray, queries: np.ndarray, neighbors: np.ndarray
) -> list[str]:
    """Build one index, and return the cells of its row in the table."""
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(X.shape[1]), X.shape[1], n_lists)
    time.sleep(0.3)  # lets the last library's threads go to sleep
    start_time = time.perf_counter()
    train(index, X)
    training = time.perf_counter() - start_time
    index.add(X)
    build = time.perf_counter() - start_time
    inertia = -kmeans.KMeans.from_centers(index.quantizer.reconstruct_n(0, n_lists)).score(X)
    imbalance = index.invlists.imbalance_factor()
    cells = [f"{training:.2f} s", f"{build:.2f} s", f"{imbalance:.2f}", f"{inertia:,.0f}"]
    for n_probe in N_PROBES:
        index.nprobe = n_probe
        found = index.search(queries, N_NEIGHBORS)[1]
        cells.append(f"{(neighbors[:, :, None] == found[:, None]).any(axis=2).mean():.1%}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", nargs="?", help="a .npy file; by default, generated clusters")
    parser.add_argument("--lists", type=int, default=1024, help="the number of inverted lists")
    args = parser.parse_args()
    vectors = (
        np.load(args.vectors, mmap_mode="r")
        if args.vectors
        else data.mixture(100_000, 64, 3000, 0.6, skew=0.7)[0]
    )
    if args.lists < 1:
        parser.error("--lists must be 1 or more")
    if vectors.ndim != 2 or len(vectors) < N_QUERIES + args.lists:
        parser.error(f"need a matrix of {N_QUERIES + args.lists} rows or more: {vectors.shape}")
    X, queries = hold_out(vectors)
    neighbors = faiss.knn(queries, X, N_NEIGHBORS)[1]
    recalls = " | ".join(f"recall, `nprobe={n_probe}`" for n_probe in N_PROBES)
    print(f"| centres from | training | whole build | imbalance | inertia | {recalls} |")
    print("| --- |" + " --: |" * (4 + len(N_PROBES)))
    for name, train in TRAINERS.items():
        cells = measure(train, args.lists, X, queries, neighbors)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
