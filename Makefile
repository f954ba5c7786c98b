# The extension is built with PGXS.  `make -f worker/worker.mk` builds the worker alone,
# on a machine with no PostgreSQL.

.DEFAULT_GOAL := all
PG_CONFIG ?= pg_config

include test/test.mk

# `make demo` and `make test` start on machines that do not have PGXS yet.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
all install installcheck:
	@echo "cannot find PostgreSQL's development files: run scripts/install-packages" >&2; exit 1
else
include worker/worker.mk

EXTENSION = drill_fdw
MODULE_big = drill_fdw
DATA = $(wildcard sql/drill_fdw--*.sql)
REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --encoding=UTF8 --no-locale

EXTENSION_LIBRARIES = libprotobuf-c libzmq libsodium icu-uc
EXTENSION_SOURCES = $(wildcard src/*.c src/*/*.c) $(PROTO_SOURCES)
OBJS = $(EXTENSION_SOURCES:%.c=$(BUILD)/extension/%.o)
PG_CPPFLAGS = -Isrc $(PROTO_INCLUDES) $(shell pkg-config --cflags $(EXTENSION_LIBRARIES))
SHLIB_LINK = $(shell pkg-config --libs $(EXTENSION_LIBRARIES)) -Wl,-Bsymbolic
EXTRA_CLEAN = $(BUILD)

override with_llvm = no
override autodepend =
include $(PGXS)

# PostgreSQL's headers are not written for -Wextra, so they count as system headers.
EXTENSION_CPPFLAGS = -isystem $(includedir_server) $(CPPFLAGS)

$(BUILD)/extension/%.o: %.c | $(PROTO_GENERATED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(WARNINGS) -Wno-declaration-after-statement -fPIC $(EXTENSION_CPPFLAGS) \
		-MMD -MP -c $< -o $@

-include $(OBJS:.o=.d)

all: $(WORKER)

install: install-worker
install-worker: $(WORKER)
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $(WORKER) '$(DESTDIR)$(bindir)/drill-worker'

uninstall: uninstall-worker
uninstall-worker:
	rm -f '$(DESTDIR)$(bindir)/drill-worker'

objects: $(OBJS) $(WORKER_OBJECTS)

.PHONY: install-worker uninstall-worker objects
endif
