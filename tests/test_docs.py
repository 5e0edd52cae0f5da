"""The examples in the manual and in the docstrings run."""

import doctest
import re
from pathlib import Path

import pytest

import kmeans

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_manual_s_examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


@pytest.mark.parametrize("estimator", [kmeans.KMeans, kmeans.KMeans1D])
def test_docstring_examples(estimator):
    example = doctest.DocTestParser().get_doctest(estimator.__doc__, {}, "example", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
