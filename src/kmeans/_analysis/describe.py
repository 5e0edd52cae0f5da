"""The `describe` function."""

from typing import Any

import numpy as np

from .._data.view import Float64Array
from .._data.weights import as_weights
from .._float_mode import in_default_mode
from .columns import TableReader
from .description import Description, Dominance
from .grouping import Grouping, as_grouping
from .summaries import Gaps, Means, Modes, summarize

# A dominant column's standard deviation is at least this many times the median of the others'.
DOMINANT_RATIO = 5


@in_default_mode
def describe(table: Any, labels: Any, sample_weight: Any = None) -> Description:
    """Profile each cluster in the table's own units.

    Parameters
    ----------
    table : frame or array-like of shape (n_samples, n_columns)
        A pandas or Polars frame, or an array. It need not be what was clustered: the columns as
        they were before scaling, and those that the model never saw, say the most. Numbers,
        dates and durations are averaged; booleans, text and categories are counted. Missing and
        infinite values are left out of means, count in shares, and can set a cluster apart.
    labels : array-like of shape (n_samples,)
        Numbers or text, matched to the rows by position. -1 marks outliers.
    sample_weight : array-like of shape (n_samples,), default=None
        It acts on everything but the counts of rows.

    Returns
    -------
    description : Description
        It prints as a table. `to_frame()` and `contrasts()` give its numbers.

    Examples
    --------
    >>> from kmeans import describe
    >>> description = describe([[1, 50], [3, 70], [11, 60], [13, 60]], [0, 0, 1, 1])
    >>> description.to_frame()["x0"].tolist(), description.distinctive
    ([2.0, 12.0], {0: ['x0'], 1: ['x0']})
    """
    columns = TableReader(table)
    grouping = as_grouping(labels, columns.n_rows)
    weights = as_weights(sample_weight, columns.n_rows)
    weights = np.ones(columns.n_rows) if weights is None else weights
    # Scaling keeps the sums from overflowing, and a power of two preserves ties between categories.
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])

    summaries: list[Means | Modes] = []
    gaps: list[Gaps] = []
    skipped = []
    for column in columns:
        if found := summarize(column, grouping, weights):
            summaries.append(found[0])
            gaps.append(found[1])
        else:
            skipped.append(column.name)
    shares = np.bincount(grouping.codes, weights) / weights.sum()
    dominance = _dominance(columns, summaries, grouping, weights)
    return Description(grouping, shares, summaries, gaps, skipped, dominance, columns.make_frame)


def _dominance(
    columns: TableReader, summaries: list[Means | Modes], grouping: Grouping, weights: Float64Array
) -> Dominance | None:
    """Find the numeric column whose scale would decide an unscaled fit, if there is one."""
    numbers = [s for s in summaries if isinstance(s, Means) and s.kind in "iuf" and s.deviation]
    if len(numbers) < 2:
        return None
    *others, widest = sorted(numbers, key=lambda summary: summary.deviation)
    ratios = np.array([other.deviation for other in others]) / widest.deviation
    variance_share = float(1 / (1 + ratios @ ratios))
    if variance_share <= 0.5 or np.median(ratios) > 1 / DOMINANT_RATIO:
        return None

    # The table may have been scaled for the fit. If it was not, the clusters are intervals of this
    # column, and the nearest mean in it is nearly always that of the row's own cluster.
    column = next(column for column in columns if column.name == widest.name)
    means = widest.typical[: grouping.n_clusters]
    order = np.argsort(means)[: np.isfinite(means).sum()]
    if len(order) < 2:
        return Dominance(widest.name, variance_share, 0.0)
    nearest = order[np.searchsorted(means[order[:-1]] / 2 + means[order[1:]] / 2, column.values)]
    is_own = nearest == grouping.codes[column.is_present]
    agreement = np.average(is_own, weights=(weights * grouping.is_clustered)[column.is_present])
    return Dominance(widest.name, variance_share, float(agreement))
