PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint peer

demo: $(VENV)/.base
	$(BIN)/quoth ask "Why was the dam raised?" examples/dam.md
	$(BIN)/quoth ask "Who designed the visitor centre?" examples/dam.md

test: $(VENV)/.dev
	$(BIN)/pytest -q

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The pipeline that the benchmarks compare with needs an environment of its own.
peer:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install -q torch==2.13.0 transformers==4.57.6

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -r requirements-dev.txt -e '.[all]'
	touch $@
