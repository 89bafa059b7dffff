# `make demo` and `make test` set up all that they need in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
INSTALL := $(PIP) install --quiet --disable-pip-version-check -c constraints.txt

# Ray starts a dozen interpreters, and without bytecode each compiles all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test kernels lint constraints

demo: .venv/installed
	$(BIN)/fedpc demo --out out/demo

# The kernels compile beside mypy, and idle BLAS threads would take time from the other worker.
# Files run in their own order, which ends with the quickest, so both workers finish together.
test: .venv/installed-dev
	$(MAKE) --jobs 2 lint kernels
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

kernels: .venv/installed-dev
	$(BIN)/fedpc compile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pin what .venv holds now, after an upgrade.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude fedpc --exclude pip > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable .
	$(BIN)/fedpc compile
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable '.[dev]'
	touch $@ .venv/installed
