# Every target sets up what it needs in a local virtual environment.
PYTHON ?= $(shell command -v python3)
VENV ?= .venv
BUILD_DIR ?= build/make
BUILD_ARGS ?=
BENCH_ARGS ?= --quick
TEST_ARGS ?=
# By default, conda-forge's latest release, which micromamba fetches.
NEWEST_PYTHON ?= $(CURDIR)/build/newest/python/bin/python
SANITIZE_TESTS ?= $(patsubst %,tests/test_%.py,exactness numbers degenerate inputs seeding kmeans1d \
    estimators variants medoids minibatch bisecting metrics divisive hierarchical)
OLDEST_TESTS ?= $(patsubst %,tests/test_%.py,inputs fitting kmeans1d sklearn_suite \
    estimators choose dask drop_in pickles)
CLANG_TESTS ?= $(patsubst %,tests/test_%.py,guest process exactness numbers)

# Settled before PATH changes, so that a nested make starts from the same interpreter.
export PYTHON := $(PYTHON)
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

# A test process for each core. Their idle threads sleep, or they would spin on each other's cores.
PYTEST = OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -n auto --dist worksteal $(TEST_ARGS)

SOURCES := pyproject.toml meson.build meson.options $(shell find src -type f -not -name '*.pyc')
C_SOURCES := $(filter %.c %.h,$(SOURCES)) $(wildcard tests/portability/*.[ch])
CYTHON_SOURCES := $(filter %.pyx %.pxd %.pxi,$(SOURCES))

# As in the name of a wheel: cp311.
PYTHON_TAG = $(shell $(PYTHON) -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
WHEEL_DIR = build/wheel-$(PYTHON_TAG)

.PHONY: install demo test lint format bench clean wheel install-check portability sanitize oldest
.PHONY: newest clang repaired-wheel sanitized-tests oldest-tests
.PRECIOUS: $(VENV)/has-%

install: $(VENV)/installed

demo: install $(VENV)/has-demo
	$(BIN)/python examples/demo.py

test: install $(VENV)/has-test
	$(PYTEST)

lint: install $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy scripts
	$(BIN)/cython-lint $(CYTHON_SOURCES)
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)

format: $(VENV)/has-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_SOURCES)

bench: install $(VENV)/has-bench
	cd bench && $(BIN)/asv machine --yes >/dev/null
	cd bench && $(BIN)/asv run --python=same --show-stderr $(BENCH_ARGS)

portability: $(VENV)/has-build
	$(BIN)/python scripts/portability.py

install-check: wheel
	$(WHEEL_DIR)/venv/bin/python scripts/install_check.py dist/*-$(PYTHON_TAG)-*.whl dist/*.tar.gz \
	    'git+file://$(CURDIR)@$(shell git rev-parse HEAD)'

clean:
	rm -rf build dist $(VENV) bench/.asv

# Each of the targets below runs its second half in an environment of its own.

wheel:
	$(MAKE) repaired-wheel VENV=$(WHEEL_DIR)/venv

repaired-wheel: $(VENV)/has-wheel
	rm -rf $(WHEEL_DIR)/raw dist/*-$(PYTHON_TAG)-*.whl dist/*.tar.gz
	$(BIN)/python -m build --outdir $(WHEEL_DIR)/raw -Csetup-args=-Dopenmp=enabled $(BUILD_ARGS)
	$(BIN)/auditwheel repair --wheel-dir dist $(WHEEL_DIR)/raw/*.whl
	mv $(WHEEL_DIR)/raw/*.tar.gz dist

SANITIZE_SETUP := -Db_sanitize=address,undefined -Doptimization=2
SANITIZE_CFLAGS := -g1 -fsanitize=float-cast-overflow -fno-sanitize-recover=all
# These checks force the kernels' accumulators out of registers, which makes them far slower.
SANITIZE_CFLAGS += -fno-sanitize=null,object-size,pointer-overflow -fno-sanitize-address-use-after-scope

sanitize:
	CC=gcc CFLAGS='$(SANITIZE_CFLAGS)' $(MAKE) sanitized-tests VENV=build/sanitize/venv \
	    BUILD_DIR=build/sanitize/core BUILD_ARGS='$(SANITIZE_SETUP:%=-Csetup-args=%)'

# Python is not built with ASan, so the runtime is preloaded, with the C++ library that it hooks.
# Python also leaks by design at exit. Capturing at the level of files would swallow a report.
sanitized-tests: install $(VENV)/has-test
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:abort_on_error=1 \
	UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 \
	    $(PYTEST) --capture=sys --max-worker-restart=0 $(SANITIZE_TESTS)

# The build is as deep as the default one, so that ccache, if installed, reuses its objects.
newest: | $(NEWEST_PYTHON)
	$(MAKE) test PYTHON=$(NEWEST_PYTHON) VENV=build/newest/venv BUILD_DIR=build/newest-core

$(CURDIR)/build/newest/python/bin/python:
	@command -v micromamba >/dev/null || \
	    { echo 'Install micromamba, or set NEWEST_PYTHON to the path of a Python.' >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(@:/bin/python=) --override-channels -c conda-forge python

# LLVM's OpenMP runtime forks, binds and starts threads in other ways than GCC's.
clang:
	CC=clang $(MAKE) test VENV=build/clang/venv BUILD_DIR=build/clang/core TEST_ARGS='$(CLANG_TESTS)' \
	    BUILD_ARGS='-Csetup-args=-Dopenmp=enabled $(BUILD_ARGS)'

oldest:
	$(MAKE) oldest-tests VENV=build/oldest/venv BUILD_DIR=build/oldest-core

# The library is built with the oldest tools, and then run beside the oldest dependencies.
oldest-tests: $(VENV)/created
	$(BIN)/python scripts/lower_bounds.py build >$(VENV)/build.txt
	$(BIN)/python scripts/lower_bounds.py run >$(VENV)/run.txt
	$(BIN)/python -m pip install --quiet --no-warn-conflicts --group build -r $(VENV)/build.txt
	$(MAKE) install BUILD_ARGS='--no-deps $(BUILD_ARGS)'
	$(BIN)/python -m pip install --quiet --group oldest -r $(VENV)/run.txt
	$(PYTEST) $(OLDEST_TESTS)

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	touch $@

$(VENV)/has-%: pyproject.toml $(VENV)/created
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

$(VENV)/installed: $(SOURCES) $(VENV)/has-build
	$(BIN)/python -m pip install --quiet --no-build-isolation -Cbuild-dir=$(BUILD_DIR) $(BUILD_ARGS) .
	touch $@
