# Every target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BUILD_ARGS ?=
BENCH_ARGS ?= --quick

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

SOURCES := pyproject.toml meson.build meson.options $(shell find src -type f -not -name '*.pyc')
C_SOURCES := $(filter %.c %.h,$(SOURCES))
CYTHON_SOURCES := $(filter %.pyx %.pxd %.pxi,$(SOURCES))

.PHONY: install demo test lint format bench clean
.PRECIOUS: $(VENV)/has-%

install: $(VENV)/installed

demo: install $(VENV)/has-demo
	$(BIN)/python examples/demo.py

test: install $(VENV)/has-test
	$(BIN)/python -m pytest

lint: install $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/cython-lint $(CYTHON_SOURCES)
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)

format: $(VENV)/has-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_SOURCES)

bench: install $(VENV)/has-bench
	cd bench && $(BIN)/asv machine --yes >/dev/null
	cd bench && $(BIN)/asv run --python=same --show-stderr $(BENCH_ARGS)

clean:
	rm -rf build $(VENV) bench/.asv

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	touch $@

$(VENV)/has-%: pyproject.toml $(VENV)/created
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

$(VENV)/installed: $(SOURCES) $(VENV)/has-build
	$(BIN)/python -m pip install --quiet --no-build-isolation -Cbuild-dir=build/make $(BUILD_ARGS) .
	touch $@
