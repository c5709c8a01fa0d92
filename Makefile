# The newest that Paddle and PaddleNLP run on, if it is installed.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin
# cu126 still has kernels for the V100; CUDA 13 does not.
CUDA ?= cu126
EXTRAS ?= dev
# These tests run alone, on every core. The rest run two files at a time, on one thread each.
# They keep their order: xdist would put the files with few tests last, and those are the slowest.
THREADED := compute or thread
PYTEST := $(BIN)/pytest -q --hypothesis-profile ci
# Or every process that a test starts would compile medcls again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup setup-gpu demo demo-abstracts test

setup: $(VENV)/.installed-$(EXTRAS)

$(VENV)/.installed-$(EXTRAS): pyproject.toml setup.py medcls/requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@

# The two builds of Paddle share a folder, so the GPU one is fetched first and the CPU one leaves before it goes in.
# Installing medcls again then drops the CPU build from its requirements (see setup.py).
setup-gpu: setup
	$(BIN)/python -m pip download --dest $(VENV)/wheels paddlepaddle-gpu==3.3.1 \
		--index-url https://www.paddlepaddle.org.cn/packages/stable/$(CUDA)/
	$(BIN)/python -m pip uninstall --yes paddlepaddle paddlepaddle-gpu
	$(BIN)/python -m pip install --no-index --find-links $(VENV)/wheels paddlepaddle-gpu==3.3.1
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	rm -r $(VENV)/wheels

demo: setup
	$(BIN)/medcls run demo --overwrite
	$(BIN)/medcls predict runs/demo medcls/samples/queries_new.txt

demo-abstracts: setup
	$(BIN)/medcls predict roles medcls/samples/abstracts_new.txt --overwrite -o runs/abstracts.html

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) -k '$(THREADED)'
	OMP_NUM_THREADS=1 $(PYTEST) -k 'not ($(THREADED))' -n 2 --dist loadfile --no-loadscope-reorder
