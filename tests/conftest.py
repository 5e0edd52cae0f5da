import pytest

from kmeans_core import native

LEVELS = [name for name, runs in native.simd_levels().items() if runs]


@pytest.fixture(autouse=True)
def restore_simd_level():
    level = native.simd_level()
    yield
    native.use_simd_level(level)


@pytest.fixture(params=LEVELS)
def simd_level(request):
    native.use_simd_level(request.param)
    return request.param


@pytest.fixture(params=["lloyd", "filtering", "hamerly", "elkan", "yinyang", "auto"])
def algorithm(request):
    return request.param
