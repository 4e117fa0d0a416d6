PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
CYTHON := $(wildcard ibcore_ext/*/*.pyx ibcore_ext/*/*.pxd ibcore_ext/*.pxi ibcore_ext/*/*.pxi)
NUMBA := $(wildcard ibcore_ext/mnk/*.py)

# Tests and benchmarks use the papers' data where it is there.
ifneq ($(wildcard ../shared/data),)
export IBCORE_DATA ?= $(abspath ../shared/data)
endif

.PHONY: demo test lint bench install

demo: install
	$(BIN)/ibcore demo

test: install .venv/.peers
	$(BIN)/pytest $(ARGS)

lint: install .venv/.peers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv/.peers
	$(BIN)/pytest benches --benchmark-quiet $(ARGS)

install: .venv/.cython .venv/.numba

.venv/.package: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	$(PIP) --group build
	$(PIP) --no-build-isolation --editable .
	touch $@ .venv/.cython

.venv/.peers: .venv/.package
	$(PIP) --group test
	touch $@

.venv/.cython: $(CYTHON) setup.py | .venv/.package
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

# Numba's cache does not notice a change to a function that a kernel calls in another file.
.venv/.numba: $(NUMBA) | .venv/.package
	rm -f ibcore_ext/mnk/__pycache__/*.nb[ic]
	touch $@
