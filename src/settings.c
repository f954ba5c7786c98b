/*
 * settings.c
 *		Defines the drill.* configuration parameters.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "compat/version.h"
#include "settings.h"

#define MOST_THREADS 1024
#define MOST_WIDTH 1000
#define MOST_RETRIES 100

Settings drill_settings;

static void
define_switch(const char *name, const char *description, bool *value)
{
	DefineCustomBoolVariable(compat_setting_name(name), description, NULL, value, true, PGC_USERSET,
							 GUC_EXPLAIN, NULL, NULL, NULL);
}

static void
define_planning(const char *name, const char *description, int *value, int initial, int least,
				int most)
{
	DefineCustomIntVariable(compat_setting_name(name), description, NULL, value, initial, least,
							most, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
}

void
settings_define(void)
{
	define_switch("drill.pushdown", "Lets workers run more of a query than its scans.",
				  &drill_settings.pushdown);
	define_switch("drill.cache", "Lets a query use and fill the workers' caches of data.",
				  &drill_settings.cache);

	define_planning("drill.slice_target", "Sets the estimated rows per minor fragment.",
					&drill_settings.slice_target, 100000, 1, INT_MAX);
	define_planning("drill.max_width_per_node",
					"Sets the most minor fragments of a major fragment on one worker.",
					&drill_settings.max_width_per_node, 1, 1, 64);
	define_planning("drill.max_width", "Sets the most minor fragments of a major fragment.",
					&drill_settings.max_width, MOST_WIDTH, 1, MOST_WIDTH);
	define_planning("drill.broadcast_threshold",
					"Sets the most estimated rows that a join may broadcast.",
					&drill_settings.broadcast_threshold, 10000000, 0, INT_MAX);
	DefineCustomIntVariable(
		compat_setting_name("drill.rebalance_threshold"),
		"Sets how long a worker must expect to need for the rest of a scan to let idle ones help.",
		"-1 means that work never moves.", &drill_settings.rebalance_threshold, 20, -1, INT_MAX,
		PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);

	DefineCustomIntVariable(compat_setting_name("drill.retries"),
							"Sets how often a query is run again after it has lost a worker.",
							"A query that has delivered a row is never run again.",
							&drill_settings.retries, 2, 0, MOST_RETRIES, PGC_USERSET, 0, NULL, NULL,
							NULL);
	DefineCustomIntVariable(
		compat_setting_name("drill.zookeeper_grace"),
		"Sets how long tables with placement 'local' can be read while ZooKeeper cannot.", NULL,
		&drill_settings.zookeeper_grace, 60, 2, INT_MAX, PGC_USERSET, GUC_UNIT_S, NULL, NULL, NULL);
	DefineCustomIntVariable(compat_setting_name("drill.exchange_buffer"),
							"Sets the bytes that may be on their way to one receiver.", NULL,
							&drill_settings.exchange_buffer, 8 << 20, 1, INT_MAX, PGC_USERSET,
							GUC_UNIT_BYTE, NULL, NULL, NULL);
	DefineCustomIntVariable(compat_setting_name("drill.query_memory"),
							"Sets the most memory that a query may use on each worker.",
							"0 means four fifths of the worker's memory.",
							&drill_settings.query_memory, 0, 0, MAX_KILOBYTES, PGC_USERSET,
							GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable(
		compat_setting_name("drill.local_memory"), "Sets the local worker's memory.",
		"0 means a quarter of the machine's or container's.", &drill_settings.local_memory, 0, 0,
		MAX_KILOBYTES, PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable(compat_setting_name("drill.spill_limit"),
							"Sets the most disk space that a query may use on each worker.",
							"-1 means four fifths of the worker's limit, and 0 turns spilling off.",
							&drill_settings.spill_limit, -1, -1, INT_MAX, PGC_USERSET, GUC_UNIT_KB,
							NULL, NULL, NULL);
	DefineCustomIntVariable(compat_setting_name("drill.local_spill_limit"),
							"Sets the most disk space that the local worker may use.",
							"0 means half of the free space in the data directory.",
							&drill_settings.local_spill_limit, 0, 0, INT_MAX, PGC_SIGHUP,
							GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable(compat_setting_name("drill.local_threads"),
							"Sets the local worker's number of threads.",
							"0 means one for each core.", &drill_settings.local_threads, 0, 0,
							MOST_THREADS, PGC_SIGHUP, 0, NULL, NULL, NULL);

	compat_settings_defined();
	MarkGUCPrefixReserved("drill");
}
