/*
 * queue.h
 *		Hands a scan's morsels to its lanes.
 *
 * A lane opens a new file only when the open ones have no morsel left, so a
 * scan holds about one descriptor per lane however many files it has.
 */
#ifndef DRILL_SCAN_QUEUE_H
#define DRILL_SCAN_QUEUE_H

#include "operator/operator.h"
#include "operator/scan/table.h"

typedef struct ScanFile
{
	const Format *format;
	Source *source;

	/* For each column, its value if the path gives it, or else a null pointer. */
	const Vector **path_values;
} ScanFile;

/* A morsel that one lane has to itself. */
typedef struct Claim
{
	ScanFile *file;
	const Morsel *morsel;
} Claim;

typedef struct MorselQueue MorselQueue;

/*
 * The first lane to ask for a morsel locates the table and lists its files.  The
 * last to open a file destroys the table's account.
 */
MorselQueue *queue_create(Operator *scan, Table *table);

/*
 * Gives back what *claim holds, if anything, and claims the next morsel.
 * PROGRESS_MORE may come with no file: the lane has done other work instead.
 */
MUST_CHECK Progress queue_next(MorselQueue *queue, Claim *claim, Error *err);

/*
 * Whether the next call's work will be wanted here, whatever runtime filters
 * come, and whichever worker turns out to be slow.
 */
bool queue_next_is_certain(MorselQueue *queue);

/* Only gives it back. */
void queue_release(MorselQueue *queue, Claim *claim);

#endif
