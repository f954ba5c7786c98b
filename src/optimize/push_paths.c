/*
 * push_paths.c
 *		Makes scans read the parts of a jsonb that constant paths name.
 *
 * "c -> 'a' ->> 'b'" becomes a new column of c's scan, and c is not read at all
 * unless something else uses it.  The operators are strict, so an outer join
 * on the way makes the new column NULL exactly where it would make c NULL.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/shared.h"
#include "proto/array.h"

typedef struct Path
{
	List *steps;   /* C strings */
	DataType type; /* jsonb or text */
} Path;

static Column *path_column(Rel *rel, Column *column, const Path *path);

static char *
step_text(const StringView *step)
{
	return pnstrdup(string_bytes(step), step->length);
}

/*
 * Puts an operator's steps in front of *steps.  A step of a subpath is both a
 * key and a position, as with #>, so -> qualifies only with a key that is no number.
 */
static bool
prepend_steps(const Scalar *call, List **steps)
{
	bool is_child = scalar_is_call(call, FN_JSON_CHILD) || scalar_is_call(call, FN_JSON_CHILD_TEXT);
	const Scalar *operand;
	List *own = NIL;
	ArrayCursor cursor;
	Cell step;

	if (!is_child && !scalar_is_call(call, FN_JSON_PATH) &&
		!scalar_is_call(call, FN_JSON_PATH_TEXT))
		return false;
	operand = lsecond(call->args);
	if (operand->kind != SCALAR_CONSTANT || operand->is_null || operand->type.id == TYPE_INT4)
		return false;
	if (is_child)
	{
		char *key = step_text(&operand->value.string);
		char *end;

		if (strtol(key, &end, 10), end != key && *end == '\0')
			return false;
		*steps = lcons(key, *steps);
		return true;
	}
	cursor = array_cursor(&operand->value.string, LAYOUT_STRING);
	for (bool is_null; array_cursor_next(&cursor, &step, &is_null);)
	{
		if (is_null)
			return false;
		own = lappend(own, step_text(&step.string));
	}
	*steps = list_concat(own, *steps);
	return true;
}

/* Lists of columns may be shared, so they are replaced and not changed. */
static Column *
add_column(Rel *rel, const Column *whole, const Path *path)
{
	const char *name = whole->name ? whole->name : "";

	for_each_item (char, step, path->steps)
		name = psprintf("%s.%s", name, step);
	rel->defined = lappend(list_copy(rel->defined), column_create(path->type, name));
	return llast(rel->defined);
}

static bool
steps_equal(const List *a, const List *b)
{
	if (list_length(a) != list_length(b))
		return false;
	for_each_item (char, step, a)
		if (strcmp(step, list_nth(b, step_index)) != 0)
			return false;
	return true;
}

static Column *
scan_column(Rel *scan, int position, const Path *path)
{
	const ColumnSource *whole = list_nth(scan->scan.sources, position);
	ColumnSource *source = palloc(sizeof *source);

	*source = (ColumnSource){whole->attribute, list_concat_copy(whole->subpath, path->steps)};
	for_each_item (ColumnSource, known, scan->scan.sources)
	{
		Column *column = list_nth(scan->defined, known_index);

		if (known->attribute == source->attribute && steps_equal(known->subpath, source->subpath) &&
			column->type.id == path->type.id)
			return column;
	}
	scan->scan.sources = lappend(list_copy(scan->scan.sources), source);
	return add_column(scan, list_nth(scan->defined, position), path);
}

/* If a later branch fails, what earlier ones added is pruned. */
static Column *
union_column(Rel *rel, int position, const Path *path)
{
	List *branches = NIL;

	for_each_item (List, branch, rel->branches)
	{
		Column *part =
			path_column(list_nth(rel->inputs, branch_index), list_nth(branch, position), path);

		if (!part)
			return NULL;
		branches = lappend(branches, lappend(list_copy(branch), part));
	}
	rel->branches = branches;
	return add_column(rel, list_nth(rel->defined, position), path);
}

static Column *
shared_column(Rel *reader, int position, const Path *path)
{
	Column *part =
		path_column(reader->shared.definition, list_nth(reader->shared.columns, position), path);

	if (!part)
		return NULL;
	if (list_member_ptr(reader->shared.columns, part))
		return list_nth(reader->defined, list_position(reader->shared.columns, part));
	reader->shared.columns = lappend(list_copy(reader->shared.columns), part);
	return add_column(reader, list_nth(reader->defined, position), path);
}

/* A column that flows wherever the given one does, and holds that part of it; or null. */
static Column *
path_column(Rel *rel, Column *column, const Path *path)
{
	int position = list_position(rel->defined, column);
	const Scalar *value;

	check_stack_depth();
	if (position < 0)
	{
		for_each_item (Rel, input, rel->kind == REL_AGGREGATE ? NIL : rel->inputs)
		{
			Column *part = path_column(input, column, path);

			if (part)
				return part;
		}
		return NULL;
	}
	switch (rel->kind)
	{
		case REL_SCAN:
			return scan_column(rel, position, path);
		case REL_UNION:
			return union_column(rel, position, path);
		case REL_SHARED:
			return shared_column(rel, position, path);
		case REL_PROJECT:
			value = list_nth(rel->expressions, position);
			return value->column ? path_column(rel_input(rel), value->column, path) : NULL;
		default:
			return NULL;
	}
}

static Scalar *
replace_paths(Scalar *scalar, void *rel)
{
	Path path = {NIL, scalar->type};
	const Scalar *whole = scalar;
	Column *part = NULL;

	while (prepend_steps(whole, &path.steps))
		whole = linitial(whole->args);
	if (path.steps != NIL && whole->kind == SCALAR_COLUMN)
		part = path_column(rel, whole->column, &path);
	return part ? scalar_column(part) : scalar_map_args(scalar, replace_paths, rel);
}

/* From the bottom, so that a projection of a path is a plain column by the time it is used. */
static void
replace_in_tree(Rel *rel)
{
	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		replace_in_tree(input);
	rel_map_scalars(rel, replace_paths, rel);
}

void
push_paths(Rel *root)
{
	List *definitions = shared_definitions(root);

	for (int i = list_length(definitions) - 1; i >= 0; i--)
		replace_in_tree(((SharedDefinition *) list_nth(definitions, i))->top);
	replace_in_tree(root);
}
