/*
 * database_options.h
 *		The options that lead to another PostgreSQL database.
 */
#ifndef DRILL_DATABASE_OPTIONS_H
#define DRILL_DATABASE_OPTIONS_H

#include "catalog/options.h"

extern const OptionRule database_rules[];

/* Raises an error if a table's options are partly for files and partly for a database. */
extern void database_check_table(List *options);

#endif
