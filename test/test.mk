# Targets that test and show the product; see test/README.md.
# This file must work before PostgreSQL's development files are installed.

BUILD ?= build
PRIVATE_POSTGRES ?= $(abspath $(BUILD))/postgres
RUN_PYTHON = DRILL_POSTGRES='$(PRIVATE_POSTGRES)' DRILL_BUILD='$(abspath $(BUILD))' \
	PYTHONPATH='$(CURDIR)/test' /usr/bin/python3
WITH_SERVER = $(RUN_PYTHON) -m support.with_server
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Read by PGXS, for `make installcheck`.
EXTRA_REGRESS_OPTS += --launcher=test/with-samples

# Each step is a make of its own: the first installs what the next needs to read the Makefile.
test: packages-test
	$(MAKE) $(SUBMAKE_FLAGS) private-install
	$(MAKE) $(SUBMAKE_FLAGS) test-unit
	$(MAKE) $(SUBMAKE_FLAGS) test-regress
	$(MAKE) $(SUBMAKE_FLAGS) test-pgtap
	$(MAKE) $(SUBMAKE_FLAGS) test-integration
	$(MAKE) $(SUBMAKE_FLAGS) test-sanitized
	$(MAKE) $(SUBMAKE_FLAGS) fuzz

demo: packages-demo
	@echo "Building drill_fdw..."
	@$(MAKE) $(SUBMAKE_FLAGS) --silent private-install
	@$(RUN_PYTHON) demo/demo.py $(if $(DATA_FOLDER),"$$DATA_FOLDER")

# PGXS has a DATA of its own, so the one in `make demo DATA=/folder` must not reach the build.
ifeq ($(origin DATA),command line)
export DATA_FOLDER := $(value DATA)
demo: MAKEOVERRIDES := $(filter-out DATA=%,$(subst \ ,?,$(MAKEOVERRIDES)))
endif

packages packages-demo packages-test packages-deb:
	@PG_CONFIG='$(PG_CONFIG)' scripts/install-packages $(patsubst packages-%,--%,$(filter packages-%,$@))

private-postgres:
	@scripts/copy-postgres '$(PG_CONFIG)' '$(PRIVATE_POSTGRES)'

private-install: private-postgres all
	@umask 022 && $(MAKE) --no-print-directory --silent install DESTDIR='$(PRIVATE_POSTGRES)'

test-unit: private-postgres
	@$(MAKE) --no-print-directory -f test/unit/unit.mk BUILD='$(BUILD)/sanitized' \
		LOCALES='$(PRIVATE_POSTGRES)/locale' run

test-regress: private-install
	@$(WITH_SERVER) $(MAKE) --no-print-directory installcheck $(if $(ONLY),REGRESS='$(ONLY)') \
		|| { cat regression.diffs; exit 1; }

test-pgtap: private-install
	@$(WITH_SERVER) --extension=pgtap --extension=drill_fdw \
		test/with-samples pg_prove $(wildcard test/pgtap/$(or $(ONLY),*).sql)

# ONLY is a file if there is one of that name, and else an expression for pytest's -k.
ONLY_FILE = $(firstword $(wildcard $(addprefix test/integration/,$(ONLY) test_$(ONLY).py)) \
	$(wildcard $(filter %.py,$(ONLY))))
PYTEST_CHOICE = $(if $(ONLY),$(or $(if $(word 2,$(ONLY)),,$(ONLY_FILE)),-k '$(ONLY)'))

test-integration: private-install
	@$(RUN_PYTHON) -m pytest $(PYTEST_CHOICE) $(PYTEST_FLAGS)

QUERIES = 1500
SEED = 1

fuzz: private-install
	@$(RUN_PYTHON) -m fuzz --queries=$(QUERIES) --seed=$(SEED) $(FUZZ_FLAGS)

fuzz-parsers:
	@$(MAKE) --no-print-directory -f test/fuzz/parsers/parsers.mk BUILD='$(BUILD)/fuzzing' run

SCALE = 2
BENCH_DATA ?= $(BUILD)/bench-data

bench: private-install
	@$(RUN_PYTHON) -m bench --data='$(BENCH_DATA)' --scale=$(SCALE) --only='$(ONLY)' $(BENCH_FLAGS)

SANITIZED_SOAKS = races allocations
races-worker: VARIANT = $(BUILD)/threads
allocations-worker: VARIANT = $(BUILD)/sanitized

$(SANITIZED_SOAKS:%=%-worker): %-worker:
	@$(MAKE) --no-print-directory -f test/soak/sanitized.mk SOAK=$* BUILD='$(VARIANT)' '$(VARIANT)/$@'

# The workers that the soaks in ONLY, or else all, need.
COMMA = ,
SOAK_WORKERS = $(patsubst %,%-worker,$(filter $(or $(subst $(COMMA), ,$(ONLY)),%),$(SANITIZED_SOAKS)))

test-sanitized: private-install $(SOAK_WORKERS)
	@$(RUN_PYTHON) -m soak --short --only='$(or $(ONLY),races$(COMMA)allocations)' --seed=$(SEED)

# SCALE has a default for the benchmarks, and each soak has its own.
soak: private-install $(SOAK_WORKERS)
	@$(RUN_PYTHON) -m soak --data='$(BENCH_DATA)' --only='$(ONLY)' --seed=$(SEED) \
		$(if $(SECONDS),--seconds=$(SECONDS)) $(if $(filter command,$(origin SCALE)),--scale=$(SCALE))

psql: private-install
	@$(WITH_SERVER) --extension=drill_fdw --workers=$(or $(WORKERS),0) psql

lint:
	@$(if $(PROTO_GENERATED),$(MAKE) --no-print-directory --silent $(PROTO_GENERATED))
	@WORKER_TIDY_FLAGS='$(WORKER_CPPFLAGS) -DKERNEL_ISA=baseline' \
		EXTENSION_TIDY_FLAGS='$(EXTENSION_CPPFLAGS)' scripts/lint $(ONLY)

.PHONY: test demo packages private-postgres private-install test-unit test-regress test-pgtap \
	test-integration fuzz fuzz-parsers bench soak psql lint test-sanitized races-worker \
	allocations-worker

deb: packages-deb
	@scripts/build-deb '$(PG_CONFIG)' '$(BUILD)/deb'

test-install: deb
	@test/install/run '$(abspath $(BUILD))/deb'

docs: private-install
	@$(RUN_PYTHON) -m support.function_page

.PHONY: packages-demo packages-test packages-deb deb test-install docs
