/*
 * placement.h
 *		Which workers have a table's files, and whom to ask about them.
 */
#ifndef DRILL_PLACEMENT_H
#define DRILL_PLACEMENT_H

#include "catalog/source.h"
#include "cluster/roster.h"

typedef enum PlacementKind
{
	PLACEMENT_STORE,	 /* one store serves all workers, so they cannot differ */
	PLACEMENT_SHARED,	 /* all are meant to see the same files */
	PLACEMENT_LOCAL,	 /* each has its own */
	PLACEMENT_REPLICATED /* a path is one file, which some of them hold */
} PlacementKind;

typedef struct Placement
{
	PlacementKind kind;
	int copies; /* of a file on the workers' own disks */
} Placement;

extern Placement placement_of(List *table_options);

static inline bool
placement_is_local(Placement placement)
{
	return placement.kind == PLACEMENT_LOCAL || placement.kind == PLACEMENT_REPLICATED;
}

/* Answers any request but a listing for the table as a whole, asking as many workers as it takes. */
extern Drill__InspectReply *placement_inspect(const FileSource *source,
											  const Drill__InspectRequest *request);

#endif
