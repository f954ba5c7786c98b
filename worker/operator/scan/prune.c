/*
 * prune.c
 *		Tests conditions on paths, each as a batch of one row.
 */
#include "operator/scan/prune.h"

#include "expr/program.h"
#include "operator/scan/path_column.h"

typedef struct PathCondition
{
	ConditionUse use;
	Program *program; /* compiled when a path first decides all of its columns */
} PathCondition;

typedef struct Pruner
{
	const Table *table;
	CancelCheck cancel;
	PathCondition *conditions;
	Vector *values;
	Arena scratch;
	PrunedListing *out;
} Pruner;

static bool
path_decides(const Table *table, const ConditionUse *use, const PathParts *parts)
{
	for (uint32_t i = 0; i < use->column_count; i++)
		if (!path_column_is_known(table, use->columns[i], parts))
			return false;
	return use->column_count > 0;
}

/* An error rules nothing out: the scan raises it if some row really gets that far. */
static bool
path_fails(Pruner *pruner, const PathCondition *condition, const PathParts *parts)
{
	Error ignored;
	const uint32_t *rows;
	uint32_t count;

	for (uint32_t i = 0; i < condition->use.column_count; i++)
	{
		uint32_t column = condition->use.columns[i];

		TRY(path_column_read(pruner->table, column, parts, &pruner->scratch,
							 &pruner->values[column], &ignored));
	}
	TRY(program_select(condition->program, 0, &(Batch){1, pruner->values}, &rows, &count,
					   &ignored));
	return count == 0;
}

static bool
consider_path(void *argument, const char *name, bool is_folder, bool *wanted, Error *err)
{
	Pruner *pruner = argument;
	const Table *table = pruner->table;
	ProgramScope scope = {table->types, table->width, 1, table->request.environment, table->memory};
	PathParts parts;

	TRY(pruner->cancel.check(pruner->cancel.argument, err));
	if (table->message->n_conditions == 0)
		return true;
	arena_reset(&pruner->scratch);
	path_split(name, is_folder, &pruner->scratch, &parts);
	for (size_t i = 0; *wanted && i < table->message->n_conditions; i++)
	{
		PathCondition *condition = &pruner->conditions[i];

		if (!path_decides(table, &condition->use, &parts))
			continue;
		if (!condition->program)
			TRY(program_compile(&table->message->conditions[i], 1, &scope, &condition->program,
								err));
		*wanted = !path_fails(pruner, condition, &parts);
	}
	*(is_folder ? &pruner->out->folders_skipped : &pruner->out->files_skipped) += !*wanted;
	return true;
}

bool
prune_list_files(const Table *table, size_t sample_size, CancelCheck cancel, PrunedListing *out,
				 Error *err)
{
	size_t count = table->message->n_conditions;
	Arena arena = {.memory = table->memory};
	Pruner pruner = {
		.table = table,
		.cancel = cancel,
		.conditions = MEMORY_NEW(table->memory, PathCondition, count),
		.values = MEMORY_NEW(table->memory, Vector, table->width),
		.scratch.memory = table->memory,
		.out = out,
	};

	*out = (PrunedListing){0};
	for (size_t i = 0; i < count; i++)
		TRY(table_condition_use(table, table->message->conditions[i], &arena,
								&pruner.conditions[i].use, err));
	return listing_make(&table->location, &(ListingRules){consider_path, &pruner, sample_size},
						table->memory, &out->listing, err);
}
