# NAME_seeds.py writes valid inputs of one parser into $(SEEDS)/NAME.

SEEDS = $(BUILD)/seeds

$(SEEDS)/%: test/fuzz/parsers/%_seeds.py $(wildcard test/support/*/*.py)
	@rm -rf $@
	PYTHONPATH=test /usr/bin/python3 $< $@
