# Builds drill-worker, and the protobuf code that the extension shares.  Run from the top folder.

BUILD ?= build
WORKER = $(BUILD)/drill-worker

worker: $(WORKER)
.PHONY: worker

WARNINGS = -Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror)

GENERATED = $(BUILD)/generated
PROTO_FILES = $(wildcard proto/*.proto)
PROTO_GENERATED = $(PROTO_FILES:%.proto=$(GENERATED)/%.pb-c.c)
PROTO_SOURCES = $(wildcard proto/*.c) $(PROTO_GENERATED)
PROTO_INCLUDES = -I. -I$(GENERATED)

$(GENERATED)/%.pb-c.c: %.proto
	@mkdir -p $(GENERATED)
	protoc-c --c_out=$(GENERATED) $<

$(GENERATED)/%.pb-c.h: $(GENERATED)/%.pb-c.c ;
.SECONDARY: $(PROTO_GENERATED)

WORKER_LIBRARIES = libprotobuf-c libzmq libsodium snappy libzstd liblz4 libdeflate zlib \
	liblzma libbrotlidec simdjson libxxhash libpcre2-8 icu-i18n icu-uc gmp libmd libpq
WORKER_CPPFLAGS := -D_GNU_SOURCE -Iworker $(PROTO_INCLUDES) \
	$(shell pkg-config --cflags $(WORKER_LIBRARIES))
WORKER_LDLIBS := $(shell pkg-config --libs $(WORKER_LIBRARIES)) -lzookeeper_mt -lbz2 -lm

# Contraction is off so that every instruction set rounds alike, and as PostgreSQL does.
OPTIMIZE ?= -O2
WORKER_FLAGS = $(OPTIMIZE) -g -pthread -fno-strict-aliasing -ffp-contract=off -fno-math-errno \
	$(WARNINGS) $(SANITIZE)

# Each *_kernels.c is compiled once per instruction set; see worker/base/cpu.h.
ISAS = baseline $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),avx2 avx512)
ISA_FLAGS_avx2 = -march=x86-64-v3
ISA_FLAGS_avx512 = -march=x86-64-v4

WORKER_FILES := $(sort $(shell find worker -name '*.c' -o -name '*.cc'))
KERNEL_SOURCES = $(filter %_kernels.c,$(WORKER_FILES))
WORKER_SOURCES = $(filter-out $(KERNEL_SOURCES),$(WORKER_FILES)) $(PROTO_SOURCES)
WORKER_OBJECTS = $(patsubst %,$(BUILD)/worker/%.o,$(basename $(WORKER_SOURCES))) \
	$(foreach isa,$(ISAS),$(KERNEL_SOURCES:%.c=$(BUILD)/$(isa)/%.o))

$(BUILD)/worker/%.o: %.c | $(PROTO_GENERATED)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(WORKER_FLAGS) $(WORKER_CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/worker/%.o: %.cc | $(PROTO_GENERATED)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(WORKER_FLAGS) $(WORKER_CPPFLAGS) -MMD -MP -c $< -o $@

define KERNEL_RULE
$(BUILD)/$(1)/%.o: %.c | $(PROTO_GENERATED)
	@mkdir -p $$(@D)
	$$(CC) -std=gnu11 $$(WORKER_FLAGS) $$(if $$(SANITIZE),,-O3) $$(ISA_FLAGS_$(1)) -DKERNEL_ISA=$(1) \
		$$(WORKER_CPPFLAGS) -MMD -MP -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call KERNEL_RULE,$(isa))))

# Unit tests link this archive too.
WORKER_ARCHIVE = $(BUILD)/libworker.a
WORKER_MAIN = $(BUILD)/worker/worker/server/main.o

$(WORKER_ARCHIVE): $(filter-out $(WORKER_MAIN),$(WORKER_OBJECTS))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(WORKER): $(WORKER_MAIN) $(WORKER_ARCHIVE)
	$(CXX) $(WORKER_FLAGS) $^ $(WORKER_LDLIBS) -o $@

-include $(WORKER_OBJECTS:.o=.d)
