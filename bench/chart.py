"""Draws the README's chart from the first table of docs/performance.md: chart.py."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"


def main() -> None:
    speedups = {}
    for line in (DOCS / "performance.md").read_text().splitlines():
        if (
            re.match(r"\| (fit|defaults|predict|transform), .*\d ms \|", line)
            and line.count("|") == 7
        ):
            job, k, _, *peers, _ = line.strip("| ").split("|")
            speedups[f"{job.strip()}, k={k.strip()}"] = min(
                float(peer.strip(" x")) for peer in peers if peer.strip()
            )
    figure, ax = plt.subplots(figsize=(8, 5.2), layout="constrained")
    ax.bar_label(
        ax.barh(list(speedups), list(speedups.values())), fmt="%.1fx", padding=3, fontsize=9
    )
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xlabel="times as fast as the faster of scikit-learn and faiss", ylim=(len(speedups), -1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    figure.savefig(DOCS / "pictures" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
