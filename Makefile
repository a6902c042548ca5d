# Any Python installs uv; uv then builds .venv for the version in .python-version.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
PYTHON_VERSION := $(shell cat .python-version)
INSTALL := $(UV) pip install --python $(BIN)/python --compile-bytecode --constraints constraints.txt --editable

# A .venv that is absent, broken or made for another Python is rebuilt.
ifneq ($(shell $(BIN)/python -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null),$(PYTHON_VERSION))
.PHONY: .venv/pyvenv.cfg
endif

.PHONY: demo test lint bench docs constraints

demo: .venv/installed
	$(BIN)/benchmlml run

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/pytest tests/benchmarks --benchmark-quiet $(ARGS)

docs: .venv/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --builder html docs docs/_build

# Pins the latest release of every dependency, for all platforms.
constraints: | $(UV)
	$(UV) pip compile pyproject.toml --all-extras --universal --upgrade --python-version $(PYTHON_VERSION) \
		--no-annotate --custom-compile-command "make constraints" --quiet --output-file constraints.txt

# pyenv reads .python-version too, and fails if it lacks that version, so uv is installed from outside the clone.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --clear --seed --python $(PYTHON_VERSION) .venv

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg | $(UV)
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/pyvenv.cfg | $(UV)
	$(INSTALL) ".[boosting,cluster,dev]"
	touch .venv/installed $@
