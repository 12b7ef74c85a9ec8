# Each target makes the virtual environment that it needs.
PYTHON ?= python3
# KDEpy, which the tests compare with, comes as source and needs a build of its own first.
FIRST = meson-python Cython ninja KDEpy

.PHONY: example test lint docs sanitize wheel-check bench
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

# The manual as a site, in build/site. A broken link or docstring is an error.
docs: .venv/ready
	.venv/bin/mkdocs build

# The tests under bounds checks and gcc's sanitizers, on Linux. Python is not built with them, so
# their runtime is preloaded, and with it the C++ one, whose exceptions it must intercept.
# --capture=sys lets a report reach the terminal before the process ends.
sanitize: export PATH := $(CURDIR)/.venv-sanitize/bin:$(PATH)
sanitize: .venv-sanitize/ready
	CC=gcc .venv-sanitize/bin/pip install --quiet --no-build-isolation '.[test]' \
	  -Cbuild-dir=build/sanitize -Csetup-args=-Dboundscheck=true \
	  -Csetup-args=-Db_sanitize=address,undefined -Csetup-args=-Doptimization=1 \
	  -Csetup-args='-Dc_args=-g1 -fsanitize=float-cast-overflow'
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libstdc++.so.6" PYTHONMALLOC=malloc \
	  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	  UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	  .venv-sanitize/bin/pytest --capture=sys $(ARGS)

# The sdist holds the last commit, without later edits. The wheel is built from it, and runs the
# sdist's example in a clean environment outside the checkout.
wheel-check: .venv-dist/ready
	rm -rf dist
	.venv-dist/bin/python -m build --quiet
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	  $(PYTHON) -m venv "$$away/venv"; \
	  "$$away/venv/bin/pip" install --quiet "$$(echo dist/*.whl)[plot]"; \
	  tar -xzf dist/*.tar.gz -C "$$away"; \
	  cd "$$away"; venv/bin/python -I kdecore-*/examples/old_faithful.py; test -s old_faithful.png

# A normal install, as users have: an editable one checks for changes at each import.
bench: .venv-bench/ready
	.venv-bench/bin/pip install --quiet --force-reinstall --no-deps .
	.venv-bench/bin/python bench/run.py $(ARGS)

.venv/ready: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet $(FIRST)
	.venv/bin/pip install --quiet --no-build-isolation --editable '.[test,lint,docs]'
	touch $@

.venv-sanitize/ready:
	$(PYTHON) -m venv .venv-sanitize
	.venv-sanitize/bin/pip install --quiet $(FIRST)
	touch $@

.venv-dist/ready:
	$(PYTHON) -m venv .venv-dist
	.venv-dist/bin/pip install --quiet 'build>=1.4'
	touch $@

.venv-bench/ready: pyproject.toml bench/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -r bench/requirements.txt tqdm
	touch $@
