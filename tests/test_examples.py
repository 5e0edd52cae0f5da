"""The scripts in examples/ run, and find what the docs say that they find."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from threadpoolctl import threadpool_limits

plt.switch_backend("Agg")

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Return a function that runs an example, checks its picture, and returns its output."""

    def run(name):
        picture = tmp_path / "picture.png"
        monkeypatch.setattr(sys, "argv", [name, str(picture)])
        with threadpool_limits(1, "blas"):  # Its threads spin for long when the cores are busy.
            runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert plt.imread(picture).std() > 0
        return capsys.readouterr().out

    monkeypatch.syspath_prepend(EXAMPLES)
    yield run
    plt.close("all")


def numbers(pattern, text):
    return [float(number) for number in re.findall(pattern, text)]


def test_segments_differ_in_a_column_that_the_model_never_saw(run):
    output = run("segments")
    progression = numbers(r"\d+", re.search(r"^progression.*", output, re.MULTILINE)[0])
    assert max(progression) > 1.8 * min(progression)
    assert "high HDL" in output


def test_documents_fall_into_their_modules(run):
    output = run("documents")  # the docstrings vary with the release of Python
    assert numbers(r"(\d+)% are from", output)[0] >= 60
    assert re.search(r"from threading .*\bthread\b", output)
    assert re.search(r"from logging .*\blogger\b", output)


def test_anomalies_are_the_malignant_tumours(run):
    benign, malignant = numbers(r"Flagged (\d+)%", run("anomalies"))
    assert benign <= 15
    assert malignant >= 80


def test_distances_are_better_features_than_pixels(run):
    baseline, *errors = numbers(r"([\d.]+)% wrong", run("features"))
    assert errors[-1] < baseline / 3


def test_fifty_chosen_labels_come_near_all_of_them(run):
    random, chosen, propagated, every = numbers(r"([\d.]+)% right", run("digits"))
    assert random + 5 < min(chosen, propagated)
    assert propagated > every - 5


def test_eight_colours_make_up_the_photograph(run):
    output = run("colors")
    assert sum(numbers(r"#\w{6} +([\d.]+)%", output)) == pytest.approx(100, abs=0.4)
    assert numbers(r"([\d.]+) dB", output)[0] > 24


def test_without_a_path_the_picture_is_shown(monkeypatch):
    shown = []
    monkeypatch.setattr(sys, "argv", ["example"])
    monkeypatch.setattr(plt, "show", lambda: shown.append(True))
    runpy.run_path(str(EXAMPLES / "_show.py"))["show"](None)
    assert shown
