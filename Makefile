# make demo   build and run the example, show what was optimised, and measure it
# make test   lint, and run the tests
# make test-all  the same, with all of PSyclone's examples and the tests in tests/only-in-test-all.txt: minutes longer
# make bench  run the benchmarks, with BENCH_ARGS
# make references  store what the psyclone command writes for its examples, after a new release
# Each does its own set-up.

PYTHON ?= python3
OLDEST := psyclone==3.3.1 'cmake==3.20.*' 'meson==1.8.*'
TOOLS := gfortran flang-22 clang-linker-wrapper-22 llvm-offload-binary-22 mpif90 ccache chromium chromedriver cmake ninja perf patch patchelf git
SETUP := tools .venv/.for-tests .venv-oldest/.for-tests .venv-gfortran .venv-cmake .venv/wheels/.for-tests
DEMO := build/demo
DEMO_BUILD := $(MAKE) --no-print-directory -s -C example-app FC=gfortran FFLAGS="-O2 -DCOLUMNS=256" \
  PSYBUILD_BUILD_DIR=../$(DEMO) PSYBUILD_REMARKS=1
STRIDE := 6
OLDEST_STRIDE := 18
OLDEST_PYTEST = EXAMPLE_STRIDE=$(OLDEST_STRIDE) .venv-oldest/bin/pytest
LEFT_OUT := $(shell grep '^[a-z]' tests/only-in-test-all.txt)

export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test test-all references bench lint setup demo-setup tools gfortran

demo:
	@$(MAKE) --no-print-directory -j 2 demo-setup
	$(DEMO_BUILD)
	$(DEMO)/drizzle 40
	.venv/bin/psybuild report $(DEMO) --file rain_mod --file water_mod
	.venv/bin/psybuild measure --build '$(DEMO_BUILD)' --run '$(DEMO)/drizzle 40' --answers 'grep checksum' \
	  --top 5 --state $(DEMO)-state
	.venv/bin/psybuild report $(DEMO) --format html -o $(DEMO)-report
	@echo "Open $(DEMO)-report/index.html to see each loop beside its generated code."

test:
	@$(MAKE) --no-print-directory -j 4 lint $(SETUP)
	EXAMPLE_STRIDE=$(STRIDE) .venv/bin/pytest -n auto $(LEFT_OUT:%='--deselect=tests/%')
	$(OLDEST_PYTEST) -n auto -m engine

test-all:
	@$(MAKE) --no-print-directory test STRIDE=1 OLDEST_STRIDE=6 LEFT_OUT=

references: OLDEST_STRIDE := 6
references: setup
	rm -rf tests/engine/stored
	RECORD_REFERENCES=1 .venv/bin/pytest -n auto tests/engine
	RECORD_REFERENCES=1 $(OLDEST_PYTEST) -n auto tests/engine

lint: .venv/.for-tests
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

bench: setup
	.venv/bin/python tests/benchmarks/bench.py $(BENCH_ARGS)

setup:
	@$(MAKE) --no-print-directory -j 4 $(SETUP)

demo-setup: gfortran .venv/.for-demo

tools:
	@.ci/install-tools $(TOOLS)

gfortran:
	@.ci/install-tools gfortran

.venv/bin/pip:
	$(PYTHON) -m venv .venv

# The tests can do without uv, but an older pip keeps only the last value of a repeated --config-settings key.
.venv/bin/uv: | .venv/bin/pip
	.venv/bin/pip install -q --only-binary :all: 'pip>=23.1' uv || .venv/bin/pip install -q 'pip>=23.1'

.venv/.for-demo: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install -q -e .
	@touch $@

.venv/.for-tests: pyproject.toml | .venv/bin/uv
	.ci/install-packages .venv -e '.[test,lint]'
	@touch $@ .venv/.for-demo

.venv-oldest/.for-tests: pyproject.toml Makefile | .venv/bin/uv
	.venv/bin/python -m venv --without-pip .venv-oldest
	.ci/install-packages .venv-oldest -e '.[test]' $(OLDEST)
	@touch $@

# What the tests install in clean environments, so that they need no index.
.venv/wheels/.for-tests: .venv/.for-tests
	rm -rf $(@D)
	.venv/bin/pip wheel -q -w $(@D) . hatchling scikit-build-core meson-python
	rm $(@D)/psybuild-*.whl
	@touch $@

# A current CMake, kept off PATH so that the system's is tested too.
.venv-cmake: | .venv/bin/uv
	.venv/bin/pip install -q --target $@ cmake

# A current gfortran, whose optimisation records differ from the system's.
.venv-gfortran:
	@if command -v micromamba >/dev/null; then \
	  micromamba create -q -y -p "$(CURDIR)/$@" -c conda-forge gfortran || { rm -rf $@; exit 1; }; \
	else echo "There is no micromamba, so the tests of a current gfortran cannot run."; fi
