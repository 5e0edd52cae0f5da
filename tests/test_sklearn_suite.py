"""Runs the k-means tests that ship inside scikit-learn against our classes.

Only those named in sklearn_adopted.txt run, so a test that a later release adds cannot break ours.
"""

import ast
import importlib.util
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import sklearn.cluster
from estimators import VARIANTS
from sklearn.utils.estimator_checks import estimator_checks_generator

import kmeans
import kmeans.dask

REPLACED = ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "k_means", "kmeans_plusplus"]

ADOPTED = set(Path(__file__).with_name("sklearn_adopted.txt").read_text("utf-8").splitlines())

LEFT_OUT = {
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
        "test_kmeans_tol_scaled_by_mean_feature_variance",
        "test_kmeans_blas_limited_in_openmp_loop",
        "test_kmeans_plusplus_sample_candidates",
        "test_kmeans_plusplus_sample_candidates_rounding",
    ],
    "64-bit sparse indices are accepted": ["test_kmeans_plusplus_sparse_int64_indices"],
    "verbose shows a progress bar, not scikit-learn's text": ["test_kmeans_verbose"],
    "on 100 rows, the search phase outlasts max_iter=10, since patience counts whole passes": [
        "test_minibatch_declared_convergence",
    ],
}


def is_unadopted_test(node):
    name = getattr(node, "name", "")
    return name.startswith("test_") and name not in ADOPTED


def adapted_tests(module_name, prefix):
    """Run the module with our classes in place, and return its adopted tests under this prefix."""
    path = importlib.util.find_spec(module_name).origin
    tree = ast.parse(Path(path).read_bytes())
    # The others are not even defined, because their decorators may call our classes.
    tree.body = [node for node in tree.body if not is_unadopted_test(node)]
    namespace = {"__name__": module_name}
    replacements = {name: getattr(kmeans, name) for name in REPLACED}
    with mock.patch.multiple(sklearn.cluster, **replacements):
        exec(compile(tree, path, "exec"), namespace)
    assert all(namespace.get(name, ours) is ours for name, ours in replacements.items())
    tests = {name: test for name, test in namespace.items() if name.startswith("test_")}
    assert tests
    return {name.replace("test_", prefix, 1): test for name, test in tests.items()}


globals().update(adapted_tests("sklearn.cluster.tests.test_k_means", "test_"))
globals().update(adapted_tests("sklearn.cluster.tests.test_bisect_k_means", "test_bisecting_"))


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


def adopted_checks(*estimators):
    for estimator in estimators:
        failures = expected_failures(estimator)
        for instance, check in estimator_checks_generator(estimator):
            name = getattr(check, "func", check).__name__
            marks = [pytest.mark.xfail(reason=failures[name])] if name in failures else []
            if name in ADOPTED:
                yield pytest.param(instance, check, marks=marks, id=f"{estimator}-{name}")


CHECKS = list(
    adopted_checks(
        kmeans.KMeans(3, n_init=2),
        kmeans.dask.KMeans(3),
        kmeans.KMedoids(3, metric="precomputed"),
        *(cls(3) for cls in VARIANTS),
    )
)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters", "ignore:.*run together")
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_estimator_checks(estimator, check):
    check(estimator)
