/*
 * xlocale.h
 *		Stands in for a header that the C library dropped in version 2.26.
 *
 * A PostgreSQL 18 that was built against an older one still includes it.
 */
#include <locale.h>
