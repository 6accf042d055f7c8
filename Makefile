PYTHON ?= python3
EMB ?= fasttext
RECIPE ?= tuned
ARGS ?=
ON ?= valid
OUT ?= runs/$@
PEER_SECONDS ?= 3600
SCALES ?= 1 10
PIP_FLAGS ?=
LOWEST ?= .venv/lowest

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable
# Many container images set it, and each process that a test starts would then compile its imports.
unexport PYTHONDONTWRITEBYTECODE

ifndef HYPERSAR_DATA
ifneq ($(wildcard ../shared/data),)
export HYPERSAR_DATA := $(abspath ../shared/data)
endif
endif

# The authors' own split where it is at hand, with Last.fm's artist names; else a seeded split.
ifneq ($(wildcard $(HYPERSAR_DATA)/lastfm-paper-split),)
SPLIT ?= data=splits data.path=$(HYPERSAR_DATA)/lastfm-paper-split \
	data.items=$(HYPERSAR_DATA)/lastfm/artists.dat data.columns.item=id data.columns.title=name
endif
SWEEP = $(BIN)/hypersar train -m resume=true $(SPLIT) $(ARGS)
EMBEDDERS := emb=random,fasttext,bert-base,bert-large
# Reordered, the files of one long test would come last, and leave a worker idle.
PARALLEL := -n 2 --dist loadfile --no-loadscope-reorder
BENCH := runs/bench-$(shell date +%Y%m%d-%H%M%S)

.PHONY: install demo train serve sweep baselines accuracy embedders bench gpu peers test test-lowest lint

install: .venv/all

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,bench]'
	touch .venv/core $@

runs/demo/metrics.json: | .venv/core
	$(BIN)/hypersar train data=demo out=runs/demo resume=true

demo: .venv/core
	$(BIN)/hypersar train data=demo out=runs/demo resume=true
	$(BIN)/hypersar recommend runs/demo --user 2 -k 5
	$(BIN)/hypersar recommend runs/demo --user 2 -k 5 --query "acid jazz"
	$(BIN)/hypersar recommend runs/demo --user 2 -k 5 --query "acid jazz" --dislike mellow
	$(BIN)/hypersar recommend runs/demo --history band-1 --history band-2 -k 5
	$(BIN)/hypersar recommend runs/demo --query "neon herrons" --where 'price<=45' -k 5

train: .venv/core
	$(BIN)/hypersar train emb=$(EMB) recipe=$(RECIPE) $(ARGS)

serve: .venv/all $(if $(RUN),,runs/demo/metrics.json)
	$(BIN)/hypersar serve $(or $(RUN),runs/demo) $(ARGS)

sweep: .venv/all
	$(SWEEP) out=runs/study/tuned recipe=tuned train.epochs=10 train.select=false \
		model.whitening=0.2 'signals=[]' model.content=false $(EMBEDDERS) seed=0,1,2,3,4
	$(SWEEP) out=runs/study/paper recipe=paper $(EMBEDDERS) seed=0
	for recipe in tuned paper; do \
		$(BIN)/hypersar report runs/study/$$recipe --against random --user 2 --query "acid jazz" || exit; \
	done

baselines: .venv/all
	$(SWEEP) out=runs/baselines recipe=paper emb=random model=mf,fm,deepfm,drem seed=0,1,2
	$(SWEEP) out=runs/baselines recipe=paper emb=fasttext model=jsr seed=0,1,2
	$(SWEEP) out=runs/baselines recipe=paper emb=random model=lightgcn,bm25,popular,ease seed=0
	$(BIN)/hypersar report runs/baselines --against ease

accuracy: .venv/all
	$(BIN)/python -m scripts.accuracy.logs $(OUT) $(ON) $(ARGS)

embedders: .venv/all
	$(BIN)/python -m scripts.accuracy.embedders $(OUT) $(ARGS)

bench: .venv/all
	$(BIN)/python -m scripts.speed.training --out $(BENCH) $(SPLIT) $(ARGS)
	$(BIN)/python -m scripts.speed.ranking $(BENCH)/tuned
	$(BIN)/python -m scripts.speed.busy $(SPLIT)
	$(BIN)/python -m scripts.speed.large_catalogue $(BENCH)/scale
	$(BIN)/python -m scripts.speed.order
	$(if $(wildcard $(HYPERSAR_DATA)/home-depot),$(BIN)/python -m scripts.speed.semantic)
	$(BIN)/python -m scripts.speed.events demo $(notdir $(wildcard $(HYPERSAR_DATA)/taobao))
	$(if $(wildcard $(HYPERSAR_DATA)/amazon-beauty),$(MAKE) peers)
	$(BIN)/python -m scripts.speed.long_logs $(SCALES)

# It installs nothing. For another environment, give its folder of commands as BIN.
gpu:
	$(BIN)/python -m scripts.speed.gpu $(BENCH) $(SPLIT) $(ARGS)

# RecTools needs an older NumPy, pandas and pyarrow, and so an environment of its own.
.venv/peers/ready: | $(BIN)/python
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet 'rectools[torch]==0.19.0' pyarrow==20.0.0 \
		$(shell grep '^torch==' constraints.txt)
	touch $@

peers: .venv/all .venv/peers/ready
	$(BIN)/python -m scripts.speed.peers .venv/peers/bin/python $(PEER_SECONDS)

test: .venv/all
	OMP_NUM_THREADS=1 $(BIN)/pytest $(PARALLEL) $(ARGS)

# The tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps \
		$(addprefix --extra ,baselines critique report serve sweep tensorboard) -o $(LOWEST)/pins.txt pyproject.toml
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/pins.txt -e '.[dev]'
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(PARALLEL) $(ARGS)

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
