PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
REV ?= HEAD
BIN := $(VENV)/bin

.PHONY: demo test lint bench bench-once compare

demo: $(VENV)/.installed
	$(BIN)/fastfb solve --goal 8,4 --constraints 3,2,6,7 --plot demo.png

test: $(VENV)/.installed
	$(BIN)/pytest

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/pytest bench --benchmark-quiet $(ARGS)

bench-once: $(VENV)/.installed
	$(BIN)/pytest bench --benchmark-disable

compare: $(VENV)/.installed
	$(BIN)/python -m bench.compare $(REV) $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
