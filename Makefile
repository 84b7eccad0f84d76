PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test lint docs bench

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

data/credit/plan.yaml: | install
	$(BIN)/secondline example credit

demo: data/credit/plan.yaml install
	$(BIN)/secondline run configs/credit.yaml --out results/credit

test: install
	$(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py
	$(BIN)/python -m secondline.plan.json_schema > docs/plan.schema.json

# Evidently does not import under pandas 3, so it has an environment of its own.
.venv-evidently/.installed:
	$(PYTHON) -m venv .venv-evidently
	.venv-evidently/bin/python -m pip install --quiet evidently==0.7.23 "pandas<3" pyarrow
	touch $@

bench: install .venv-evidently/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[peers]"
	PATH="$(abspath $(BIN)):$$PATH" EVIDENTLY_PYTHON="$(abspath .venv-evidently/bin/python)" benchmarks/all $(PARTS)
