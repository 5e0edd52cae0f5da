"""Training of a product quantiser: one k-means fit for each subspace, on one sample of the rows."""

import numpy as np

from .._data.view import DataView, FloatArray, as_data_view
from .._validation.parameters import RandomSource
from .fit_data import FitData
from .initializer import Initializer
from .many import fit_problems
from .sampling import new_seed
from .variants.minibatch import MiniBatchParams, fit_minibatch

# More rows than this for each centre hardly lower the error.
_ROWS_PER_CODE = 512

# From this many rows, mini-batches reach the error of a full fit in a tenth of its time.
_MIN_MINI_BATCH_ROWS, _MIN_MINI_BATCH_ROWS_PER_CODE = 1 << 15, 64
_MINI_BATCH = MiniBatchParams(
    batch_size=None, init_size=None, max_iter=100, patience=6, tol=0, reassignment_ratio=0.01
)

# The sample is copied by subspace, this many values at a time: 16 MB of float32.
_VALUES_PER_BATCH = 1 << 22


def train_codebooks(data: FitData, n_subspaces: int, n_codes: int, rng: RandomSource) -> FloatArray:
    """Return centres of shape (n_subspaces, n_codes, n_features // n_subspaces)."""
    sample, seed = data.sample_by_weight(_ROWS_PER_CODE * n_codes, rng), new_seed(rng)
    n_rows, width = sample.shape[0], data.n_features // n_subspaces
    rows, no_centers = sample.stored_rows(np.arange(n_rows)), np.empty((0, width))
    step, codebooks = max(1, _VALUES_PER_BATCH // (n_rows * width)), []
    is_large = n_rows >= max(_MIN_MINI_BATCH_ROWS, _MIN_MINI_BATCH_ROWS_PER_CODE * n_codes)
    for first in range(0, n_subspaces, step):
        count = min(step, n_subspaces - first)
        columns = sample.matrix[rows, first * width : (first + count) * width]
        stack = columns.reshape(n_rows, count, width).swapaxes(0, 1).reshape(-1, width)
        if is_large and width > 1:
            for subspace in np.split(stack, count):
                part = as_data_view(subspace, sample.weights)
                codebooks.append(_fit_by_batches(part, n_codes, seed, data.n_threads)[None])
            continue
        weights = None if sample.weights is None else np.tile(sample.weights, count)
        view, sizes = as_data_view(stack, weights), np.full(count, n_rows)
        codebooks.append(fit_problems(view, sizes, n_codes, no_centers, seed, data.n_threads)[0])
    return np.concatenate(codebooks)


def _fit_by_batches(view: DataView, k: int, seed: int, n_threads: int) -> FloatArray:
    initializer = Initializer(view, k, "auto", 1, seed)
    data = FitData(view, n_threads)
    return fit_minibatch(data, k, initializer, _MINI_BATCH, verbose=False).centers
