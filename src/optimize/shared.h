/*
 * shared.h
 *		Definitions that several REL_SHARED read, as CTEs are.
 */
#ifndef DRILL_SHARED_H
#define DRILL_SHARED_H

#include "optimize/passes.h"

typedef struct SharedDefinition
{
	Rel *top;
	List *readers; /* REL_SHARED */
	List *filters; /* for each reader, the conditions right above it */
} SharedDefinition;

/* Puts each definition that has one reader in that reader's place. */
extern Rel *shared_inline(Rel *root);

/* All of a plan's, each before those that it reads.  They have no readers yet. */
extern List *shared_definitions(Rel *root);
extern void shared_find_readers(SharedDefinition *definition, Rel *root, const List *definitions);

/* Conditions that every row of use to a reader passes. */
extern List *shared_conditions(const SharedDefinition *definition);

/* The Columns that readers take. */
extern List *shared_columns(const SharedDefinition *definition);

extern void shared_replace(SharedDefinition *definition, Rel *top);

/* Turns each reader into a projection over a SHARE exchange.  Outputs are already set. */
extern void shared_become_exchanges(const SharedDefinition *definition);

#endif
