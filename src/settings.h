/*
 * settings.h
 *		The drill.* configuration parameters; docs/settings.md explains them.
 */
#ifndef DRILL_SETTINGS_H
#define DRILL_SETTINGS_H

typedef struct Settings
{
	bool pushdown;
	bool cache;
	int slice_target;
	int max_width_per_node;
	int max_width;
	int broadcast_threshold;
	int exchange_buffer;	 /* bytes */
	int rebalance_threshold; /* milliseconds, or -1 for never */
	int retries;
	int zookeeper_grace; /* seconds */

	/* For these three, 0 leaves the choice to the worker.  Memory is in kilobytes. */
	int query_memory;
	int local_memory;
	int local_threads;

	/* In kilobytes.  -1 and 0, in that order, leave the choice to the worker. */
	int spill_limit;
	int local_spill_limit;
} Settings;

extern Settings drill_settings;

/* For _PG_init. */
extern void settings_define(void);

#endif
