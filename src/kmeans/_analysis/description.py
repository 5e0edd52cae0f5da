"""The result of `describe`."""

from typing import Any, NamedTuple

import numpy as np

from .._data.view import Float64Array
from .columns import FrameMaker
from .grouping import Grouping, as_objects
from .layout import Report, format_cells, format_name, format_percent, format_trait, printable
from .summaries import Gaps, Means, Modes

MIN_EFFECT = 0.5  # By Cohen's convention, this is a difference of medium size.
DECISIVE_AGREEMENT = 0.95  # A column that alone gives this share of the labels has decided them.
MISSING = "(missing)"  # The category of a contrast in which the gaps are what stands out.

# These limit what is printed. The frames hold everything.
MAX_CLUSTERS, MAX_COLUMNS, MAX_TRAITS, MAX_LISTED = 10, 20, 3, 5


class Dominance(NamedTuple):
    """A column whose scale would decide an unscaled fit."""

    column: Any
    variance_share: float
    agreement: float  # The share of the labels that this column alone gives.


class Description:
    """A profile of each cluster. It prints as a table, in terminals and notebooks.

    Attributes
    ----------
    distinctive : dict
        For each label, the columns that set its cluster apart, the strongest first: those whose
        effect (see `contrasts`) is 0.5 or more in size.
    dominant_column : column name or None
        The numeric column that would decide an unscaled fit: it has more variance than all the
        others together, and at least 5 times their median standard deviation.
    """

    def __init__(
        self,
        grouping: Grouping,
        shares: Float64Array,
        summaries: list[Means | Modes],
        gaps: list[Gaps],
        skipped: list[Any],
        dominance: Dominance | None,
        make_frame: FrameMaker,
    ) -> None:
        self._labels, self._names, self._sizes = grouping.labels, grouping.names, grouping.sizes
        self._shares, self._summaries, self._skipped = shares, summaries, skipped
        self._dominance, self._make_frame = dominance, make_frame
        shape = (-1, len(shares))
        effects = np.reshape([s.effects for s in summaries], shape).T
        gap_effects = np.reshape([g.effects for g in gaps], shape).T
        is_gap = gap_effects > np.abs(effects)
        # These have shape (n_groups, n_columns). A share is NaN where the values say more.
        self._effects = np.where(is_gap, gap_effects, effects)
        self._gap_shares = np.where(is_gap, np.reshape([g.shares for g in gaps], shape).T, np.nan)
        self._ranking = np.argsort(-np.abs(self._effects), axis=1, kind="stable")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # In pickles of 0.2.0, gaps set nothing apart.
        vars(self).update({"_gap_shares": np.full_like(state["_effects"], np.nan)} | state)

    @property
    def distinctive(self) -> dict[Any, list[Any]]:
        return {
            label: [self._summaries[j].name for j in self._traits(group)]
            for group, label in enumerate(as_objects(self._labels))
        }

    @property
    def dominant_column(self) -> Any:
        return self._dominance.column if self._dominance else None

    def to_frame(self) -> Any:
        """Give the profile, with a row for each cluster.

        Returns
        -------
        profile : frame of the table's kind, or a structured array for an array
            `cluster`, `size` (rows) and `share` (of the weight), and then each column's mean or
            commonest category. Where the table has one of those three names itself, the added
            column ends in an underscore.
        """
        typical = {summary.name: summary.typical[:-1] for summary in self._summaries}
        own = {"cluster": self._labels, "size": self._sizes, "share": self._shares}
        added = {}
        for name, values in own.items():
            while name in typical:
                name += "_"
            added[name] = values
        return self._make_frame({name: v.copy() for name, v in (added | typical).items()})

    def contrasts(self) -> Any:
        """Measure how far each column sets each cluster apart from the other clusters.

        Returns
        -------
        contrasts : frame of the table's kind, or a structured array for an array
            `cluster`, `column`, `category` and `effect`, with each cluster's strongest first. For a
            mean, the effect is its difference from the mean of the other clusters' rows, in
            standard deviations of the column. For text, it is Cohen's h of the most
            over-represented `category` among those that occur more than once. In any column, the
            category is "(missing)" if Cohen's h of the gaps is the larger effect.
        """
        pairs = [(group, j) for group, row in enumerate(self._ranking) for j in row]
        return self._make_frame(
            {
                "cluster": self._labels.repeat(len(self._summaries)),
                "column": np.fromiter((self._summaries[j].name for _, j in pairs), object),
                "category": np.fromiter((self._category(*pair) for pair in pairs), object),
                "effect": np.take_along_axis(self._effects, self._ranking, axis=1).ravel(),
            }
        )

    def __repr__(self) -> str:
        return self._report().as_text()

    def _repr_html_(self) -> str:
        return self._report().as_html()

    def _traits(self, group: int) -> list[int]:
        """Return the indices of the columns that set a group apart, the strongest first."""
        return list(self._ranking[group, : (np.abs(self._effects[group]) >= MIN_EFFECT).sum()])

    def _category(self, group: int, column: int) -> str | None:
        summary = self._summaries[column]
        if not np.isnan(self._gap_shares[group, column]):
            return MISSING
        category = summary.distinctive[group] if isinstance(summary, Modes) else None
        return None if category is None else str(category)

    def _format_traits(self, group: int) -> str:
        traits = (
            format_trait(self._summaries[j], group, self._gap_shares[group, j])
            for j in self._traits(group)[:MAX_TRAITS]
        )
        return ", ".join(traits) or "no single column"

    def _report(self) -> Report:
        groups = np.sort(np.argsort(-self._shares, kind="stable")[:MAX_CLUSTERS]).tolist()
        # Take every cluster's strongest column, then every cluster's second, and so on.
        by_strength = list(dict.fromkeys(self._ranking[groups].T.ravel().tolist()))
        shown = [self._summaries[j] for j in sorted(by_strength[:MAX_COLUMNS])]
        names = [format_name(self._names[group]) for group in groups]
        rows = [
            ["cluster", *names, "all"],
            ["size", *(f"{size:,}" for size in (*self._sizes[groups], self._sizes.sum()))],
            ["share", *map(format_percent, (*self._shares[groups], 1.0))],
            *([format_name(s.name), *format_cells(s, [*groups, -1])] for s in shown),
        ]
        traits = list(zip(names, map(self._format_traits, groups), strict=True))
        return Report(rows, traits if len(groups) > 1 else [], self._notes())

    def _notes(self) -> list[str]:
        notes = []
        if self._dominance:
            name, variance_share, agreement = self._dominance
            consequence = ". It would decide an unscaled fit, but does not decide these clusters."
            if agreement >= DECISIVE_AGREEMENT:
                consequence = (
                    f", and alone gives {format_percent(agreement)} of the labels. Unless that is "
                    "meant, scale the columns (with StandardScaler, say) and fit again."
                )
            share = f"it has {format_percent(variance_share)} of the variance"
            notes.append(f"The scale of {name!r} dominates: {share}{consequence}")
        if missing := [f"{s.name} ({s.n_missing:,})" for s in self._summaries if s.n_missing]:
            notes.append(f"Missing or infinite values: {_format_list(missing)}.")
        if self._skipped:
            notes.append(f"Columns of nested values are left out: {_format_list(self._skipped)}.")
        limits = []
        if len(self._shares) > MAX_CLUSTERS:
            limits.append(f"the {MAX_CLUSTERS} largest of {len(self._shares):,} clusters")
        if len(self._summaries) > MAX_COLUMNS:
            limits.append(f"the {MAX_COLUMNS} most telling of {len(self._summaries):,} columns")
        if limits:
            notes.append(f"This shows {' and '.join(limits)}. to_frame() has them all.")
        return list(map(printable, notes))


def _format_list(items: list[Any]) -> str:
    more = f" and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else ""
    return ", ".join(map(str, items[:MAX_LISTED])) + more
