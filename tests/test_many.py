"""`fit_many` and `ProductQuantizer`, against direct distances."""

from itertools import product
from unittest import mock

import faiss
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

from kmeans import KMeans, KMeans1D, ProductQuantizer, fit_many
from kmeans._algorithms import product as training
from kmeans_core import native


@pytest.mark.parametrize("shape", [(90, 1), (90, 2), (90, 19), (3000, 30)])
def test_problems_are_exact_and_independent(shape, simd_level):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(2, *shape)), rng.integers(9, size=shape[0])
    options = {"sample_weight": weights, "fixed_centers": X[0, :1], "random_state": 0}
    fits = fit_many(X, 5, **options)
    squared = cdist(X[1], fits.centers[1], "sqeuclidean")
    assert_array_equal(fits.labels[1], squared.argmin(axis=1))
    assert_allclose(fits.inertia[1], weights @ squared.min(axis=1))
    assert_array_equal(fits.centers[1, 0], X[0, 0])
    native.use_simd_level("baseline")
    assert_array_equal(fit_many(X[1:], 5, n_threads=1, **options).centers, fits.centers[1:])


def test_one_feature_is_optimal():
    X = np.random.default_rng(0).normal(size=(5, 7))
    assert_allclose(fit_many(X, 3).inertia, [KMeans1D(3).fit(x[:, None]).inertia_ for x in X])
    x = X[0]
    costs = [
        (x[a == 0] ** 2).sum() + sum(x[a == j].var() * (a == j).sum() for j in set(a) - {0})
        for a in map(np.array, product(range(3), repeat=7))
    ]
    assert_allclose(fit_many(X, 3, fixed_centers=[0]).inertia[0], min(costs))


@pytest.mark.parametrize("d", [1, 2])
def test_a_group_with_few_rows_repeats_its_last_centre(d):
    X = np.array([[1], [7], [1], [9]], ml_dtypes.bfloat16).repeat(d, axis=1)
    fits = fit_many(X, 3, groups=[-1, 4, -1, 4], random_state=0)
    assert fits.groups.tolist() == [-1, 4]
    assert_array_equal(fits.centers[:, 1], fits.centers[:, 2])
    assert_array_equal(fits.centers[[0, 1, 0, 1], fits.labels], X.astype("f4"))
    with pytest.raises(ValueError, match="every row of group 4"):
        fit_many(X, 3, groups=[-1, 4, -1, 4], sample_weight=[1, 0, 1, 0])


@pytest.mark.parametrize("n_codes", [5, 300])
def test_codes_are_nearest_with_ties_to_the_lowest(n_codes, simd_level):
    rng, model = np.random.default_rng(0), ProductQuantizer(2, n_codes)
    model.codebooks_ = 1e6 + rng.integers(9, size=(2, n_codes, 3))
    X = 1e6 + rng.integers(18, size=(500, 6)) / 2 + 1e-7 * rng.integers(2, size=(500, 6))
    expected = cdist(X[:, 3:], model.codebooks_[1], "sqeuclidean").argmin(axis=1)
    assert_array_equal(model.encode(X)[:, 1], expected)


def test_codebooks_decode_alike_in_faiss():
    X = np.random.default_rng(0).random((600, 8), "f4")
    model, peer = ProductQuantizer(2, random_state=0).fit(X), faiss.ProductQuantizer(8, 2, 8)
    faiss.copy_array_to_vector(model.codebooks_.flatten(), peer.centroids)
    assert_array_equal(peer.decode(model.encode(X)), model.decode(model.encode(X)))


def test_the_quantizer_passes_scikit_learn_s_checks():
    failures = {"check_sample_weight_equivalence_on_dense_data": "Seeding is random."}
    check_estimator(ProductQuantizer(1, 4), expected_failed_checks=failures, on_skip=None)


@pytest.mark.parametrize(("refine", "populations"), [("auto", [1]), ("thorough", [1, 8])])
def test_small_fits_use_the_core_s_search(refine, populations):
    X = np.random.default_rng(0).random((300, 2))
    with mock.patch.object(native, "improve_centers", wraps=native.improve_centers) as spy:
        model = KMeans(20, refine=refine, random_state=0, n_threads=2).fit(X)
    assert [call.args[5] for call in spy.call_args_list] == populations
    assert model.inertia_ < KMeans(20, refine="swap", random_state=0).fit(X).inertia_
    native.use_simd_level("baseline")
    assert model.inertia_ == KMeans(20, refine=refine, random_state=0, n_threads=1).fit(X).inertia_


def test_a_large_sample_trains_by_mini_batches_as_well_as_by_a_full_fit():
    X = np.random.default_rng(0).normal(size=(1 << 15, 6)).astype("f4")
    with mock.patch.object(training, "fit_minibatch", wraps=training.fit_minibatch) as fit:
        one, two = (ProductQuantizer(2, 64, random_state=0, n_threads=n).fit(X) for n in (1, 2))
    assert fit.call_count == 4
    assert_array_equal(one.codebooks_, two.codebooks_)
    full = sum(KMeans(64, random_state=0).fit(part).inertia_ for part in np.hsplit(X, 2))
    assert ((one.decode(one.encode(X)) - X) ** 2).sum() < 1.03 * full
