PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev
INSTALLED_BENCH := .venv/installed-bench
INSTALLED_PICO := .venv/installed-pico
INSTALLED_TORCH := .venv/installed-torch
RP2040JS := tools/pico/node_modules/installed
TWIN := host/s2s_host/_laws/v2/twin.lib
STUBS := build/stubs/installed
BOARD ?= pico
# On Linux, PyPI's build of PyTorch brings gigabytes of CUDA. Name a CPU build here to avoid that.
TORCH ?= torch==2.13.0
PYTEST := $(BIN)/pytest --quiet --numprocesses=auto --maxprocesses=4

.PHONY: demo firmware test test-slow test-pico lint types types-torch format
.PHONY: accuracy laws diagnosis duplicates labels memory scale dropouts browser evidence physics-loss bench limits twin budget runtimes micropython ulab pico pose-model

# The matrices are tiny, and each process already has a core.
export OPENBLAS_NUM_THREADS ?= 1
# The tests start the command hundreds of times, and without its bytecode each start compiles it again.
unexport PYTHONDONTWRITEBYTECODE

demo: $(INSTALLED)
	$(BIN)/s2s-host demo $(ARGS)

firmware: $(INSTALLED)
	$(BIN)/python tools/make_firmware.py "$(BOARD)" build/firmware

# Tests and checks

# Needs only Python. A test whose runtime or data is absent skips, and the run ends by listing those.
test: lint types twin
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: types-torch runtimes
	$(PYTEST) -m slow $(ARGS)

test-pico: pico
	S2S_UF2="$(UF2)" $(BIN)/pytest --quiet --capture=no tests/pico $(ARGS)

lint: $(INSTALLED_DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=firmware $(BIN)/lint-imports --no-cache

# Leaves the code that imports PyTorch to types-torch.
types: $(INSTALLED_DEV) $(STUBS)
	$(BIN)/mypy --exclude '/_training/|/torch\.py$$' host tools/*.py tools/pico/*.py
	$(BIN)/mypy --config-file tools/typing/firmware.ini

types-torch: $(INSTALLED_TORCH)
	$(BIN)/mypy

format: $(INSTALLED_DEV)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Benchmarks

accuracy: $(INSTALLED_BENCH) micropython
	PYTHONPATH=tests $(BIN)/python -m benchmarks.accuracy $(ARGS)

laws: $(INSTALLED_BENCH)
	for part in $(or $(ARGS),wiring axes emg limb lead); do PYTHONPATH=tests $(BIN)/python -m benchmarks.laws.$$part || exit; done

diagnosis: $(INSTALLED_BENCH)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.diagnosis $(ARGS)

duplicates: $(INSTALLED_BENCH)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.duplicates

labels: $(INSTALLED_BENCH)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.labels

memory: $(INSTALLED_BENCH)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.speed.memory $(ARGS)

scale: $(INSTALLED_BENCH)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.speed.scale $(ARGS)

dropouts: $(INSTALLED_BENCH) micropython
	PYTHONPATH=tests $(BIN)/python -m benchmarks.dropouts $(ARGS)

browser: $(INSTALLED_BENCH) pose-model
	for part in $(or $(ARGS),phone camera witness scope report); do PYTHONPATH=tests $(BIN)/python -m benchmarks.browser.$$part || exit; done

evidence: $(INSTALLED_BENCH)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.evidence $(ARGS)

physics-loss: $(INSTALLED_TORCH)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.training

bench: $(INSTALLED_BENCH) pico
	PYTHONPATH=tests:tools $(BIN)/python -m benchmarks.speed --uf2 "$(UF2)" $(ARGS)

limits: $(INSTALLED)
	$(BIN)/python tools/make_limits.py
	$(BIN)/python tools/make_twin_constants.py

# Installing compiles it too. Without a C compiler, its tests skip.
twin: $(TWIN)

$(TWIN): $(wildcard host/twin/*) | $(INSTALLED_DEV)
	-$(BIN)/python tools/twin.py

budget: micropython
	PYTHONPATH=tests $(BIN)/python -m machine_code.budget

# Runtimes that are not Python packages

# Gets those that this machine can have. The tests of the others skip.
runtimes: $(INSTALLED_DEV)
	-$(MAKE) --keep-going micropython ulab pico pose-model

# 32-bit MicroPython and qemu, from Debian's archive.
micropython: $(INSTALLED_DEV)
	$(BIN)/python tools/fetch_micropython.py

# MicroPython with ulab, for Node.js.
ulab:
	test -d build/ulab/node_modules/@micropython || npm install --silent --no-save --no-package-lock \
		--ignore-scripts --prefix build/ulab @micropython/micropython-webassembly-pyscript@1.29.0-6

pico: $(INSTALLED_PICO) $(RP2040JS)

# The camera page's model, fetched as a user would, but into a data folder under build/.
pose-model: $(INSTALLED_DEV)
	S2S_HOME=build/pose-model $(BIN)/s2s-host web --camera --out build/pose-model/site

# Installation

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one, as in: make test PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(INSTALLED_DEV): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(INSTALLED)

$(INSTALLED_BENCH): $(INSTALLED_DEV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[bench]'
	touch $@

$(INSTALLED_PICO): $(INSTALLED_DEV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[pico]'
	touch $@

$(INSTALLED_TORCH): $(INSTALLED_DEV)
	$(BIN)/pip install --quiet --disable-pip-version-check $(TORCH)
	touch $@

$(RP2040JS): tools/pico/package.json
	cd tools/pico && npm install --silent --no-audit --no-fund --ignore-scripts
	touch $@

# Kept out of .venv, where they would hide CPython's own library from mypy.
$(STUBS): tools/typing/stubs.txt tools/typing/viper-builtins.pyi | $(BIN)/pip
	rm -rf $(@D)
	$(BIN)/pip install --quiet --disable-pip-version-check --target $(@D) --requirement $<
	cat tools/typing/viper-builtins.pyi >> $(@D)/stdlib/builtins.pyi
	touch $@
