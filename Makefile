PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev
INSTALLED_BENCH := .venv/installed-bench
INSTALLED_PICO := .venv/installed-pico
RP2040JS := tools/pico/node_modules/installed
STUBS := build/stubs/installed
BOARD ?= pico

.PHONY: budget firmware ulab pico test-pico bench accuracy training demo test lint types micropython format

# The matrices are tiny, and each process already has a core.
export OPENBLAS_NUM_THREADS ?= 1

demo: $(INSTALLED)
	$(BIN)/s2s-host demo $(ARGS)

firmware: $(INSTALLED)
	$(BIN)/python tools/make_firmware.py "$(BOARD)" build/firmware

test: lint types micropython ulab pico
	$(BIN)/pytest -n 2 $(ARGS)

accuracy: $(INSTALLED_BENCH) micropython
	PYTHONPATH=tests $(BIN)/python -m benchmarks.accuracy $(ARGS)

training: $(INSTALLED_BENCH)
	$(BIN)/python examples/does_it_help.py $(ARGS)

budget: micropython
	PYTHONPATH=tests $(BIN)/python -m machine_code.budget

pico: $(INSTALLED_PICO) $(RP2040JS)

test-pico: pico
	S2S_UF2="$(UF2)" $(BIN)/pytest --quiet --capture=no tests/pico $(ARGS)

bench: $(INSTALLED_BENCH) pico
	PYTHONPATH=tests:tools $(BIN)/python -m benchmarks.speed --uf2 "$(UF2)" $(ARGS)

lint: $(INSTALLED_DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check

types: $(INSTALLED_DEV) $(STUBS)
	$(BIN)/mypy
	$(BIN)/mypy --config-file tools/typing/firmware.ini

format: $(INSTALLED_DEV)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Off Debian this may fail. The tests that need it then skip, or fail if CI is set.
micropython: $(INSTALLED_DEV)
	-$(BIN)/python tools/fetch_micropython.py

# MicroPython with ulab, for Node.js. If this fails, its tests too skip, or fail if CI is set.
ulab:
	-test -d build/ulab/node_modules/@micropython || npm install --silent --no-save --no-package-lock \
		--ignore-scripts --prefix build/ulab @micropython/micropython-webassembly-pyscript@1.29.0-6

$(BIN)/pip:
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

$(RP2040JS): tools/pico/package.json
	cd tools/pico && npm install --silent --no-audit --no-fund --ignore-scripts
	touch $@

# Kept out of .venv, where they would hide CPython's own library from mypy.
$(STUBS): tools/typing/stubs.txt tools/typing/viper-builtins.pyi | $(BIN)/pip
	rm -rf $(@D)
	$(BIN)/pip install --quiet --disable-pip-version-check --target $(@D) --requirement $<
	cat tools/typing/viper-builtins.pyi >> $(@D)/stdlib/builtins.pyi
	touch $@
