# Needs only Python 3.11 to 3.13 and make. Everything is installed into .venv, at the versions in uv.lock.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOWEST := .venv/lowest

.PHONY: demo test test-slow test-lowest wheels lint setup

demo: $(READY)
	$(BIN)/polarcore demo --out demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: $(READY)
	$(BIN)/pytest -m slow

# The quick tests again, on the lowest versions that pyproject.toml allows of the packages that it names.
test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: \
		--requirement pyproject.toml --extra dev
	$(BIN)/uv pip install --quiet --python $(LOWEST) --no-deps --editable .
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/bin/pytest -n 2 --dist loadfile

# Every locked package has a wheel on each supported system, so that nobody needs a compiler.
wheels: $(READY)
	for system in x86_64-manylinux_2_28 aarch64-apple-darwin; do for python in 3.11 3.12 3.13; do \
		$(BIN)/uv export --quiet --frozen --no-emit-project --no-hashes | MACOSX_DEPLOYMENT_TARGET=15.0 \
		$(BIN)/uv pip compile --quiet --no-deps --only-binary :all: --python-platform $$system \
			--python-version $$python - >/dev/null || exit; \
	done; done

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy polarcore flows
	$(BIN)/lint-imports

setup: $(READY)

$(READY): pyproject.toml uv.lock
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info[:2] <= (3, 13) else \
		"polarcore needs Python 3.11 to 3.13. Name one: make PYTHON=python3.13")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || { $(BIN)/python -m ensurepip >/dev/null && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv sync --quiet --frozen --inexact --extra dev --python $(BIN)/python
	touch $@
