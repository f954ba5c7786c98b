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
DATA = $(wildcard sql/drill_fdw--*.sql)
REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --encoding=UTF8 --no-locale

EXTENSION_LIBRARIES = libprotobuf-c libzmq libsodium icu-uc
EXTENSION_SOURCES = $(wildcard src/*.c src/*/*.c) $(PROTO_SOURCES)

# What is built for one installation of PostgreSQL stays apart from what is built for another.
EXTENSION_BUILD := $(BUILD)/extension/$(firstword \
	$(shell $(PG_CONFIG) --version --configure | cksum))
EXTENSION_OBJECTS = $(EXTENSION_SOURCES:%.c=$(EXTENSION_BUILD)/%.o)
LIBRARY = $(EXTENSION_BUILD)/drill_fdw.so

PG_CPPFLAGS = -Isrc $(PROTO_INCLUDES) $(shell pkg-config --cflags $(EXTENSION_LIBRARIES))
EXTENSION_LDLIBS = $(shell pkg-config --libs $(EXTENSION_LIBRARIES)) -Wl,-Bsymbolic
EXTRA_CLEAN = $(BUILD)

override with_llvm = no
override autodepend =
include $(PGXS)

# PGXS names the tools that built PostgreSQL, which a binary package does not bring along.
# This machine's may not know all their warnings.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = gcc
CXX = g++
AR = ar
CFLAGS := $(filter-out -W%,$(CFLAGS))
endif

# PostgreSQL's headers are not written for -Wextra, so they count as system headers.
# The worker has the system's ICU, and PostgreSQL may have brought its own.
EXTENSION_CPPFLAGS := -isystem $(includedir_server) $(CPPFLAGS) -idirafter src/compat/fallback \
	-DWORKER_ICU_VERSION=$(firstword $(subst ., ,$(shell pkg-config --modversion icu-uc)))

$(EXTENSION_BUILD)/%.o: %.c | $(PROTO_GENERATED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(WARNINGS) -Wno-declaration-after-statement -fPIC $(EXTENSION_CPPFLAGS) \
		-MMD -MP -c $< -o $@

$(LIBRARY): $(EXTENSION_OBJECTS)
	$(CC) $(CFLAGS) -shared $^ $(LDFLAGS) $(LDFLAGS_SL) $(EXTENSION_LDLIBS) -o $@

-include $(EXTENSION_OBJECTS:.o=.d)

all: $(LIBRARY) $(WORKER)

install: install-library install-worker
install-library: $(LIBRARY)
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
	$(INSTALL_SHLIB) $(LIBRARY) '$(DESTDIR)$(pkglibdir)/drill_fdw.so'
install-worker: $(WORKER)
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $(WORKER) '$(DESTDIR)$(bindir)/drill-worker'

uninstall: uninstall-library uninstall-worker
uninstall-library:
	rm -f '$(DESTDIR)$(pkglibdir)/drill_fdw.so'
uninstall-worker:
	rm -f '$(DESTDIR)$(bindir)/drill-worker'

objects: $(EXTENSION_OBJECTS) $(WORKER_OBJECTS)

.PHONY: install-library install-worker uninstall-library uninstall-worker objects
endif
