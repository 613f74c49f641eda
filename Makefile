# Needs a POSIX shell: Linux, macOS or WSL.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
SHIPPED := fmolib/networks/shipped
ENETS := paper-small paper-large enet-small enet-large
FMO_DATA ?= data
override FMO_DATA := $(if $(filter /%,$(FMO_DATA)),,$(CURDIR)/)$(FMO_DATA)
export FMO_DATA
# Notebooks must start this environment's kernel, not another that is also called python3.
export PATH := $(if $(filter /%,$(BIN)),,$(CURDIR)/)$(BIN):$(PATH)
export JUPYTER_PREFER_ENV_PATH := 1
TRAIN := $(BIN)/fmo train --data "$(FMO_DATA)"

.PHONY: test test-oldest reproduce reproduce-full notebooks lab data benchmark ablation $(ENETS) streaknet
.NOTPARALLEL:

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy fmolib
	FMO_DATA= OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadscope --nbval --nbval-current-env notebooks tests

# The tests, with each lower bound of pyproject.toml at exactly that version, in an environment of their own.
# OLDEST_TORCH=torch==2.13.0 tests all but torch's; OLDEST_TESTS picks fewer tests.
OLDEST := $(VENV)/oldest
OLDEST_TORCH ?= &
OLDEST_TESTS ?= tests
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	grep -oE '"[^" ]+>=[0-9.]+' pyproject.toml | tr -d '"' | sed 's/>=/==/; s/^torch=.*/$(OLDEST_TORCH)/' > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/pip install --quiet --requirement $(OLDEST)/bounds.txt
	$(OLDEST)/bin/pip install --quiet --no-build-isolation --requirement $(OLDEST)/bounds.txt ".[test]"
	FMO_DATA= OMP_NUM_THREADS=1 PATH="$(abspath $(OLDEST))/bin:$$PATH" $(OLDEST)/bin/pytest -q $(OLDEST_TESTS)

reproduce: $(READY)
	$(BIN)/python notebooks/run.py reproduce

reproduce-full: $(ENETS) streaknet ablation reproduce

# Refresh the outputs that are committed. They never show real footage.
notebooks: $(READY)
	FMO_DATA= $(BIN)/python notebooks/run.py refresh

lab: $(READY)
	$(BIN)/jupyter lab --allow-root notebooks

data: $(READY)
	$(BIN)/fmo download data/downloads.csv --to "$(FMO_DATA)"

benchmark: $(READY) $(VENV)/contrib
	$(BIN)/python benchmarks/accuracy.py
	PYTHONPATH=$(VENV)/contrib $(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/speed.py memory
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/interfaces.py notebooks
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/studio.py
	$(BIN)/python benchmarks/conditions.py
	$(BIN)/python benchmarks/robustness.py
	$(BIN)/python benchmarks/footage.py
	$(BIN)/python benchmarks/footage.py adapt
	$(BIN)/python benchmarks/measuring.py

# CSRT, which speed.py compares with, is only in OpenCV's contrib build. That stays off the environment's own path.
$(VENV)/contrib: $(READY)
	rm -rf $@
	$(BIN)/pip install --quiet --no-deps --target $@ \
		opencv-contrib-python-headless==$$($(BIN)/pip show opencv-python-headless | sed -n 's/^Version: //p')

ablation: $(READY)
	$(BIN)/python benchmarks/ablation.py

# Retraining needs the footage from `make data`. Each large ENet starts from its small one.
$(ENETS): $(READY)
	$(TRAIN) --recipe $@ --out $(SHIPPED)/$@.safetensors

# All three networks of the default tracker.
streaknet: runs/streaknet-4.safetensors runs/judge.safetensors runs/matcher.safetensors
	cp runs/streaknet-4.safetensors $(SHIPPED)/streaknet.safetensors
	cp runs/judge.safetensors runs/matcher.safetensors $(SHIPPED)/linker/

runs/streaknet-4.safetensors: runs/streaknet-3.safetensors
	$(TRAIN) --recipe streaknet --start $< --out $@

runs/judge.safetensors: runs/streaknet-3.safetensors
runs/matcher.safetensors: runs/streaknet-2.safetensors
runs/judge.safetensors runs/matcher.safetensors:
	$(TRAIN) --recipe $(basename $(@F)) --miner $^ --out $@

runs/streaknet-3.safetensors: runs/streaknet-2.safetensors
runs/streaknet-2.safetensors: runs/streaknet-1.safetensors
runs/streaknet-2.safetensors runs/streaknet-3.safetensors:
	$(TRAIN) --recipe $(basename $(@F)) --start $^ --out $@

runs/streaknet-1.safetensors: fmolib/ball/recipes.py | $(READY)
	mkdir -p runs
	$(TRAIN) --recipe streaknet-1 --out $@

# torch goes first, at the tested version. All builds of OpenCV share the files of cv2, so an older environment's
# contrib build must go, and with it any other that it has overwritten.
$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	if $(BIN)/pip show --quiet opencv-contrib-python-headless 2>/dev/null; then \
		$(BIN)/pip uninstall --quiet --yes opencv-contrib-python-headless opencv-python-headless; fi
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
