ENV := $(CURDIR)/.conda
READY := .conda/.ready
CONDA ?= $(or $(shell command -v micromamba || command -v mamba || command -v conda),$(MAMBA_EXE),$(CONDA_EXE))
# An environment keeps its build of torch, and a new one is built for CUDA if there is a GPU.
# `make env BUILD=cpu` or `BUILD=cuda` chooses, and rebuilds an environment of the other kind.
INSTALLED := $(firstword $(foreach kind,cpu cuda,$(if $(wildcard .conda/conda-meta/pytorch-[0-9]*-$(kind)*.json),$(kind))))
# Conda's compilers also set a variable named BUILD, so other values in the shell are ignored.
BUILD := $(or $(filter cpu cuda,$(BUILD)),$(INSTALLED),$(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),cuda,cpu))
TORCH_cpu := 'detectron2=0.6=cpu*' 'pytorch=2.10.0=cpu*' 'torchvision=0.25.0'
TORCH_cuda := 'detectron2=0.6=cuda129*' 'pytorch=2.10.0=cuda129*' 'torchvision=0.25.0=cuda129*'
PACKAGES = --yes --override-channels --channel conda-forge $$(grep -v '^\#' conda.txt) \
  $(or $(TORCH_$(BUILD)),$(error BUILD must be cpu or cuda))
# Many containers turn Python's bytecode cache off, and every stage would then compile what it imports.
RUN := PATH="$(ENV)/bin:$$PATH" PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=
# Tests that share a workspace are a group, and stay on one worker. Some wait on servers, so
# three workers keep two cores busy.
PYTEST := OMP_NUM_THREADS=1 pytest -n 3 --dist loadgroup --no-loadscope-reorder
PYTHON ?= python3
DEVICE ?= cuda

.PHONY: demo demo-workspace serve env test mypy pytest test-all quick recipes bench time-to-cider time-commands gpu-check scale other-build

demo: demo-workspace
	@cd demo && $(RUN) python -m flows.terminal --parallel

serve: demo-workspace
	$(RUN) captioning serve demo

# Results differ by rounding between processors, so the demo runs in a folder that git ignores.
demo-workspace: $(READY)
	@test -d demo || $(RUN) captioning init demo --profile demo >/dev/null
	@$(RUN) captioning update demo

env: $(READY)

test: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) lint-imports --no-logo
	@$(MAKE) --no-print-directory --jobs 2 mypy pytest

# These run side by side, since mypy's first run keeps one core busy for half a minute.
mypy: $(READY)
	$(RUN) mypy

pytest: $(READY)
	$(RUN) $(PYTEST) -m "not exhaustive"

test-all: test
	$(RUN) $(PYTEST) -m exhaustive

quick: $(READY)
	$(RUN) ruff check .
	$(RUN) lint-imports --no-logo
	$(RUN) $(PYTEST) -m "not (pipeline or slow or data)"

# After a change to a recipe's code: see that its results are as they were, and declare it.
recipes: $(READY)
	$(RUN) $(PYTEST) tests/recipes
	$(RUN) python -m captioning.workspace.recipes

bench: $(READY)
	$(RUN) python -m measure.speed $(if $(PEER),--peer "$(PEER)")

# WORKSPACE is a workspace of the flickr8k profile. This takes about 35 minutes on 2 cores.
time-to-cider: $(READY)
	cd "$(WORKSPACE)" && $(RUN) dvc repro regions@base vocabulary@standard
	$(RUN) python -m measure.time_to_cider "$(WORKSPACE)" --peer "$(PEER)"

time-commands: $(READY)
	$(RUN) python -m measure.commands "$(or $(CAPTIONING_TEST_DATA),../shared/data)"

# Builds no environment, so that it runs where there is only torch, NumPy and pyarrow.
gpu-check:
	$(RUN) $(PYTHON) -m measure.gpu_check --device $(DEVICE)

scale: $(READY)
	$(RUN) python -m measure.scale

.conda/.packages: conda.txt $(if $(filter-out $(BUILD),$(INSTALLED)),other-build)
	@test -n "$(CONDA)" || { \
	  echo "This needs micromamba, mamba or conda, and none is on the PATH."; \
	  echo "micromamba is one file: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"; \
	  echo "Or install Miniforge, which has the other two. Then run make again."; \
	  exit 1; } >&2
	@# Keep a working environment if its replacement cannot be solved.
	test ! -d .conda || "$(CONDA)" create --dry-run --quiet --prefix "$(ENV)-trial" $(PACKAGES)
	rm -rf .conda
	"$(CONDA)" create --prefix "$(ENV)" $(PACKAGES)
	@touch $@

# detectron2 is compiled against conda's torch, and pyarrow must share its C++ runtime,
# so pip must fail sooner than replace them. Its check of conflicts would only print an error
# about black, a formatter that detectron2 lists and conda-forge leaves out.
$(READY): .conda/.packages pyproject.toml constraints.txt
	$(RUN) python -m pip list --format freeze | grep -E '^(torch|torchvision|pyarrow)==' > .conda/torch.txt
	$(RUN) python -m pip install --quiet --no-warn-conflicts \
	  --constraint constraints.txt --constraint .conda/torch.txt \
	  --editable ".[pipeline,served,prefect,cluster,dev]"
	@touch $@
