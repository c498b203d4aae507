# The tests' and linters' targets. docs/contributing/testing.md describes the layers.

UNIT_TESTS := $(patsubst %.c,%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
export THREAD_TESTS := $(filter capture ring pool library process_cache,$(UNIT_TESTS:tests/unit/test_%=%))
export PYTHON

# Line numbers are all that a sanitizer's report needs, and the rest of -g takes a fifth of the time.
DEBUG_FLAGS ?= -g1
ASAN := BUILD=build/asan PROGRAM=build/asan/rdmatop CFLAGS='-O1 $(DEBUG_FLAGS)' \
	FLAVOUR_FLAGS='-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all'
# The thread tests use only the library's part of the code.
TSAN := BUILD=build/tsan CFLAGS='-O1 $(DEBUG_FLAGS)' FLAVOUR_FLAGS=-fsanitize=thread PROGRAM_OBJECTS=
JOBS = $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))
REMAKE = $(MAKE) -s --no-print-directory $(JOBS)

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT:%.c=$(BUILD)/%.o)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(BUILD)/tests/unit/support.a $(INTERNALS)
	$(LINK) -o $@ $^ $(PKG_LIBS) -lcmocka -lm $(LDLIBS)

# Programs that the lab's tests run in the guest.
$(BUILD)/tests/kernel/%: tests/kernel/%.c
	@mkdir -p $(@D)
	$(COMPILE) -o $@ $< -libverbs

$(BUILD)/tests/shims/%.so: $(BUILD)/tests/shims/%.o
	$(LINK) -shared -o $@ $^

# These are built against the vendors' own headers, where test-deps has found them.
GPU_HEADERS := build/gpu-headers
NVML_SOURCES = $(if $(wildcard $(GPU_HEADERS)/nvml.h),tests/gpus/stand_in_nvml.c tests/gpus/declarations.c)
AMD_SOURCES = $(if $(wildcard $(GPU_HEADERS)/kgd_pp_interface.h),tests/gpus/write_gpu_metrics.c)
GPU_TOOLS = $(if $(NVML_SOURCES),$(foreach kind,new old stub,$(BUILD)/tests/gpus/$(kind)/libnvidia-ml.so.1)) \
	$(AMD_SOURCES:%.c=$(BUILD)/%)

$(BUILD)/tests/gpus/%/libnvidia-ml.so.1: tests/gpus/stand_in_nvml.c
	@mkdir -p $(@D)
	$(COMPILE) -isystem $(GPU_HEADERS) $(if $(filter old,$*),-DOLD) -shared -o $@ $<
$(BUILD)/tests/gpus/stub/libnvidia-ml.so.1: $(GPU_HEADERS)/stub.so
	install -D $< $@
$(BUILD)/tests/gpus/write_gpu_metrics: tests/gpus/write_gpu_metrics.c
	@mkdir -p $(@D)
	$(COMPILE) -isystem $(GPU_HEADERS) -o $@ $<
gpu-tools: $(GPU_TOOLS)

check-deps:
	@tools/install-packages check
test-deps:
	+@$(REMAKE) deps-debian deps-traces
deps-debian:
	@MAKEFLAGS= tools/install-packages test
	@tools/fetch-gpu-headers
deps-traces:
	@tools/fetch-trace-tools

build-release: have-deps
	+@$(REMAKE) all $(BUILD)/generate $(BUILD)/tests/shims/faults.so gpu-tools
build-asan: have-deps
	+@$(REMAKE) $(ASAN) build/asan/rdmatop
build-unit: build-asan
	+@$(REMAKE) $(ASAN) $(UNIT_TESTS:%=build/asan/%)
build-threads: have-deps
	+@$(REMAKE) $(TSAN) $(THREAD_TESTS:%=build/tsan/tests/unit/test_%)
build-lab: build-release build-asan
	+@! tests/lab/lab ready || $(REMAKE) all $(patsubst %.c,$(BUILD)/%,$(wildcard tests/kernel/*.c))

# For speed, only the thread tests have a sanitizer here.
check: build-release build-threads
	+@$(REMAKE) $(UNIT_TESTS:%=$(BUILD)/%)
	@FLAVOUR=release tests/run +unit,threads cli-without-slurm

test: build-unit build-threads build-lab
	@tests/run +unit,threads cli screen python +lab-6.1,package lab-6.12
test-unit: build-unit
	@tests/run unit
test-threads: build-threads
	@tests/run threads
test-cli test-screen test-python: test-%: build-release build-asan
	@tests/run $*
test-lab: build-lab
	@tests/run lab-6.12 lab-6.1

C_FILES = $(wildcard src/*/*.[ch] src/*/*/*.[ch] include/*.h tools/*.[ch] examples/*.c bench/*.c \
	tests/unit/*.[ch] tests/fuzz/*.[ch] tests/kernel/*.c tests/cli/*.c tests/shims/*.c tests/gpus/*.c)
SHELL_FILES = $(shell grep -rlI -m1 '^\#!/usr/bin/env bash' .ci tools tests contrib $(wildcard bench packaging))
PYTHON_SOURCES = $(wildcard python/*.py python/*/*.py tools/*.py examples/*.py bench/*.py)

# How far the analyzer follows the paths of one function. Its own 225000 takes three times as long.
TIDY_NODES ?= 75000

format:
	clang-format -i $(C_FILES)

lint: have-deps
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SHELL_FILES)
	shellcheck -s dash tests/lab/init
	$(PYTHON) -m flake8 tests $(PYTHON_SOURCES)
	$(if $(PYTHON_SOURCES),$(PYTHON) -m mypy --strict --cache-dir build/mypy $(PYTHON_SOURCES))
	+$(REMAKE) BUILD=build/gcc PROGRAM=build/gcc/rdmatop CC=gcc CFLAGS='-O2 -Werror' all
	+$(REMAKE) BUILD=build/clang PROGRAM=build/clang/rdmatop CC=clang CFLAGS='-O0 -Werror' all
	tools/check-layers src build/gcc/src
	@echo clang-tidy
	@printf '%s\n' $(filter-out tests/gpus/%,$(filter %.c,$(C_FILES))) $(NVML_SOURCES) $(AMD_SOURCES) | \
		xargs -P "$$(nproc)" -I FILE clang-tidy --quiet FILE -- $(BASE_FLAGS) -isystem $(GPU_HEADERS) \
		-fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)

.PHONY: gpu-tools check-deps test-deps deps-debian deps-traces build-release build-asan build-unit \
	build-threads build-lab check test test-unit test-threads test-cli test-screen test-python test-lab format lint
