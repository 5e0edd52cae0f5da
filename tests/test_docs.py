"""The examples in the manual and in the docstrings run, and the manual names what there is."""

import doctest
import importlib
import inspect
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from test_sklearn_suite import LEFT_OUT

import kmeans

plt.switch_backend("Agg")

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
HAS_ONNX = find_spec("onnxruntime") is not None
MODULES = [kmeans, kmeans.dask, kmeans.image, kmeans.metrics, kmeans.plot]
MODULES += [kmeans.onnx] if HAS_ONNX else []
PUBLIC = {
    f"{module.__name__}.{name}".removeprefix("kmeans."): getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if callable(getattr(module, name))
}


def fenced(language, page):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if fenced("python", page)])
def test_the_manual_s_examples_run_and_print_what_it_shows(page, capsys):
    examples = fenced("python", page)
    if not HAS_ONNX:
        examples = [example for example in examples if "import onnxruntime" not in example]
    exec("\n".join(examples), {})
    plt.close("all")
    printed = capsys.readouterr().out
    for shown in fenced("text", page):
        assert shown in printed


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in PUBLIC[name].__doc__])
def test_docstring_examples(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    assert not doctest.DocTestRunner().run(example).failed


@pytest.mark.parametrize("name", PUBLIC)
def test_the_reference_has_every_name_and_parameter(name):
    public, reference = PUBLIC[name], PAGES["docs/api.md"]
    if isinstance(public, type) and not hasattr(public, "fit"):
        assert f"`{public.__name__}`" in reference
        return
    row = next(line for line in reference.splitlines() if line.startswith(f"| `{name}` |"))
    listed = set(re.findall(r"`(\w+)`", row.split("|")[2])) - {"KMeans"}
    listed |= {"n_clusters", "random_state", "n_threads"} if isinstance(public, type) else set()
    parameters = inspect.signature(public).parameters.values()
    listed -= {"n_clusters"} if public is kmeans.ProductQuantizer else set()
    assert listed == {each.name for each in parameters if each.kind != each.VAR_KEYWORD}


def test_every_test_of_scikit_learn_that_is_left_out_is_listed():
    listed = set(re.findall(r"`(test_\w+)`", PAGES["docs/migrating.md"]))
    assert listed == {name for names in LEFT_OUT.values() for name in names}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / (path or Path(page).name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_nothing_tells_users_to_install_this_package_by_name():
    """The name is not ours on PyPI."""
    sources = [path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py")]
    for text in [*PAGES.values(), *sources]:
        assert not re.findall(r"""install\s+["']?kmeans|kmeans[-_]core\[""", text)


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.array", None)
    monkeypatch.delitem(sys.modules, "kmeans.dask")
    with pytest.raises(ImportError, match=r'pip install "dask\['):
        importlib.import_module("kmeans.dask")
