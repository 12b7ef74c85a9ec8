# Each target makes the virtual environment that it needs.
PYTHON ?= python3
BUILD_TOOLS = meson-python Cython ninja

.PHONY: example test lint bench
export PATH := $(CURDIR)/.venv/bin:$(PATH)

example: .venv/ready
	.venv/bin/python examples/old_faithful.py

test: .venv/ready
	.venv/bin/pytest $(ARGS)

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/cython-lint src
	.venv/bin/mypy

# A normal install, as users have: an editable one checks for changes at each import.
bench: .venv-bench/ready
	.venv-bench/bin/pip install --quiet --force-reinstall --no-deps .
	.venv-bench/bin/python bench/run.py $(ARGS)

.venv/ready: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet $(BUILD_TOOLS)
	.venv/bin/pip install --quiet --no-build-isolation --editable '.[test,lint]'
	touch $@

.venv-bench/ready: pyproject.toml bench/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -r bench/requirements.txt tqdm
	touch $@
