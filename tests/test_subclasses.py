"""A subclass keeps its own state through fits, copies and pickles."""

import copy
import io
import pickle

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from estimators import ESTIMATORS, rows_for
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone

import kmeans
import kmeans.dask

X = np.random.default_rng(0).normal(size=(60, 2)) + np.tile(20 * np.eye(2), (30, 1))

estimators = pytest.mark.parametrize("cls", [*ESTIMATORS, kmeans.dask.KMeans])


def through_joblib(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    return joblib.load(io.BytesIO(file.getvalue()))


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


copiers = pytest.mark.parametrize(
    "copier", [copy.copy, copy.deepcopy, through_pickle, through_joblib]
)


class Slotted(kmeans.KMeans):
    __slots__ = ("note", "unset")


class OwnState(kmeans.KMeans):
    def __getstate__(self):
        return dict(vars(self))


class OwnStateWithSlots(Slotted):
    def __getstate__(self):
        return object.__getstate__(self)


class EditedState(Slotted):
    def __getstate__(self):
        return super().__getstate__() | {"note": self.note.encode()}

    def __setstate__(self, state):
        super().__setstate__(state)
        self.note = state["note"].decode()


class OwnLoading(kmeans.KMeans):
    def __setstate__(self, state):
        vars(self).update(state)


class OwnStateOnDask(OwnState, kmeans.dask.KMeans):
    pass


class SlottedOnDask(kmeans.dask.KMeans):
    __slots__ = ("note",)


class ClosesItsFile:
    def __getstate__(self):
        return vars(self) | {"file": None}

    def __setstate__(self, state):
        vars(self).update(state, file="reopened")


class MixinLast(kmeans.KMeans, ClosesItsFile):
    pass


@estimators
def test_a_fit_keeps_what_a_subclass_set_before_it(cls):
    class Scaled(cls):
        def fit(self, X, y=None, sample_weight=None):
            self.mean_ = self._scale_ = X.mean()
            return super().fit(X / self.mean_, y, sample_weight)

    rows = rows_for(cls, X)
    model = Scaled(2, random_state=0)
    for method in (model.fit, model.fit_predict, model.fit_transform):
        method(rows)
        assert model.mean_ == model._scale_ == rows.mean()
    assert vars(clone(model)) == vars(Scaled(2, random_state=0))


def test_a_stream_keeps_what_a_subclass_set_before_it():
    class Counting(kmeans.MiniBatchKMeans):
        def partial_fit(self, X):
            self.n_rows_ = getattr(self, "n_rows_", 0) + len(X)
            return super().partial_fit(X)

    assert Counting(2, random_state=0).partial_fit(X).partial_fit(X).n_rows_ == 2 * len(X)


@estimators
def test_a_refit_leaves_nothing_of_the_last_fit(cls):
    rows = rows_for(cls, X)
    model = cls(3, random_state=0).fit(pd.DataFrame(rows).add_prefix("x"))
    model.set_params(n_clusters=2).fit(rows)
    assert_equal(vars(model), vars(clone(model).fit(rows)))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_fit_without_labels_leaves_none_from_the_last_fit(method):
    model = kmeans.MiniBatchKMeans(2, random_state=0).fit(X).set_params(compute_labels=False)
    fresh = clone(model).fit(X)
    assert vars(getattr(model, method)(X)).keys() == vars(getattr(fresh, method)(X)).keys()
    assert not hasattr(model, "labels_")


@copiers
@pytest.mark.parametrize(
    "cls",
    [Slotted, OwnState, OwnStateWithSlots, EditedState, OwnLoading, OwnStateOnDask, SlottedOnDask],
)
def test_a_subclass_is_copied_whole(cls, copier):
    model = cls(2, random_state=0).fit(X)
    model.note = "kept"
    twin = copier(copier(model))
    assert (type(twin), twin.note) == (cls, "kept")
    assert_equal({name: vars(twin)[name] for name in vars(model)}, vars(model))
    assert_array_equal(twin.predict(X), model.labels_)


def test_a_mixin_after_the_estimator_takes_part_in_pickling():
    model = MixinLast(2)
    model.file = (line for line in "a generator cannot be pickled")
    assert through_pickle(model).file == "reopened"


@copiers
def test_a_copy_of_a_stream_continues_apart_from_the_original(copier):
    model = kmeans.MiniBatchKMeans(2, random_state=0).partial_fit(X)
    before, twin = copy.deepcopy(vars(model)), copier(model).partial_fit(X + 1)
    assert_equal(vars(model), before)
    assert_equal(vars(twin), vars(model.partial_fit(X + 1)))


@estimators
def test_a_model_works_from_a_read_only_memory_map(cls, tmp_path):
    rows = rows_for(cls, X)
    model = cls(2, random_state=0).fit(rows)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(mapped.predict(rows), model.predict(rows))
    assert_array_equal(mapped.transform(rows), model.transform(rows))


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_lazy_labels(copier):
    model = kmeans.dask.KMeans(2, random_state=0).fit(da.from_array(X, chunks=(30, 2)))
    assert_array_equal(copier(model).labels_.compute(), model.predict(X))


def test_a_pickle_keeps_a_parameter_that_is_held_in_dask():
    model = kmeans.dask.KMeans(2, init=da.from_array(X[:2]))
    assert_array_equal(through_pickle(model).init.compute(), X[:2])
