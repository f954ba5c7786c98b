# Builds the unit tests and the worker's code under ASan and UBSan, and runs them.
# Reached through `make test-unit`.

OPTIMIZE = -O1
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

include worker/worker.mk
include test/fuzz/parsers/seeds.mk

UNIT_SOURCES = $(wildcard test/unit/*_test.c)
UNIT_SUPPORT = $(filter-out $(UNIT_SOURCES),$(wildcard test/unit/*.c))
UNIT_NAMES = $(if $(ONLY),$(ONLY:%_test=%),$(UNIT_SOURCES:test/unit/%_test.c=%))
UNIT_RUNS = $(UNIT_NAMES:%=run-%)

# An archive, so that a test links only the support that it calls.
UNIT_ARCHIVE = $(BUILD)/libunit.a

$(UNIT_ARCHIVE): $(UNIT_SUPPORT:%.c=$(BUILD)/worker/%.o)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/%_test: $(BUILD)/worker/test/unit/%_test.o $(UNIT_ARCHIVE) $(WORKER_ARCHIVE)
	$(CXX) $(WORKER_FLAGS) $^ $(WORKER_LDLIBS) $(shell pkg-config --libs cmocka) -o $@

run: $(UNIT_RUNS)

$(UNIT_RUNS): run-%: $(BUILD)/%_test
	@echo "unit test $*"
	@$(if $(wildcard $(LOCALES)),LOCPATH='$(LOCALES)') DRILL_SEEDS='$(SEEDS)' \
		UBSAN_OPTIONS=print_stacktrace=1 $<

run-parquet: | $(SEEDS)/parquet

.PHONY: run $(UNIT_RUNS)
.SECONDARY:
.SILENT:

-include $(wildcard $(BUILD)/worker/test/unit/*.d)
