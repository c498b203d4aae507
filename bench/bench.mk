# make bench, or make bench PARTS='cpu once'. docs/cost.md has the method.

TORCH_PYTHON ?= build/torch/bin/python
BENCH_TOOLS := $(addprefix $(BUILD)/bench/,floor allocations.so stages folders spans sweeps)

$(BUILD)/bench/floor: $(BUILD)/bench/floor.o
	$(LINK) -o $@ $^

$(BUILD)/bench/allocations.so: $(BUILD)/bench/allocations.o
	$(LINK) -shared -o $@ $^

$(addprefix $(BUILD)/bench/,stages folders spans sweeps): %: %.o $(INTERNALS)
	$(LINK) -o $@ $^ $(PKG_LIBS) $(LDLIBS)

$(BUILD)/bench/scores: $(addprefix $(BUILD)/,bench/scores.o tests/unit/job_plan.o tests/unit/job_kinds.o tests/unit/job_sim.o) $(INTERNALS)
	$(LINK) -o $@ $^ $(PKG_LIBS) $(LDLIBS)

bench: bench-lab bench-native $(if $(PARTS),,bench-scores $(if $(filter 0,$(shell id -u)),bench-gloo))

bench-scores: $(BUILD)/bench/scores | $(if $(filter bench,$(MAKECMDGOALS)),bench-native)
	@$< $(RUNS)

bench-thresholds:
	@$(PYTHON) -B bench/thresholds.py $(PARTS)

bench-pipelines: all
	@$(PYTHON) -B bench/pipelines.py $(TRACES)

# It needs root, so make bench leaves it out for other users.
bench-gloo: all | $(if $(filter bench,$(MAKECMDGOALS)),bench-scores)
	@RUNS=$(GLOO_RUNS) $(PYTHON) -B bench/gloo.py $(TORCH_PYTHON) $(PARTS)

bench-lab: all gpu-tools $(BENCH_TOOLS)
	@echo "In the lab, on 8 ports unless stated:"
	@LAB_TIMEOUT=1200 tests/lab/lab run $(PYTHON) -B bench/guest.py $(PARTS)

bench-native: all $(BENCH_TOOLS) | $(if $(filter bench,$(MAKECMDGOALS)),bench-lab)
	@echo "Without the emulator:"
	@$(PYTHON) -B bench/native.py $(PARTS)
	@$(PYTHON) -B bench/screen.py $(PARTS)
	@$(PYTHON) -B bench/recorder.py $(PARTS)
	@$(PYTHON) -B bench/fleet.py $(PARTS)
	@$(PYTHON) -B bench/switches.py $(PARTS)
	@$(PYTHON) -B bench/alerts.py $(PARTS)
	@$(TORCH_PYTHON) -B bench/python.py $(PARTS)

.PHONY: bench bench-lab bench-native bench-scores bench-thresholds bench-pipelines bench-gloo
