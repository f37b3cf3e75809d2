# Needs only Python 3.11 to 3.13 and make. Everything is installed into .venv, at the versions in uv.lock.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-slow lint setup

demo: $(READY)
	$(BIN)/polarcore demo --out demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: $(READY)
	$(BIN)/pytest -m slow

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
