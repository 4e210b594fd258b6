# make demo   build and run the example, show what was optimised, and measure it
# make test   lint, and run the tests
# make test-all  the same, with all of PSyclone's examples and the tests in tests/only-in-test-all.txt: minutes longer
# make bench  run the benchmarks, with BENCH_ARGS
# make references  store what the psyclone command writes for its examples, after a new release
# make lock   renew the versions in .ci/locks, which the targets above install
# Each does its own set-up.

PYTHON ?= python3
LOCK := .ci/locks/newest.txt
OLDEST_LOCK := .ci/locks/oldest.txt
CURRENT_GFORTRAN := 16.2
RESOLVE := .venv/bin/uv pip compile -q --upgrade --universal --python-version 3.10 --no-header --no-annotate pyproject.toml
# The variables reach the environments in which pip builds a package, as its options do not.
LOCKED_PIP := PIP_CONSTRAINT=$(LOCK) PIP_BUILD_CONSTRAINT=$(LOCK) .venv/bin/pip
TOOLS := gfortran flang-22 clang-linker-wrapper-22 llvm-offload-binary-22 mpif90 ccache chromium chromedriver cmake ninja perf patch patchelf git
LIBRARIES := fftw3.h netcdf.inc hdf5/serial/hdf5.h libblas.so liblapack.so
SETUP := tools .venv/.for-tests .venv-oldest/.for-tests .venv-gfortran .venv-cmake .venv/wheels/.for-tests
DEMO := build/demo
DEMO_BUILD := $(MAKE) --no-print-directory -s -C example-app FC=gfortran FFLAGS="-O2 -DCOLUMNS=256" \
  PSYBUILD_BUILD_DIR=../$(DEMO) PSYBUILD_REMARKS=1
STRIDE := 6
OLDEST_STRIDE := 18
OLDEST_PYTEST = EXAMPLE_STRIDE=$(OLDEST_STRIDE) .venv-oldest/bin/pytest
LEFT_OUT := $(shell grep '^[a-z]' tests/only-in-test-all.txt)

export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test test-all references bench lint lock setup demo-setup tools gfortran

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

lock: | .venv/bin/uv
	$(RESOLVE) .ci/locks/newest.in --extra test --extra lint -o $(LOCK)
	$(RESOLVE) .ci/locks/oldest.in --extra test -o $(OLDEST_LOCK)

bench: setup
	.venv/bin/python tests/benchmarks/bench.py $(BENCH_ARGS)

setup:
	@$(MAKE) --no-print-directory -j 4 $(SETUP)

demo-setup: gfortran .venv/.for-demo

tools:
	@.ci/install-tools $(TOOLS) $(LIBRARIES)

gfortran:
	@.ci/install-tools gfortran

.venv/bin/pip:
	$(PYTHON) -m venv .venv

# The tests can do without uv, but an older pip keeps only the last value of a repeated --config-settings key.
.venv/bin/uv: | .venv/bin/pip
	.venv/bin/pip install -q -c $(LOCK) --only-binary :all: pip uv || .venv/bin/pip install -q -c $(LOCK) pip

.venv/.for-demo: pyproject.toml | .venv/bin/pip
	$(LOCKED_PIP) install -q -e .
	@touch $@

.venv/.for-tests: pyproject.toml $(LOCK) | .venv/bin/uv
	.ci/install-packages .venv $(LOCK) -e '.[test,lint]'
	@touch $@ .venv/.for-demo

.venv-oldest/.for-tests: pyproject.toml $(OLDEST_LOCK) | .venv/bin/uv
	.venv/bin/python -m venv --without-pip .venv-oldest
	.ci/install-packages .venv-oldest $(OLDEST_LOCK) -e '.[test]' -r .ci/locks/oldest.in
	@touch $@

# What the tests install in clean environments, so that they need no index.
.venv/wheels/.for-tests: .venv/.for-tests
	rm -rf $(@D)
	$(LOCKED_PIP) wheel -q -w $(@D) . hatchling scikit-build-core meson-python
	rm $(@D)/psybuild-*.whl
	@touch $@

# A current CMake, kept off PATH so that the system's is tested too.
.venv-cmake: | .venv/bin/uv
	$(LOCKED_PIP) install -q --target $@ cmake

# A current gfortran, whose optimisation records differ from the system's.
.venv-gfortran:
	@if command -v micromamba >/dev/null; then \
	  micromamba create -q -y -p "$(CURDIR)/$@" -c conda-forge gfortran=$(CURRENT_GFORTRAN) || { rm -rf $@; exit 1; }; \
	else echo "There is no micromamba, so the tests of a current gfortran cannot run."; fi
