/*
 * ledger.h
 *		Remembers on disk which workers may hold the files of local tables.
 *
 * DNS and ZooKeeper can forget a worker, whose files would then be left out
 * unnoticed.  A record is an address, which a comma and more may follow.  It
 * belongs to the source that listed it: an entry of "workers", or the value
 * of "zookeeper".  So it ceases to count when that is edited away.
 */
#ifndef DRILL_LEDGER_H
#define DRILL_LEDGER_H

#include "nodes/pg_list.h"

typedef struct Ledger Ledger;

/* That of a server of this database, in the current memory context. */
extern Ledger *ledger_read(Oid server);

/* Returns the source's records that are not among the listed strings, and notes the new ones. */
extern List *ledger_compare(Ledger *ledger, const char *source, const List *listed);

/* Makes the noted records durable, or raises an error. */
extern void ledger_write(const Ledger *ledger);

/* Deletes all records of that address. */
extern void ledger_forget(const Ledger *ledger, const char *address);

#endif
