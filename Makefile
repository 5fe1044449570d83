PYTHON ?= python3
SEED ?= 0
TIMES ?= 1
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder
# The tests' environments share most files, which uv downloads once and links in seconds.
UV := $(BIN)/uv
FOR_TESTS := install --quiet --constraint tests/constraints.txt
RUN_READY := .venv/.run-ready
DEV_READY := .venv/.dev-ready
OLDEST_TESTS := tests/checker tests/reporting tests/*/test_zoo*.py \
	tests/end_to_end/test_spellings.py tests/slow/test_scaling_out.py tests/slow/test_large_and_hub.py \
	tests/slow/test_pytest_plugin.py
EXTRAS := .venv-extras
EXTRAS_READY := $(EXTRAS)/.ready

.PHONY: report test test-slow test-faults test-slow-and-faults test-long test-extras test-install test-oldest lint

# Check the built-in smoke cases and render the site.
report: $(RUN_READY)
	$(BIN)/zoo-runner -s smoke --fail-on never

test: $(DEV_READY)
	$(PYTEST) --ignore tests/slow --ignore tests/faults --ignore tests/extras

# Tests that take many runs of IREE, or processes of their own.
test-slow: $(DEV_READY)
	$(PYTEST) tests/slow

# From one seed. Others: make test-faults TIMES=5 SEED=100
test-faults: $(DEV_READY)
	$(PYTEST) tests/faults --seed $(SEED) --times $(TIMES)

# As one session, so that only once do workers wait for the last test.
test-slow-and-faults: $(DEV_READY)
	$(PYTEST) tests/slow tests/faults

# Weekly: the proofs that take minutes each, and the faults from 20 seeds.
test-long: $(DEV_READY) $(EXTRAS_READY)
	$(PYTEST) tests/slow -m long --times 20
	$(EXTRAS)/bin/pytest tests/extras -m long --times 20
	$(PYTEST) tests/faults --seed 100 --times 20

# In an environment of its own, so that the other tests show that nothing needs the extras.
# In one process, since each worker would have to load PyTorch.
test-extras: $(EXTRAS_READY)
	$(EXTRAS)/bin/pytest tests/extras

# The tests that need no particular IREE or onnx, with the lowest releases that requirements.txt allows.
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	sed 's/>=/==/' requirements.txt >.venv-oldest/oldest.txt
	.venv-oldest/bin/pip install --quiet --requirement .venv-oldest/oldest.txt \
		distributed hypothesis junitparser markdown-it-py pytest==8.0.0 pytest-xdist pyyaml trustme
	.venv-oldest/bin/pip install --quiet --no-deps --editable .
	.venv-oldest/bin/pytest -n auto $(OLDEST_TESTS) -m "not pinned"

test-install: | $(UV)
	tests/install.sh

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python tests/released_api.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Zoo Runner needs Python 3.11 or newer; try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

$(UV): | $(BIN)/pip
	$(BIN)/pip install --quiet uv

$(RUN_READY): pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(DEV_READY): pyproject.toml requirements.txt tests/constraints.txt | $(UV)
	$(UV) pip $(FOR_TESTS) --python .venv --editable '.[dev]'
	touch $@ $(RUN_READY)

$(EXTRAS_READY): pyproject.toml requirements.txt tests/constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python .venv $(EXTRAS)
	# By pip, whose settings may lead to a build without the gigabytes of CUDA.
	$(BIN)/pip --python $(EXTRAS) $(FOR_TESTS) --no-compile --no-deps torch
	$(UV) pip $(FOR_TESTS) --python $(EXTRAS) --editable '.[torch,tflite]' hypothesis jax pillow \
		pytest pytest-xdist transformers
	# Without torchvision, which Zoo Runner does not use, and which needs another build of PyTorch.
	$(UV) pip $(FOR_TESTS) --python $(EXTRAS) --no-deps timm
	$(UV) pip $(FOR_TESTS) --python $(EXTRAS) --no-deps --target $(EXTRAS)/torch-mlir torch-mlir
	# Else each of the tests' workers would compile these libraries, all at the same time.
	$(EXTRAS)/bin/python -c 'import zoo_checker.frontends.hub.preload, iree.turbine.aot'
	touch $@
