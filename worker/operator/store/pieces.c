/*
 * pieces.c
 *		Shares a long loop over rows with the threads that are idle.
 */
#include "operator/store/pieces.h"

#include "base/pool.h"
#include "operator/fragment.h"

typedef struct Job
{
	const Operator *owner;
	bool (*body)(void *argument, size_t i, Error *err);
	void *argument;
} Job;

typedef struct Cover
{
	uint32_t rows;
	PieceBody body;
	void *argument;
} Cover;

static bool
run_checked(void *argument, size_t i, Error *err)
{
	const Job *job = argument;

	TRY(fragment_check(job->owner->fragment, err));
	return job->body(job->argument, i, err);
}

bool
pieces_run(const Operator *owner, size_t count, bool (*body)(void *argument, size_t i, Error *err),
		   void *argument, Error *err)
{
	Job job = {owner, body, argument};

	if (count <= 1)
		return count == 0 || body(argument, 0, err);
	return pool_for_each(count, run_checked, &job, err);
}

static bool
cover_piece(void *argument, size_t piece, Error *err)
{
	const Cover *cover = argument;
	size_t end = MIN((piece + 1) * PIECE_ROWS, cover->rows);

	for (size_t first = piece * PIECE_ROWS; first < end; first += BATCH_ROWS)
		TRY(cover->body(cover->argument, first, MIN(end - first, BATCH_ROWS), err));
	return true;
}

bool
pieces_cover(const Operator *owner, uint32_t rows, PieceBody body, void *argument, Error *err)
{
	Cover cover = {rows, body, argument};

	return pieces_run(owner, ((size_t) rows + PIECE_ROWS - 1) / PIECE_ROWS, cover_piece, &cover,
					  err);
}
