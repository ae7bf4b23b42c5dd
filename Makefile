PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
CXX_HOME = ascend_jit/cxx
CXX_FILES = $(shell find $(CXX_HOME) kernels -name generated -prune \
	-o -name '*.h' -print -o -name '*.cpp' -print -o -name '*.asc' -print)

.PHONY: demo test lint bench reference headers

demo: $(VENV)/.runs
	$(BIN)/ascend-jit run --shape 4096x4096x4096 --bias-dtype float32
	mkdir -p build
	$(BIN)/ascend-jit cc kernels/multi_core.asc -o build/right && build/right
	@echo "Now the same kernel without its SetTail, which should be caught:"
	$(BIN)/ascend-jit cc kernels/multi_core.asc -D FORGET_THE_TAIL -o build/wrong && ! build/wrong

test: $(VENV)/.develops
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: $(VENV)/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	clang-format --dry-run --Werror $(CXX_FILES)
	clang-tidy --quiet $(CXX_HOME)/runtime/*.cpp -- -std=c++17 -I $(CXX_HOME)/include
	clang-tidy --quiet kernels/host.h -- -x c++ -std=c++17 -I $(CXX_HOME)/include \
		$(addprefix -include ,ascend_jit/dialect.h lib/matmul_intf.h tiling/tiling_api.h)

bench: $(VENV)/.develops
	$(BIN)/python -m bench.table

reference: $(VENV)/.runs
	$(BIN)/python docs/make_reference.py docs

headers: $(VENV)/.runs
	$(BIN)/python -m ascend_jit.cxx.generate

$(VENV)/.runs: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.develops: $(VENV)/.runs
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
