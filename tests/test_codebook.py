"""A `Codebook` gives its estimator's bits, never changes, and loads with NumPy alone."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from process import run_python

import kmeans
from kmeans import Codebook
from kmeans._threads import usable_cpus

X = np.random.default_rng(0).normal(size=(240, 20)).astype(np.float32)
STORED = Path(__file__).parent / "pickles" / "Codebook-1.npz"


def answers(model, rows):
    found = model.predict(rows), *model.nearest_centers(rows, 3), model.transform(rows)
    return [(each.dtype, each.tobytes()) for each in found]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "name", ["KMeans", "MiniBatchKMeans", "SphericalKMeans", "KMedoids", "FuzzyCMeans"]
)
def test_a_codebook_and_its_copies_have_the_bits_of_the_estimator(name, dtype, tmp_path):
    model = getattr(kmeans, name)(7, random_state=0).fit(X.astype(dtype))
    book, rows = model.codebook(), np.r_[X, 0 * X[:1]]
    book.save(tmp_path / "book")
    copies = Codebook.load(tmp_path / "book"), pickle.loads(pickle.dumps(book)), copy.copy(book)
    for form in rows, rows[:1], rows[:9].tolist(), rows.astype("f2"), sp.csr_array(rows):
        expected = answers(model, form)
        assert [answers(each, form) for each in (book, *copies)] == [expected] * 4


@pytest.mark.parametrize("scale", [1e-30, 1, 1e4, 1e12, 1e30])
def test_labels_are_exact_at_any_distance(scale):
    centers, rows = X[:200], X[200:].astype(np.float64) * scale
    book = Codebook(centers)
    book.predict(X)
    assert_array_equal(book.predict(rows), book.transform(rows).argmin(axis=1))
    direct = np.linalg.norm(rows[:, None] - centers, axis=2)
    assert (direct[np.arange(40), book.predict(rows)] <= direct.min(axis=1) * (1 + 1e-15)).all()


def test_cosine_centres_are_scaled():
    book = Codebook(X[:9] * 50, "cosine")
    assert answers(book, X) == answers(kmeans.SphericalKMeans.from_centers(X[:9] * 50), X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("leading", [(), (4, 6), (2, 3, 1), (0,), (3, 0)], ids=str)
def test_leading_dimensions_are_kept(leading, metric):
    book, n = Codebook(X[-5:], metric), int(np.prod(leading))
    rows = X[:n].reshape(*leading, 20)
    found = book.predict(rows), *book.nearest_centers(rows, 2), book.transform(rows)
    flat = book.predict(X), *book.nearest_centers(X, 2), book.transform(X)
    for each, whole in zip(found, flat, strict=True):
        assert_array_equal(each, whole[:n].reshape(leading + whole.shape[1:]), strict=True)


def test_nothing_changes_a_codebook():
    centers = X[:5].copy()
    book = Codebook(centers)
    centers[:] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        book.centers.flags.writeable = True
    for name in "centers", "metric", "other":
        with pytest.raises(AttributeError):
            setattr(book, name, None)
    assert_array_equal(book.centers, X[:5])


def test_threads_share_a_new_codebook():
    book, batches = Codebook(X), np.split(X[::-1] + 1, 12)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda rows: answers(book, rows), batches))
    assert found == [answers(Codebook(X), rows) for rows in batches]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Codebook([[0, np.nan]]), "centers contains NaN"),
        (lambda: Codebook([[0], [1e-200]]), "underflow"),
        (lambda: Codebook([[1, 0], [0, 0]], "cosine"), "Row 1 of centers is all zeros"),
        (lambda: Codebook(X, "manhattan"), "'metric'"),
        (lambda: Codebook(X, n_threads=0), "'n_threads'"),
        (lambda: Codebook(X).predict(X[:, :3]), "expecting 20 features"),
        (lambda: Codebook(X).predict(3), "expecting 20 features"),
        (lambda: Codebook(X).predict(X + np.inf), "infinity at row 0"),
        (lambda: Codebook(X).transform(X[None] * np.nan), "NaN"),
        (lambda: Codebook(X).predict(np.ma.masked_less(X[None], 0)), "missing"),
        (lambda: Codebook(X).nearest_centers(X, 241), "n=241"),
        (lambda: kmeans.KMeans().codebook(), "not fitted"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    "model",
    [
        *(kmeans.BisectingKMeans(), kmeans.ConstrainedKMeans(), kmeans.HierarchicalKMeans()),
        *(kmeans.TrimmedKMeans(), kmeans.KMedians(), kmeans.KMedoids(metric="cosine")),
    ],
    ids=str,
)
def test_other_estimators_refuse_by_name(model):
    with pytest.raises(ValueError, match=f"{type(model).__name__} has no codebook"):
        model.set_params(random_state=0).fit(X).codebook()


def test_a_file_of_format_1_loads():
    book = Codebook.load(STORED)
    assert book.metric == "cosine"
    assert_array_equal(book.centers, np.float32([[1, 0], [0.6, 0.8]]), strict=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"codebook_format": 2}, "format 2, from a later release"),
        ({"codebook_format": "1"}, "should be an integer"),
        ({"centers": None}, "has no 'centers'"),
        ({"centers": np.ones(2)}, "should be a matrix"),
        ({"centers": np.ones((2, 2), object)}, "plain arrays"),
        ({"centers": np.ones((2, 2))}, "needs length 1"),
        ({"centers": np.full((2, 2), np.nan)}, "NaN"),
        ({"metric": "hamming"}, "'metric'"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(change, cause, tmp_path):
    with np.load(STORED) as stored:
        arrays = {name: value for name, value in {**stored, **change}.items() if value is not None}
    np.savez(tmp_path / "wrong.npz", **arrays)
    with pytest.raises(ValueError, match=f"wrong.npz.*{cause}"):
        Codebook.load(tmp_path / "wrong.npz")


def test_no_damage_goes_unnoticed():
    def outcome(content):
        try:
            book = Codebook.load(io.BytesIO(content))
        except ValueError:
            return "refused"
        return book.metric, book.centers.tobytes()

    whole = STORED.read_bytes()
    assert {outcome(whole[:n]) for n in range(0, len(whole), 7)} == {"refused"}
    flipped = (whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole)))
    assert set(map(outcome, flipped)) == {"refused", outcome(whole)}  # Some bytes mean nothing.


def test_a_fresh_process_imports_numpy_alone():
    code = f"""
        import pickle, sys, numpy as np
        before = set(sys.modules)
        from kmeans import Codebook
        book = pickle.loads(pickle.dumps(Codebook.load({str(STORED)!r})))
        book.predict([[1, 2]]), book.nearest_centers(np.eye(2), 2), book.transform(np.eye(2)[None])
        Codebook(np.eye(2)).predict(np.eye(2))
        new = {{name.split(".")[0] for name in set(sys.modules) - before if "cython" not in name}}
        print(*sorted(new - sys.stdlib_module_names - {{"numpy"}}))
    """
    assert run_python(code) == "kmeans kmeans_core"


def test_the_lazy_package_lists_its_names_and_refuses_others():
    assert set(kmeans.__all__) <= set(dir(kmeans))
    assert not hasattr(kmeans, "KMean")
    assert Codebook.__module__ == kmeans.SplitTree.__module__ == "kmeans"


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_cpu_quota_limits_the_threads(files, limit, tmp_path, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 128)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cpus(str(tmp_path)) == limit
