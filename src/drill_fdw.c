/*
 * drill_fdw.c
 *		The library's entry point.  It needs no shared_preload_libraries.
 */
#include "postgres.h"

#include "fmgr.h"

#include "execute/hook.h"
#include "settings.h"

PG_MODULE_MAGIC;

void _PG_init(void);

void
_PG_init(void)
{
	settings_define();
	hook_install();
}
