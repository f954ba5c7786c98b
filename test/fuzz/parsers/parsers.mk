# Builds each NAME_fuzzer.c with libFuzzer, ASan and UBSan, and runs it from its seeds.
# Reached through `make fuzz-parsers`.

CC = clang
CXX = clang++
OPTIMIZE = -O1
SANITIZE = -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
SECONDS = 30

include worker/worker.mk
include test/fuzz/parsers/seeds.mk

FUZZERS = $(or $(ONLY),$(patsubst test/fuzz/parsers/%_fuzzer.c,%,$(wildcard test/fuzz/parsers/*_fuzzer.c)))
FUZZ_RUNS = $(FUZZERS:%=run-%)
FUZZ_ARCHIVE = $(BUILD)/libparsers.a

# Parsers need nothing of the server or the operators.
$(FUZZ_ARCHIVE): $(foreach object,$(WORKER_OBJECTS),$(if \
		$(findstring /operator/,$(object))$(findstring /server/,$(object)),,$(object))) \
		$(patsubst %.c,$(BUILD)/worker/%.o,$(wildcard test/unit/*_exercise.c))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/%_fuzzer: $(BUILD)/worker/test/fuzz/parsers/%_fuzzer.o $(FUZZ_ARCHIVE)
	$(CXX) $(WORKER_FLAGS) -fsanitize=fuzzer $^ $(WORKER_LDLIBS) -o $@

run: $(FUZZ_RUNS)

$(FUZZ_RUNS): run-%: $(BUILD)/%_fuzzer $(SEEDS)/%
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(SECONDS) -max_len=8192 -timeout=20 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* $(SEEDS)/$*

.PHONY: run $(FUZZ_RUNS)
.SECONDARY:
.SILENT:

-include $(shell find $(BUILD)/worker/test -name '*.d' 2>/dev/null)
