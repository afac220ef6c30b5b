PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DEVICE_ARCH ?= aarch64 x86_64
DEVICE_PYTHON ?= 3.11
DEVICE_WHEELS ?= dist/device

.PHONY: run test lint install bench bench-peers parity device-wheels constraints

run: $(VENV)/installed
	$(BIN)/hedgerow run

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/installed

# Pass pytest-benchmark's flags as ARGS.
bench: $(VENV)/installed-dev
	$(BIN)/pytest tests/benchmarks/test_models.py $(ARGS)

# All that a device with no internet needs. In a folder of its own, since pip prefers this wheel.
device-wheels:
	rm -f $(DEVICE_WHEELS)/hedgerow-*+device-*.whl
	$(PYTHON) -m pip wheel -q --no-deps -w $(DEVICE_WHEELS) ./device
	for arch in $(DEVICE_ARCH); do \
		$(PYTHON) -m pip download -q -d $(DEVICE_WHEELS) --only-binary :all: \
			--python-version $(DEVICE_PYTHON) --platform manylinux2014_$$arch \
			$$(seq -f "--platform manylinux_2_%g_$$arch" 17 28) \
			$(DEVICE_WHEELS)/hedgerow-*+device-*.whl || exit 1; \
	done

# Prints the table of docs/performance.md. The peers are large, so they get an environment of their own.
bench-peers: .venv-peers/installed
	.venv-peers/bin/pytest tests/benchmarks/peers -q -s $(ARGS)

parity: .venv-peers/installed
	.venv-peers/bin/pytest tests/parity

# Needs uv. Run it after changing a dependency.
constraints:
	uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[export,lightgbm]'
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@

.venv-peers/installed: pyproject.toml
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install -q -e '.[peers]'
	touch $@
