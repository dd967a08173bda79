PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test conformance bounds-check back-ends lint docs gallery bench wheel-check

demo: $(VENV)/.installed
	$(BIN)/fastlearn demo

test: $(VENV)/.installed-test
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 $(ARGS)

conformance: $(VENV)/.installed-test
	$(BIN)/python -m pytest -c tests/conformance/pytest.ini --numprocesses=auto --maxprocesses=4 $(ARGS)

# Every Hypothesis property, and the other tests of kernels, with each index checked.
bounds-check: $(VENV)/.installed-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 \
		-k "hypothesis or kernels or test_distances or test_draws or test_bootstrap or partial_dependence" $(ARGS)

# The two compiler back ends give the same bits, and the kernels' tests pass on the stock one too.
back-ends: $(VENV)/.installed-test
	$(BIN)/pytest tests/kernels/compare_back_ends.py
	FASTLEARN_COMPILER=stock $(BIN)/pytest --numprocesses=auto --maxprocesses=4 tests/kernels $(ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-docs
	$(BIN)/sphinx-build --quiet docs build/docs $(ARGS)

# scikit-learn's examples, on scikit-learn and under `fastlearn run`. ARGS=--quick runs only a few.
gallery: $(VENV)/.installed-gallery
	$(BIN)/python -m bench.gallery $(ARGS)

bench: $(VENV)/.installed-test $(VENV)/.installed-bench
	mkdir -p bench/results
	$(BIN)/pytest bench --benchmark-quiet --benchmark-json=bench/results/latest.json $(ARGS)
	$(BIN)/python -m bench.report bench/results/latest.json

# Installs a built wheel with no extras, and then the last commit from a git URL, and runs a study
# from each outside the checkout. They share the dependencies and the compiled kernels.
wheel-check:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	unset PYTHONPATH; export NUMBA_CACHE_DIR="$$away/cache"; \
	$(PYTHON) -m venv "$$away/venv"; \
	"$$away/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$$away" .; \
	cd "$$away"; venv/bin/pip install --quiet fastlearn-*.whl; \
	venv/bin/python -c "from sklearn.datasets import load_wine as load; load(as_frame=True).frame.to_csv('wine.csv', index=False)"; \
	venv/bin/fastlearn study wine.csv --seed 0 --out from-wheel; \
	venv/bin/pip uninstall --quiet --yes fastlearn; \
	venv/bin/pip install --quiet "git+file://$(CURDIR)"; \
	venv/bin/fastlearn study wine.csv --seed 0 --model naive-bayes --out from-git

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]" $(PINS)
	touch $@
