/*
 * import_database.h
 *		IMPORT FOREIGN SCHEMA from another PostgreSQL database.
 */
#ifndef DRILL_IMPORT_DATABASE_H
#define DRILL_IMPORT_DATABASE_H

#include "nodes/parsenodes.h"

/* Returns the CREATE FOREIGN TABLE commands. */
extern List *import_database(ImportForeignSchemaStmt *statement, Oid server);

#endif
