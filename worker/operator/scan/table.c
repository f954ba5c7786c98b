/*
 * table.c
 *		A Scan message, checked, with its folder opened.
 */
#include "operator/scan/table.h"

#include "format/reject.h"
#include "proto/function.h"
#include "proto/option.h"

static bool
is_requested(const ReadRequest *request, const Drill__ScanColumn *column, DataType type)
{
	for (uint32_t i = 0; i < request->column_count; i++)
		if (request->columns[i]->n_subpath == 0 && type_equal(request->types[i], type) &&
			strcmp(request->columns[i]->name, column->name) == 0)
			return true;
	return false;
}

static bool
request_all_columns(Table *table, Memory *memory, Error *err)
{
	const ReadRequest *wanted = &table->request;
	size_t most = wanted->column_count + wanted->table_column_count;
	ReadRequest *all = MEMORY_NEW(memory, ReadRequest, 1);
	Drill__ScanColumn **columns = MEMORY_NEW(memory, Drill__ScanColumn *, most);
	DataType *types = MEMORY_NEW(memory, DataType, most);

	*all = *wanted;
	all->columns = memcpy(columns, wanted->columns, wanted->column_count * sizeof(void *));
	all->types = memcpy(types, wanted->types, wanted->column_count * sizeof *types);
	for (size_t i = 0; i < wanted->table_column_count; i++)
	{
		columns[all->column_count] = wanted->table_columns[i];
		if (!type_decode(wanted->table_columns[i]->type, &types[all->column_count]))
			return error_bad_plan(err, "a table's column has no valid type");
		all->column_count +=
			!is_requested(wanted, wanted->table_columns[i], types[all->column_count]);
	}
	table->checked_request = all;
	return true;
}

bool
table_init(Table *table, const Drill__Scan *message, const FileAccess *access,
		   const Environment *environment, Memory *memory, Error *err)
{
	uint32_t width = (uint32_t) message->n_columns;
	DataType *types = MEMORY_NEW(memory, DataType, width);
	uint32_t *request_columns = MEMORY_NEW(memory, uint32_t, width);
	DataType *stored_types = MEMORY_NEW(memory, DataType, width);
	Drill__ScanColumn **stored = MEMORY_NEW(memory, Drill__ScanColumn *, width);
	uint32_t stored_count = 0;
	const char *follow_links = option_find(message->options, message->n_options, "follow_links");

	for (uint32_t i = 0; i < width; i++)
	{
		if (!type_decode(message->columns[i]->type, &types[i]))
			return error_bad_plan(err, "a scan's column has no valid type");
		request_columns[i] = message->columns[i]->meta ? NOT_IN_FILES : stored_count;
		if (message->columns[i]->meta)
			continue;
		stored[stored_count] = message->columns[i];
		stored_types[stored_count++] = types[i];
	}
	*table = (Table){
		.message = message,
		.types = types,
		.width = width,
		.request = {.columns = stored,
					.types = stored_types,
					.column_count = stored_count,
					.options = message->options,
					.option_count = message->n_options,
					.environment = environment,
					.table_columns = message->table_columns,
					.table_column_count = message->n_table_columns},
		.request_columns = request_columns,
		.rules = {access, follow_links && strcmp(follow_links, "true") == 0, message->access,
				  message->n_access, NULL},
		.memory = memory_create(memory, "listing", MEMORY_UNLIMITED),
	};
	return !reject_is_asked(&table->request) || request_all_columns(table, memory, err);
}

bool
table_locate(Table *table, Error *err)
{
	return location_open(table->message->path, &table->rules, table->memory, &table->location, err);
}

static bool
mark_uses(const Drill__Expr *expr, uint32_t width, bool *used, unsigned *flags, Error *err)
{
	if (expr->kind == DRILL__EXPR_KIND__COLUMN)
	{
		if (expr->index >= width)
			return error_bad_plan(err, "a condition uses a column that its scan lacks");
		used[expr->index] = true;
	}
	else if (expr->kind == DRILL__EXPR_KIND__CALL)
	{
		if (expr->index >= FUNCTION_COUNT)
			return error_bad_plan(err, "a condition calls an unknown function");
		*flags |= function_flags(expr->index);
	}
	for (size_t i = 0; i < expr->n_args; i++)
		TRY(mark_uses(expr->args[i], width, used, flags, err));
	return true;
}

bool
table_condition_use(const Table *table, const Drill__Expr *condition, Arena *arena,
					ConditionUse *out, Error *err)
{
	bool *used = memset(ARENA_NEW(arena, bool, table->width), 0, table->width);
	unsigned flags = 0;
	uint32_t count = 0;

	TRY(mark_uses(condition, table->width, used, &flags, err));
	for (uint32_t i = 0; i < table->width; i++)
		count += used[i];
	*out = (ConditionUse){.columns = ARENA_NEW(arena, uint32_t, count),
						  .can_fail = flags & FUNCTION_CAN_FAIL,
						  .is_costly = flags & FUNCTION_COSTLY};
	for (uint32_t i = 0; i < table->width; i++)
		if (used[i])
			out->columns[out->column_count++] = i;
	return true;
}
