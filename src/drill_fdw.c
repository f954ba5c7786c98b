/*
 * drill_fdw.c
 *		The library's entry point.  It needs no shared_preload_libraries.
 */
#include "postgres.h"

#include "fmgr.h"

#include "execute/hook.h"
#include "settings.h"

/* The translator reads plan nodes, whose meaning changes between major versions. */
#if PG_VERSION_NUM / 10000 != 15
#error "drill_fdw needs PostgreSQL 15: name its pg_config with PG_CONFIG"
#endif

PG_MODULE_MAGIC;

void _PG_init(void);

void
_PG_init(void)
{
	settings_define();
	hook_install();
}
