from importlib.util import find_spec

import pytest

from kmeans._algorithms.plan import ALGORITHMS
from kmeans_core import native

LEVELS = [name for name, is_supported in native.simd_levels().items() if is_supported]


@pytest.fixture(autouse=True)
def restore_simd_level():
    level = native.simd_level()
    yield
    native.use_simd_level(level)


@pytest.fixture(params=LEVELS)
def simd_level(request):
    native.use_simd_level(request.param)
    return request.param


@pytest.fixture(params=ALGORITHMS)
def algorithm(request):
    return request.param


# The test group leaves ONNX out on a Python for which onnxruntime has no wheels.
collect_ignore = [] if find_spec("onnxruntime") else ["test_onnx.py"]
