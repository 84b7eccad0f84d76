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

bench: install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[peers]"
	for benchmark in benchmarks/[a-z]*.py; do $(BIN)/python $$benchmark || exit; done
