PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint peer

demo: $(VENV)/.base
	$(BIN)/quoth ask "Why was the dam raised?" examples/dam.md
	$(BIN)/quoth ask "Who designed the visitor centre?" examples/dam.md

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# What the benchmarks compare with. The old pipeline needs an environment of its own.
peer: $(VENV)/.dev
	$(BIN)/pip install -q transformers-haystack==2.0.0
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install -q torch==2.13.0 transformers==4.57.6 fastapi nncf openvino uvicorn

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --no-compile -r requirements-dev.txt -e '.[all]'
	touch $@
