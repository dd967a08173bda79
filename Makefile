PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test conformance lint bench wheel-check

demo: $(VENV)/.installed
	$(BIN)/fastlearn demo

test: $(VENV)/.installed-test
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 $(ARGS)

conformance: $(VENV)/.installed-test
	$(BIN)/python -m pytest -c tests/conformance/pytest.ini --numprocesses=auto --maxprocesses=4 $(ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-test $(VENV)/.installed-bench
	mkdir -p bench/results
	$(BIN)/pytest bench --benchmark-quiet --benchmark-json=bench/results/latest.json $(ARGS)
	$(BIN)/python -m bench.report bench/results/latest.json

# Installs a built wheel with no extras, and runs studies from it outside the checkout.
wheel-check:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(PYTHON) -m venv "$$away/venv"; \
	"$$away/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$$away" .; \
	cd "$$away"; venv/bin/pip install --quiet fastlearn-*.whl; \
	venv/bin/python -c "from sklearn.datasets import load_wine as load; load(as_frame=True).frame.to_csv('wine.csv', index=False)"; \
	NUMBA_CACHE_DIR=cache venv/bin/fastlearn study wine.csv --seed 0

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]" $(PINS)
	touch $@
