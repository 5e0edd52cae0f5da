"""Every estimator works inside scikit-learn's own machinery."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import sklearn.cluster
from estimators import ESTIMATORS, bits, make, rows_for
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kmeans
import kmeans.dask

X, Y = make_blobs(300, centers=[[0, 9, 1], [9, 0, 1], [18, 9, 9]], random_state=0)

every_estimator = pytest.mark.parametrize("cls", [*ESTIMATORS, kmeans.dask.KMeans])


@pytest.mark.parametrize(
    "name", ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "kmeans_plusplus"]
)
def test_every_scikit_learn_parameter_and_method_exists(name):
    ours, theirs = getattr(kmeans, name), getattr(sklearn.cluster, name)
    assert set(inspect.signature(theirs).parameters) <= set(inspect.signature(ours).parameters)
    assert {each for each in dir(theirs) if each[0] != "_"} <= set(dir(ours))


@every_estimator
def test_a_search_over_a_pipeline_gives_the_same_in_worker_processes(cls):
    rows = rows_for(cls, X)
    pipeline = make_pipeline(StandardScaler(), make(cls, 3, 0), LogisticRegression())
    grid = {f"{pipeline.steps[1][0]}__n_clusters": [2, 3]}
    alone, parallel = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(rows, Y)
        for n_jobs in (1, 2)
    )
    assert_array_equal(*(each.cv_results_["mean_test_score"] for each in (alone, parallel)))
    assert parallel.best_score_ > 0.95


@every_estimator
def test_a_clone_has_the_parameters_and_not_the_fit(cls):
    model = make(cls, 3, 300).fit(rows_for(cls, X))
    copy = clone(model)
    assert (copy.get_params(), bits(copy)) == (model.get_params(), {})
    assert bits(copy.fit(rows_for(cls, X))) == bits(model)


@every_estimator
@pytest.mark.parametrize("library", [pd, pl])
def test_frames_go_in_and_come_out(cls, library):
    columns = dict(zip("abc", rows_for(cls, X).T, strict=False))
    frame, model = library.DataFrame(columns), make(cls, 3, 300)
    distances = model.set_output(transform=library.__name__).fit_transform(frame)
    assert isinstance(distances, library.DataFrame)
    assert list(distances.columns) == [f"{cls.__name__.lower()}{j}" for j in range(3)]
    assert model.feature_names_in_.tolist() == list(columns)
    assert_array_equal(distances, make(cls, 3, 300).fit_transform(rows_for(cls, X)))
    assert isinstance(model.nearest_centers(frame)[0], np.ndarray)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(library.DataFrame({name * 2: each for name, each in columns.items()}))


@every_estimator
def test_weights_are_routed_through_a_pipeline(cls):
    rows, weights = rows_for(cls, X), np.arange(300) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        model = make(cls, 3, 300).set_fit_request(sample_weight=True)
        make_pipeline(model).fit(rows, sample_weight=weights)
    assert bits(model) == bits(make(cls, 3, 300).fit(rows, sample_weight=weights))
