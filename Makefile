PYTHON ?= python3
EMB ?= fasttext
RECIPE ?= tuned
ARGS ?=

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

ifndef HYPERSAR_DATA
ifneq ($(wildcard ../shared/data),)
export HYPERSAR_DATA := $(abspath ../shared/data)
endif
endif

.PHONY: install demo train test lint

install: .venv/all

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[baselines,critique,dev]'
	touch .venv/core $@

runs/demo/metrics.json: | .venv/core
	$(BIN)/hypersar train data=demo out=runs/demo resume=true

demo: .venv/core
	$(BIN)/hypersar train data=demo out=runs/demo resume=true
	$(BIN)/hypersar recommend runs/demo --user 2 -k 5
	$(BIN)/hypersar recommend runs/demo --user 2 -k 5 --query "acid jazz"
	$(BIN)/hypersar recommend runs/demo --user 2 -k 5 --query "acid jazz" --dislike mellow

train: .venv/core
	$(BIN)/hypersar train emb=$(EMB) recipe=$(RECIPE) $(ARGS)

test: .venv/all
	$(BIN)/pytest $(ARGS)

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
