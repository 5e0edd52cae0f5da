"""Runs the k-means tests that ship inside scikit-learn against our classes."""

import importlib.util
from unittest import mock

import numpy as np
import pytest
import sklearn.cluster
from estimators import VARIANTS
from sklearn.utils.estimator_checks import parametrize_with_checks

import kmeans
import kmeans.dask

REPLACED = ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "k_means", "kmeans_plusplus"]

SKIPPED = {
    "they call scikit-learn's private functions or attributes": [
        "test_relocate_empty_clusters",
        "test_kmeans_init_auto_with_initial_centroids",
        "test_euclidean_distance",
        "test_inertia",
        "test_n_init_auto",
        "test_is_same_clustering",
        "test_sample_weight_init",
        "test_sample_weight_zero",
        "test_minibatch_update_consistency",
        "test_minibatch_reassign",
        "test_minibatch_kmeans_init_size",
    ],
    "verbose shows a progress bar, not scikit-learn's text": [
        "test_kmeans_verbose",
        "test_minibatch_declared_convergence",
    ],
}


def adapted_tests(module_name):
    spec = importlib.util.find_spec(module_name)
    module = importlib.util.module_from_spec(spec)
    replacements = {name: getattr(kmeans, name) for name in REPLACED}
    with mock.patch.multiple(sklearn.cluster, **replacements):
        spec.loader.exec_module(module)
    assert all(vars(module).get(name, ours) is ours for name, ours in replacements.items())
    skipped = {name for names in SKIPPED.values() for name in names}
    prefix = "test_bisecting_" if "bisect" in module_name else "test_"
    return {
        name.replace("test_", prefix, 1): test
        for name, test in vars(module).items()
        if name.startswith("test_") and name not in skipped
    }


globals().update(adapted_tests("sklearn.cluster.tests.test_k_means"))
globals().update(adapted_tests("sklearn.cluster.tests.test_bisect_k_means"))


@pytest.fixture(params=[42, 0, 1])
def global_random_seed(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


def expected_failures(estimator):
    failures = dict.fromkeys(
        [
            "check_sample_weight_equivalence_on_dense_data",
            "check_sample_weight_equivalence_on_sparse_data",
        ],
        "draws follow row order, and this check shuffles the weighted rows",
    )
    if hasattr(estimator, "predict_proba"):
        failures |= dict.fromkeys(
            ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
            "this check takes whatever has predict_proba for a classifier",
        )
    if getattr(estimator, "metric", None) == "precomputed":
        failures |= dict.fromkeys(
            ["check_clustering", "check_estimators_nan_inf"],
            "this check passes coordinates, not distances",
        )
    return failures


@pytest.mark.filterwarnings("ignore:Number of distinct clusters", "ignore:.*run together")
@parametrize_with_checks(
    [
        kmeans.KMeans(3, n_init=2),
        kmeans.dask.KMeans(3),
        kmeans.KMedoids(3, metric="precomputed"),
        *(cls(3) for cls in VARIANTS),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)
