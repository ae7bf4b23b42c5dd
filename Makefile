PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench reference headers

demo: $(VENV)/.runs
	$(BIN)/ascend-jit run --shape 4096x4096x4096 --bias-dtype float32

test: $(VENV)/.develops
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: $(VENV)/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.develops
	$(BIN)/python -m bench.table

reference: $(VENV)/.runs
	$(BIN)/python docs/make_reference.py > docs/reference.md

headers: $(VENV)/.runs
	$(BIN)/python -m ascend_jit.cxx.generate

$(VENV)/.runs: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.develops: $(VENV)/.runs
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
