PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install
PIP := $(INSTALL) --quiet
CYTHON := $(wildcard ibcore_ext/*/*.pyx ibcore_ext/*/*.pxd ibcore_ext/*.pxi ibcore_ext/*/*.pxi)
CHECKED := build/checked
PUBLIC := $(addprefix ibcore.,ib embo explain mnk agents arena study plot) \
  ibcore_web ibcore_web.study
NUMBA := $(wildcard ibcore_ext/common/*.py ibcore_ext/mnk/*.py)

# Tests and benchmarks use the papers' data where it is there.
ifneq ($(wildcard ../shared/data),)
export IBCORE_DATA ?= $(abspath ../shared/data)
endif

.PHONY: demo test test-checked test-clang test-install lint reference gpu bench bench-gate bench-compare bench-width install

demo: install
	$(BIN)/ibcore demo

test: install .venv/.peers
	$(BIN)/pytest $(ARGS)

# The kernels' tests again, on a copy of the package in which every index is checked.
test-checked: install .venv/.peers
	rm -rf $(CHECKED)/lib $(CHECKED)/numba
	IBCORE_BOUNDSCHECK=1 $(BIN)/python setup.py --quiet build --build-base $(CHECKED) \
	  --build-lib $(CHECKED)/lib
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CHECKED)/numba $(BIN)/pytest \
	  -o pythonpath="$(CHECKED)/lib ." tests/robustness/test_properties.py tests/ib tests/explain \
	  tests/mnk tests/arena/test_audit.py tests/arena/test_round_robin.py tests/agents/test_network.py \
	  tests/agents/test_search.py $(ARGS)

# The kernels' quicker tests, on a copy of the package that Clang has built.
test-clang: install .venv/.peers
	CC=clang CXX=clang++ $(BIN)/python setup.py --quiet build --build-base build/clang \
	  --build-lib build/clang/lib
	$(BIN)/pytest -o pythonpath="build/clang/lib ." tests/ib/test_optimum.py \
	  tests/ib/test_rate_distortion.py tests/explain tests/mnk/test_gravity.py \
	  tests/agents/test_network.py tests/arena/test_audit.py $(ARGS)

test-install: install .venv/.peers
	.ci/check-install $(ARGS)

reference: install .venv/.peers
	$(BIN)/python docs/reference.py $(PUBLIC)

lint: install .venv/.peers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv/.peers
	$(BIN)/pytest benches --benchmark-quiet $(ARGS)

# Everything that needs a card. It installs nothing, so run `make test` once beforehand.
gpu: install
	$(BIN)/python -c "import sys, torch; sys.exit(None if torch.cuda.device_count() else 'no GPU')"
	$(BIN)/pytest tests benches/bench_gpu.py -k "cuda or gpu" --benchmark-quiet $(ARGS)

bench-gate: install .venv/.peers
	$(BIN)/python -m benches.gate $(ARGS)

bench-compare: install
	$(BIN)/python -m benches.compare $(or $(BASE),$(error give BASE=<revision>)) $(ARGS)

bench-width: install .venv/.peers
	$(BIN)/python -m benches.width $(ARGS)

install: .venv/.tools
	@$(MAKE) --silent --jobs=2 .venv/.package .venv/.cython .venv/.numba

.venv/.tools: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	$(PIP) --group build
	touch $@

.venv/.package: .venv/.tools
	IBCORE_BUILT_APART=1 $(PIP) --no-build-isolation --editable .
	touch $@

.venv/.peers: pyproject.toml | install
	$(PIP) --group test
	touch $@

.venv/.cython: $(CYTHON) setup.py | .venv/.tools
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

# Numba's cache does not notice a change to a function that a kernel calls in another file.
.venv/.numba: $(NUMBA) | .venv/.tools
	rm -f ibcore_ext/*/__pycache__/*.nb[ic]
	touch $@
