"""A fit, step by step."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._analysis.sample import sample_rows
from .._validation.parameters import as_count, as_rng, refuse
from . import _style
from ._view import Doubles, View, group_means, read_rows, view_of


def steps(
    model: Any,
    X: Any,
    *,
    ax: Axes | None = None,
    sample_weight: Any = None,
    max_rows: int = 10_000,
    random_state: Any = 0,
) -> Axes:
    """Fit a clone of the model, and draw the path of each centre over the rows.

    A path has a dot for each iteration. It begins at the starting centre if `init` is an array,
    and else after the first iteration. A dashed line shows where refinement then took the centre.
    Of several runs, the one that was kept is drawn. Rows have the colours of their final clusters.
    More than two features are projected as in `clusters`; one is drawn against the iteration.

    Parameters
    ----------
    model : KMeans
        Fitted or not. It is left as it is.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
    ax : matplotlib Axes, default=None
        None makes a new figure.
    sample_weight : array-like of shape (n_samples,), default=None
        For the fit. Rows of weight 0 are not drawn.
    max_rows : int, default=10_000
        The fit uses every row. Beyond this many, a sample that keeps every cluster is drawn.
    random_state : int, RandomState, Generator or None, default=0
        For the sample. The fit uses the model's own.

    Returns
    -------
    ax : matplotlib Axes
    """
    _style.check_axes(ax)
    max_rows, random = as_count("max_rows", max_rows), as_rng(random_state)
    if not has_fit_parameter(model, "callback"):
        refuse("model", model, "an estimator whose `fit` takes a callback, such as KMeans")
    view = read_rows(X, sample_weight)
    n_rows = view.matrix.shape[0]
    group_means(view, np.zeros(n_rows, np.intp))  # the projection must not meet a NaN
    has_weight = np.ones(n_rows, bool) if view.weights is None else view.weights > 0
    projection = view_of(view, has_weight, random)
    fitted = clone(model)
    path, first = _fit_and_trace(fitted, view.matrix, view.weights, projection)
    final = projection.place(fitted.cluster_centers_)
    is_refined = (final != path[-1]).any(axis=1)

    counted = np.flatnonzero(has_weight)
    shown = counted[sample_rows(fitted.labels_[counted], max_rows, random)]
    points = projection.place(view.matrix[shown])
    ax = _style.axes_or_new(ax)
    if len(projection.axis_names) == 1:  # time runs down the page, to a band of the rows
        iterations = np.arange(first, fitted.n_iter_ + 1)
        band = max(1.0, 0.15 * len(path))
        path = np.insert(path, 1, iterations[:, None], axis=2)
        final = np.insert(final, 1, fitted.n_iter_ + is_refined.any() * band / 2, axis=1)
        heights = final[0, 1] + band * (0.4 + random.random(len(points)))
        points = np.column_stack([points, heights])
        ticks = np.asarray(MaxNLocator(integer=True).tick_values(0, fitted.n_iter_))
        ax.set_yticks(ticks[np.isin(ticks, iterations)])
        ax.yaxis.set_inverted(True)
        _style.name_axes(ax, projection.axis_names[0], "iteration")
    else:
        _style.name_axes(ax, *projection.axis_names)
    colors = _style.palette(len(final))
    _style.draw_rows(ax, points, colors[fitted.labels_[shown]], 0.25)
    _draw_paths(ax, path, final, 0.7 * colors[:-1])
    _style.draw_centers(ax, final, [str(j) for j in range(len(final))], colors)
    _draw_key(ax, "start" if first == 0 else "after iteration 1", bool(is_refined.any()))
    _style.caption(
        ax,
        f"{fitted.n_iter_} iteration{'s' * (fitted.n_iter_ > 1)}, inertia {fitted.inertia_:,.7g}",
        _style.sample_remark(len(shown), len(counted)),
    )
    return ax


def _fit_and_trace(
    model: Any, X: Any, weights: Doubles | None, projection: View
) -> tuple[Doubles, int]:
    """The places of the centres in the run that was kept, and the iteration of the first."""
    places, records = [], []

    def watch(centers: Doubles, record: tuple[Any, ...]) -> None:
        places.append(projection.place(centers))  # at once: wide centres would fill the memory
        records.append(tuple(record))

    model.fit(X, sample_weight=weights, callback=watch)
    # The callback sees every run, and `history_` tells which was kept.
    kept = model.history_.tolist()
    at = next(at for at in range(len(records)) if records[at : at + len(kept)] == kept)
    path = places[at : at + len(kept)]
    if isinstance(model.init, str) or callable(model.init):
        return np.array(path), 1
    start = path[0].copy()
    n_fixed = 0 if model.fixed_centers is None else np.shape(model.fixed_centers)[0]
    if n_free := len(start) - n_fixed:
        start[n_fixed:] = projection.place(read_rows(model.init).matrix)[-n_free:]
    return np.array([start, *path]), 0


def _draw_paths(ax: Axes, path: Doubles, final: Doubles, colors: Doubles) -> None:
    weight = 1.0 if len(final) <= _style.MAX_NAMED else 0.5
    walks, leaps = list(path.swapaxes(0, 1)), list(np.stack([path[-1], final], axis=1))
    ax.add_collection(LineCollection(walks, colors=colors, linewidths=1.4 * weight))
    ax.add_collection(LineCollection(leaps, colors=colors, linewidths=weight, linestyles="dashed"))
    x, y = path[..., 0], path[..., 1]
    ax.scatter(x, y, s=14 * weight**2, c=np.tile(colors, (len(path), 1)), linewidths=0, zorder=2)
    ax.scatter(
        x[0], y[0], s=36 * weight**2, c="white", marker="s", edgecolors=list(colors), zorder=3
    )


def _draw_key(ax: Axes, start_name: str, is_refined: bool) -> None:
    key = [
        Line2D([], [], color=_style.INK, ls="none", marker="s", mfc="white", label=start_name),
        Line2D([], [], color=_style.INK, marker=".", label="iterations"),
    ]
    if is_refined:
        key.append(Line2D([], [], color=_style.INK, lw=1, ls="dashed", label="refinement"))
    ax.legend(handles=key, fontsize=7.5, loc="best")
