"""Imports go down the layers only, and the lower layers load without scikit-learn."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import kmeans

ROOT = Path(kmeans.__file__).parent

# The lowest comes first. A module may import from its own layer and from those before it.
LAYERS = [
    {"_config", "_float_mode", "_threads", "_validation"},
    {"_data"},
    {"_distances"},
    {"_codebook"},
    {"_algorithms"},
    {"_distributed"},
    {"_estimators"},
    {"_analysis"},
    {"_many", "metrics"},
    {"_model_selection", "plot", "image", "dask", "onnx"},
    {"__init__", "_api"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py"))


def layer_of(module):
    return module.parts[0].removesuffix(".py")


def imported_names(node, package, *, in_functions):
    """Yield the absolute, dotted name of everything that is imported under this node."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{source}.{alias.name}" for alias in node.names)
    elif in_functions or not isinstance(node, ast.FunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from imported_names(child, package, in_functions=in_functions)


def imports_of(module, *, in_functions):
    tree = ast.parse((ROOT / module).read_text(encoding="utf-8"))
    package = ".".join(["kmeans", *module.parts[:-1]])
    return list(imported_names(tree, package, in_functions=in_functions))


def level_of(name):
    """Return the level of an imported name. The package's own exports are at the top."""
    return LEVELS.get([*name.split("."), "__init__"][1], LEVELS["__init__"])


def test_every_module_has_a_layer():
    assert {layer_of(module) for module in MODULES} == set(LEVELS)


def test_every_form_of_import_is_found():
    tree = ast.parse("import a.b\nif x:\n from .. import plot\ndef f():\n from .c import d")
    found = list(imported_names(tree, "kmeans._data", in_functions=True))
    assert found == ["a.b", "kmeans.plot", "kmeans._data.c.d"]
    assert list(imported_names(tree, "kmeans._data", in_functions=False)) == found[:2]


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_imports_go_down_only(module):
    own = [name for name in imports_of(module, in_functions=True) if name.split(".")[0] == "kmeans"]
    assert [name for name in own if level_of(name) > LEVELS[layer_of(module)]] == []


@pytest.mark.parametrize(
    "module", [m for m in MODULES if LEVELS[layer_of(m)] < LEVELS["_estimators"]], ids=str
)
def test_lower_layers_have_no_module_level_import_of_scikit_learn(module):
    names = imports_of(module, in_functions=False)
    assert [name for name in names if name.split(".")[0] == "sklearn"] == []
