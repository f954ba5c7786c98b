# Builds the worker that the soak SOAK runs, with the functions of its hooks in place of the
# libraries'. Reached through `make races-worker` and `make allocations-worker`.

HOOKS = test/support/$(SOAK)_hooks.c

ifeq ($(SOAK),races)
OPTIMIZE = -O1
SANITIZE = -fsanitize=thread
WRAPPED = zmq_msg_init_data
include worker/worker.mk
else
# It shares the unit tests' objects.
WRAPPED := $(shell sed -nE 's/^REFUSE(_IF)?.(\w+),.*/\2/p' $(HOOKS))
include test/unit/unit.mk
endif

$(BUILD)/$(SOAK)-worker: $(WORKER_MAIN) $(BUILD)/worker/$(HOOKS:.c=.o) $(WORKER_ARCHIVE)
	$(CXX) $(WORKER_FLAGS) $^ $(WORKER_LDLIBS) $(WRAPPED:%=-Wl,--wrap=%) -o $@

-include $(BUILD)/worker/$(HOOKS:.c=.d)
.SILENT:
