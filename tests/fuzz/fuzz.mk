# make fuzz         run each fuzzer for FUZZ_SECONDS; with -j5, all at once
# make fuzz-proc    run one
# An input that fails is left in build/fuzz/. Once it is mended, add it to tests/fuzz/corpus/,
# which `make test-unit` replays.

FUZZ_SECONDS ?= 600
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ := BUILD=build/fuzz CC=clang \
	FLAVOUR_FLAGS='-O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

$(FUZZERS:%=$(BUILD)/fuzz_%): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(INTERNALS)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(PKG_LIBS) $(LDLIBS)
$(BUILD)/fuzz_recording $(BUILD)/fuzz_options: $(BUILD)/tests/fuzz/extremes.o

build-fuzz: have-deps
	+@$(REMAKE) $(FUZZ) $(FUZZERS:%=build/fuzz/fuzz_%)

fuzz: $(FUZZERS:%=fuzz-%)
$(FUZZERS:%=fuzz-%): fuzz-%: build-fuzz
	@mkdir -p build/fuzz/corpus/$*
	build/fuzz/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -timeout=60 -max_len=16384 \
		-print_final_stats=1 -artifact_prefix=build/fuzz/$*- \
		build/fuzz/corpus/$* tests/fuzz/corpus/$*

# One program replays every corpus, so there each entry point takes its file's name.
$(BUILD)/tests/fuzz/%.named.o: tests/fuzz/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -DLLVMFuzzerTestOneInput=$* -MMD -MP -c -o $@ $<

$(BUILD)/tests/unit/test_corpus: $(BUILD)/tests/unit/test_corpus.o \
		$(FUZZERS:%=$(BUILD)/tests/fuzz/fuzz_%.named.o) $(INTERNALS)
	$(LINK) -o $@ $^ $(PKG_LIBS) -lcmocka $(LDLIBS)

.PHONY: build-fuzz fuzz $(FUZZERS:%=fuzz-%)
