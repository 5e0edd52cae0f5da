"""Formatting of a description as text and as HTML."""

import math
import re
import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from .summaries import Means, Modes

LINE_WIDTH, CELL_WIDTH = 100, 28
EMPTY_CELL = "-"
MICROSECONDS = {"days": 86_400e6, "h": 3_600e6, "min": 60e6, "s": 1e6, "ms": 1e3}
TRAITS_HEADING = "What sets each apart from the other clusters"

# These are the control codes but the line feed, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, as Python does in a string's repr."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_name(value: Any) -> str:
    """Format a value on one line that fits a cell."""
    text = printable(" ".join(str(value).split()))
    return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 3] + "..."


def format_percent(share: float) -> str:
    """Format a share as a percentage that is never rounded to 0% or 100%."""
    if 0 < share < 0.01:
        return f"{share:.1%}" if share >= 0.001 else "<0.1%"
    if 0.99 < share < 1 - 1e-12:
        return f"{share:.1%}" if share <= 0.999 else ">99.9%"
    return f"{share:.0%}"


def format_cells(summary: Means | Modes, groups: list[int]) -> list[str]:
    """Format a column's typical value in each of these groups."""
    values = summary.typical[groups]
    if isinstance(summary, Modes):
        return [
            EMPTY_CELL if value is None else f"{format_name(value)} {format_percent(share)}"
            for value, share in zip(values, summary.shares[groups], strict=True)
        ]
    return [_format_mean(summary, value) if np.isfinite(value) else EMPTY_CELL for value in values]


def _format_mean(summary: Means, value: Any) -> str:
    if summary.kind == "b":
        return format_percent(value)
    if summary.kind == "M":
        is_daily = summary.deviation > MICROSECONDS["days"] or value == value.astype("M8[D]")
        return str(np.datetime_as_string(value, "D" if is_daily else "s")).replace("T", " ")
    if summary.kind == "m":
        length = value / np.timedelta64(1, "us")
        unit = next((unit for unit, size in MICROSECONDS.items() if abs(length) >= size), "ms")
        return f"{length / MICROSECONDS[unit]:,.1f} {unit}"
    if not summary.deviation:
        return f"{value:,.15g}" if value.is_integer() else f"{value:,.7g}"
    # Show enough digits to tell the clusters apart, however far from zero they lie.
    size = float(np.nanmedian(np.abs(summary.typical))) or summary.deviation
    decimals = max(0, 1 - math.floor(math.log10(min(summary.deviation, size / 10))))
    decimals = min(decimals, max(0, 3 - math.floor(math.log10(summary.deviation))))
    return f"{value:z,.{decimals}f}" if decimals <= 6 and abs(value) < 1e15 else f"{value:.3g}"


def format_trait(summary: Means | Modes, group: int, gap_share: float) -> str:
    """Say how a column sets a group apart, as in "high price (+1.2 sd)".

    `gap_share` is NaN unless it is the missing values that do so.
    """
    name = format_name(summary.name)
    if not math.isnan(gap_share):
        return f"{name} missing ({format_percent(gap_share)})"
    if isinstance(summary, Modes):
        share = format_percent(summary.distinctive_shares[group])
        return f"{name} = {format_name(summary.distinctive[group])} ({share})"
    effect = summary.effects[group]
    words = {"b": ("seldom", "often"), "M": ("early", "late"), "m": ("short", "long")}
    word = words.get(summary.kind, ("low", "high"))[int(effect > 0)]
    return f"{word} {name} ({effect:+.1f} sd)"


@dataclass(frozen=True, slots=True)
class Report:
    """The printed parts of a description."""

    rows: list[list[str]]  # The first row and the first column are headings.
    traits: list[tuple[str, str]]  # Each cluster's name, and what sets it apart.
    notes: list[str]

    def as_text(self) -> str:
        """Lay out the table in blocks of columns that fit the line, each with the headings."""
        headings, *columns = zip(*self.rows, strict=True)
        margin = [heading.ljust(max(map(len, headings))) for heading in headings]
        blocks = [margin]
        for column in columns:
            width = max(map(len, column)) + 2
            if blocks[-1] is not margin and len(blocks[-1][0]) + width > LINE_WIDTH:
                blocks.append(margin)
            blocks[-1] = [a + b.rjust(width) for a, b in zip(blocks[-1], column, strict=True)]
        if self.traits:
            width = max(len(name) for name, _ in self.traits)
            lines = (_wrapped(text, f"  {name:>{width}}: ") for name, text in self.traits)
            blocks.append([TRAITS_HEADING, *lines])
        if self.notes:
            blocks.append([_wrapped(note) for note in self.notes])
        return "\n\n".join("\n".join(block) for block in blocks)

    def as_html(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        head, *body = self.rows
        rows = "".join(f"<tr>{tagged('th', row[:1])}{tagged('td', row[1:])}</tr>" for row in body)
        html = f"<table><thead><tr>{tagged('th', head)}</tr></thead><tbody>{rows}</tbody></table>"
        if self.traits:
            items = tagged("li", [f"{name}: {text}" for name, text in self.traits])
            html += f"<p><b>{TRAITS_HEADING}</b></p><ul>{items}</ul>"
        return f"<div>{html}{tagged('p', self.notes)}</div>"


def _wrapped(text: str, prefix: str = "") -> str:
    indent = " " * len(prefix)
    return textwrap.fill(text, LINE_WIDTH, initial_indent=prefix, subsequent_indent=indent)
