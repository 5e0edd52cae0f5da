"""What `kmeans.plot` puts on the axes."""

import importlib
import sys
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn.cluster
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import silhouette_samples

from kmeans import ConstrainedKMeans, KMeans, KMeans1D, TrimmedKMeans, plot, propagate_labels

plt.switch_backend("Agg")

X, LABELS = make_blobs(300, centers=3, random_state=0)


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()  # Some faults show only when it is drawn.


def points(collection):
    return np.asarray(collection.get_offsets())


def texts(ax):
    return [text.get_text() for text in ax.texts]


def colors_by_row(ax, rows):
    drawn = ax.collections[0]
    return drawn.get_facecolors()[cdist(rows, points(drawn)).argmin(axis=1), :3]


def paths(ax):
    """Return the centres' paths, of shape (iterations, clusters, 2)."""
    return np.stack(ax.collections[1].get_segments(), axis=1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", [KMeans, sklearn.cluster.KMeans])
def test_two_features_are_drawn_as_they_are(ax, frame, estimator):
    table = frame({"$ in_ $": X[:, 0], "age": X[:, 1]})
    model = estimator(3, random_state=0).fit(table)
    assert plot.clusters(model, table, ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$ in_ $", "age")
    assert sorted(points(ax.collections[0]).tolist()) == sorted(X.tolist())
    np.testing.assert_array_equal(points(ax.collections[1]), model.cluster_centers_)
    colors = colors_by_row(ax, X)
    np.testing.assert_array_equal(
        cdist(colors, colors) == 0, model.labels_[:, None] == model.labels_
    )
    assert texts(ax) == ["0", "1", "2"]


def assert_colored_by(ax, rows, labels):
    colors = colors_by_row(ax, rows)
    np.testing.assert_array_equal(cdist(colors, colors) == 0, labels[:, None] == labels)


@pytest.mark.parametrize("form", [np.asarray, np.float32, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("weights", [None, np.arange(300) % 4])
def test_only_training_rows_take_the_colours_of_the_fit(ax, form, weights):
    model = ConstrainedKMeans(3, size_max=[40, 130, 130], random_state=0)
    model.fit(form(X), sample_weight=weights)
    assert (model.labels_ != model.predict(form(X))).any()
    assert_colored_by(plot.clusters(model, form(X), ax=ax), X, model.labels_)
    ax.clear()
    other = X[::-1]
    assert_colored_by(plot.clusters(model, form(other), ax=ax), other, model.predict(form(other)))


@pytest.mark.parametrize("estimator", [KMeans, ConstrainedKMeans, sklearn.cluster.KMeans])
def test_rows_near_the_training_rows_are_predicted(ax, estimator):
    model, moved = estimator(3, random_state=0).fit(X), X + 0.5
    assert (model.labels_ != model.predict(moved)).any()
    assert_colored_by(plot.clusters(model, moved, ax=ax), moved, model.predict(moved))


def test_trimmed_rows_at_the_threshold_are_outliers(ax):
    rows = [[-1, 0], [1, 0]] * 2 + [[0, 0]] * 5 + [[1, 0]]
    model = TrimmedKMeans(1, trim=0.1, init=[[0, 0]]).fit(rows)
    assert (model.predict(rows) == 0).all()
    assert texts(plot.clusters(model, rows, ax=ax))[-1] == "outliers in grey (1)"


@pytest.mark.parametrize(("fraction", "expected"), [(1, [7, 7, 8, 8]), (0.5, [7, -1, -1, 8])])
def test_labels_propagate_within_the_clusters_of_the_fit(fraction, expected):
    rows = [[1], [2], [3], [10]]
    model = ConstrainedKMeans(2, size_min=2, init=[[0], [9]]).fit(rows)
    model.cluster_centers_[1] += 1e-9  # The last two rows would be equally near.
    assert propagate_labels(model, rows, [7, -1, -1, 8], fraction).tolist() == expected


def test_control_codes_are_drawn_as_text(ax):
    labels = np.array(["a\x1b", "b", "c"])[LABELS]
    plot.clusters(labels, pd.DataFrame(X, columns=["x\x1b", "y\x07"]), ax=ax)
    assert (texts(ax)[0], ax.get_xlabel(), ax.get_ylabel()) == (r"a\x1b", r"x\x1b", r"y\x07")
    assert plot.silhouette(X, labels, ax=ax).get_yticklabels()[0].get_text().startswith(r"a\x1b")


def test_labels_can_replace_a_model(ax):
    plot.clusters(np.array(["$$$", "$$", "$"])[LABELS], X, ax=ax)
    assert texts(ax) == ["$", "$$", "$$$"]
    means = [X[label == LABELS].mean(axis=0) for label in (2, 1, 0)]
    np.testing.assert_allclose(points(ax.collections[1]), means)


def test_a_cluster_without_rows_keeps_its_centre(ax):
    plot.clusters(KMeans.from_centers([[99, 99], [0, 0]]), X, ax=ax)
    assert points(ax.collections[1]).tolist() == [[99, 99], [0, 0]]


@pytest.mark.parametrize("k", [9, 100])
def test_only_outliers_are_grey(ax, k):
    labels = np.arange(300) % (k + 1) - 1
    model = SimpleNamespace(predict=lambda X: labels, cluster_centers_=X[:k])
    colors = colors_by_row(plot.clusters(model, X, ax=ax), X)
    np.testing.assert_array_equal(np.ptp(colors, axis=1) == 0, labels == -1)
    assert len(np.unique(colors, axis=0)) == k + 1
    assert texts(ax)[-1] == f"outliers in grey ({(labels == -1).sum()})"


@pytest.mark.parametrize("form", [np.float16, sp.csr_array, sp.coo_matrix, lambda X: X + 1e9])
def test_the_projection_is_that_of_pca(ax, form):
    digits, labels = load_digits(return_X_y=True)
    pca = PCA(2, svd_solver="full").fit(digits)
    plot.clusters(labels, form(digits), ax=ax)
    means = [digits[labels == label].mean(axis=0) for label in range(10)]
    np.testing.assert_allclose(points(ax.collections[1]), pca.transform(means), atol=1e-3)
    assert f"component 2 ({pca.explained_variance_ratio_[1]:.1%} of variance)" in ax.get_ylabel()


def test_outliers_do_not_turn_the_projection(ax):
    rows = np.vstack([np.column_stack([X, np.zeros(300)]), [0, 0, 1e6]])
    plot.clusters([*LABELS, -1], rows, ax=ax)
    assert np.abs(points(ax.collections[0])).max() < 10


@pytest.mark.parametrize("rows", [np.ones((1, 3)), np.ones((4, 3)), sp.csr_array((4, 9))])
def test_rows_without_variance(ax, rows):
    plot.clusters([0] * rows.shape[0], rows, ax=ax)
    assert not points(ax.collections[0]).any()
    assert "0.0%" in ax.get_xlabel()


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("rows", [[[0, 0, 0], [3, 0, 4]], [[0, 1, 0], [0, 1, 5], [0, 1, 5]]])
def test_rows_on_a_line_keep_their_distance(ax, form, rows):
    plot.clusters([0] * len(rows), form(np.array(rows)), ax=ax)
    assert np.ptp(points(ax.collections[0]), axis=0) == pytest.approx([5, 0])


def test_one_feature_is_a_histogram(ax):
    ages = pd.Series([1, 1, 2, 8, 9, 9, 9], name="age")
    plot.clusters(KMeans1D(2).fit(ages), ages, ax=ax)
    counts = [(bars.values - bars.baseline).tolist() for bars in (p.get_data() for p in ax.patches)]
    assert counts == [[2, 1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, 1, 3]]
    assert points(ax.collections[-1])[:, 0] == pytest.approx([4 / 3, 8.75])
    assert ax.get_xlabel() == "age"


def lopsided():
    labels = np.repeat([0, 1, 2], [15_000, 4994, 6])
    return np.random.default_rng(0).normal(100 * labels[:, None], 1, (20_000, 2)), labels


def test_a_sample_keeps_every_cluster(ax):
    rows, labels = lopsided()
    drawn = points(plot.clusters(labels, rows, ax=ax, max_rows=400).collections[0])
    assert np.bincount(np.rint(drawn[:, 0] / 100).astype(int)).tolist() == [300, 100, 6]
    assert texts(ax)[-1] == "a sample of 406 of 20,000 rows"
    again = plot.clusters(labels, rows, ax=Figure().subplots(), max_rows=400)
    np.testing.assert_array_equal(points(again.collections[0]), drawn)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_silhouettes_equal_scikit_learn_s(ax, metric):
    labels = np.where(np.arange(300) < 20, -1, LABELS)
    rows = cdist(X, X) if metric == "precomputed" else X
    assert plot.silhouette(rows, labels, ax=ax, metric=metric) is ax
    expected = silhouette_samples(X[20:], labels[20:], metric=metric.replace("precomputed", "l2"))
    assert len(ax.collections) == 3
    for label, shape in enumerate(ax.collections):
        widths = np.unique(shape.get_paths()[0].vertices[:, 0])
        np.testing.assert_allclose(widths[widths != 0], np.sort(expected[labels[20:] == label]))
    assert ax.lines[1].get_xdata()[0] == pytest.approx(expected.mean())
    assert texts(ax) == [f"mean {expected.mean():.2f} (dashed); outliers left out (20)"]


def heights(ax):
    return [np.ptp(shape.get_paths()[0].vertices[:, 1]) for shape in ax.collections]


def test_a_sampled_silhouette_keeps_the_shares_and_says_so(ax):
    plot.silhouette(*lopsided(), ax=ax, max_rows=400)
    assert heights(ax) == pytest.approx([0.75, 0.2497, 0.0003])
    assert "a sample of 406 of 20,000 rows" in texts(ax)[0]


def test_a_silhouette_s_bars_are_as_thick_as_their_weights(ax):
    plot.silhouette(X, LABELS, ax=ax, sample_weight=np.array([3, 0, 1])[LABELS])
    assert heights(ax) == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("d", [1, 2])
def test_steps_are_lloyd_s(ax, d):
    rows, weights = X[:, :d], np.random.default_rng(0).random(300)
    model = KMeans(3, init=rows[:3], max_iter=4, tol=0)
    assert plot.steps(model, rows, ax=ax, sample_weight=weights) is ax
    expected = [rows[:3]]
    for _ in range(4):
        nearest = cdist(rows, expected[-1]).argmin(axis=1)
        expected.append([np.average(rows, 0, weights * (nearest == j)) for j in range(3)])
    np.testing.assert_allclose(paths(ax)[..., :d], expected)
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("seed", range(3))
def test_steps_follow_the_run_that_was_kept(ax, seed):
    model = KMeans(7, init="random", n_init=6, refine="none", random_state=seed).fit(X)
    plot.steps(model, sp.csr_array(X), ax=ax)
    assert len(paths(ax)) == model.n_iter_
    np.testing.assert_allclose(paths(ax)[-1], model.cluster_centers_)
    assert "refinement" not in [text.get_text() for text in ax.get_legend().texts]


def test_steps_show_refinement(ax):
    rows = np.repeat([[0, 0], [0, 1], [50, 0], [60, 0]], 5, axis=0)
    plot.steps(KMeans(3, init=[[0, 0], [0, 1], [55, 0]], refine="swap"), rows, ax=ax)
    ends = sorted(leap[1].tolist() for leap in ax.collections[2].get_segments())
    assert ends == [[0, 0.5], [50, 0], [60, 0]]
    assert ax.get_legend().texts[-1].get_text() == "refinement"


@pytest.mark.parametrize("init", [X[:2], X[[5, 0, 1]]])
def test_fixed_centres_have_no_path(ax, init):
    plot.steps(KMeans(3, init=init, fixed_centers=[[1, 1]]), X, ax=ax)
    assert (paths(ax)[:, 0] == 1).all()
    np.testing.assert_array_equal(paths(ax)[0, 1:], X[:2])


@pytest.mark.parametrize(
    "draw",
    [
        lambda rows: plot.clusters(LABELS, rows),
        lambda rows: plot.silhouette(rows, LABELS),
        lambda rows: plot.steps(KMeans(3, random_state=0), rows),
    ],
)
def test_without_axes_there_is_a_new_figure_and_x_is_only_read(draw):
    rows = np.hstack([X, X**2])
    rows.flags.writeable = False
    first, second = draw(rows), draw(rows)
    plt.close("all")
    assert first.figure is not second.figure


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: plot.clusters(KMeans(), X), NotFittedError, "not fitted"),
        (lambda: plot.clusters(sklearn.cluster.DBSCAN().fit(X), X), TypeError, "Pass its labels"),
        (lambda: plot.clusters(LABELS[1:], X), ValueError, "each of the 300 rows"),
        (lambda: plot.clusters([0], [[1, np.nan]]), ValueError, "NaN or infinity in column 'x1'"),
        (lambda: plot.clusters(LABELS, X, max_rows=0), ValueError, "max_rows"),
        (lambda: plot.clusters(LABELS, X, ax=Figure()), TypeError, "one Matplotlib Axes"),
        (lambda: plot.silhouette(X, LABELS.clip(0, 1) - 1), ValueError, "at least 2 clusters"),
        (lambda: plot.silhouette(X, LABELS, metric="precomputed"), ValueError, "square"),
        (lambda: plot.steps(KMeans1D(), X), TypeError, "takes a callback"),
        (lambda: plot.steps(KMeans(1), [[1, 2, np.inf]]), ValueError, "column 'x2'"),
    ],
)
def test_bad_input_leaves_no_figure(draw, error, message):
    figures = plt.get_fignums()
    with pytest.raises(error, match=message):
        draw()
    assert plt.get_fignums() == figures


def test_a_missing_matplotlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "kmeans.plot")
    with pytest.raises(ImportError, match="pip install matplotlib"):
        importlib.import_module("kmeans.plot")
