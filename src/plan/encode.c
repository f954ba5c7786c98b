/*
 * encode.c
 *		Turns an optimized tree into the messages of plan.proto.
 *
 * Messages name a column by its position in a scope: the list of Columns
 * that an operator's input gives.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "plan/encode.h"

#define NEW_MESSAGE(descriptor) new_message(&drill__##descriptor##__descriptor)

/* Sizes a repeated field. */
#define RESERVE(message, field, count)                                                             \
	((message)->n_##field = (count),                                                               \
	 (message)->field = palloc(sizeof(void *) * (message)->n_##field))

static void *
new_message(const ProtobufCMessageDescriptor *descriptor)
{
	void *message = palloc(descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

static Drill__Type *
encode_type(DataType type)
{
	Drill__Type *message = palloc(sizeof *message);

	type_encode(type, message);
	return message;
}

static uint32
position_of(const Column *column, const List *scope)
{
	int position = list_position(scope, column);

	if (position < 0)
		elog(ERROR, "column \"%s\" is not among an operator's inputs",
			 column->name ? column->name : "?");
	return position;
}

static uint32 *
encode_positions(const List *columns, const List *scope, size_t *count)
{
	uint32 *positions = palloc(sizeof *positions * list_length(columns));

	for_each_item (Column, column, columns)
		positions[column_index] = position_of(column, scope);
	*count = list_length(columns);
	return positions;
}

static const Scalar *
bound(const Scalar *scalar, const Encoder *encoder)
{
	if (scalar->kind == SCALAR_PARAMETER)
		return list_nth(encoder->parameters, scalar->parameter);
	return scalar;
}

static Drill__Expr **encode_scalars(const List *scalars, const List *scope, const Encoder *encoder,
									size_t *count);

static Drill__Expr *
encode_scalar(const Scalar *scalar, const List *scope, const Encoder *encoder)
{
	static const Drill__ExprKind kinds[] = {
		[SCALAR_COLUMN] = DRILL__EXPR_KIND__COLUMN,
		[SCALAR_CONSTANT] = DRILL__EXPR_KIND__CONSTANT,
		[SCALAR_CALL] = DRILL__EXPR_KIND__CALL,
		[SCALAR_AND] = DRILL__EXPR_KIND__AND,
		[SCALAR_OR] = DRILL__EXPR_KIND__OR,
		[SCALAR_CASE] = DRILL__EXPR_KIND__CASE,
		[SCALAR_COALESCE] = DRILL__EXPR_KIND__COALESCE,
	};
	Drill__Expr *message = NEW_MESSAGE(expr);

	check_stack_depth();
	scalar = bound(scalar, encoder);
	if (scalar->kind == SCALAR_SUBQUERY)
		elog(ERROR, "a subquery was left in the plan");

	message->kind = kinds[scalar->kind];
	message->type = encode_type(scalar->type);
	message->args = encode_scalars(scalar->args, scope, encoder, &message->n_args);
	message->collation = scalar->collation;
	message->index = scalar->column ? position_of(scalar->column, scope) : scalar->function;
	message->has_value = scalar->kind == SCALAR_CONSTANT && !scalar->is_null;
	if (message->has_value)
		message->value = cell_bytes(&scalar->value, type_layout(scalar->type));
	return message;
}

static Drill__Expr **
encode_scalars(const List *scalars, const List *scope, const Encoder *encoder, size_t *count)
{
	Drill__Expr **messages = palloc(sizeof(void *) * list_length(scalars));

	for_each_item (Scalar, scalar, scalars)
		messages[scalar_index] = encode_scalar(scalar, scope, encoder);
	*count = list_length(scalars);
	return messages;
}

static Drill__SortKey **
encode_order(const List *order, const List *scope, size_t *count)
{
	Drill__SortKey **messages = palloc(sizeof(void *) * list_length(order));

	for_each_item (OrderKey, key, order)
	{
		Drill__SortKey *message = messages[key_index] = NEW_MESSAGE(sort_key);

		message->column = position_of(key->column, scope);
		message->descending = key->descending;
		message->nulls_first = key->nulls_first;
		message->collation = key->collation;
	}
	*count = list_length(order);
	return messages;
}

static Drill__AggregateCall **
encode_calls(const List *calls, const List *scope, size_t *count)
{
	Drill__AggregateCall **messages = palloc(sizeof(void *) * list_length(calls));

	for_each_item (AggregateCall, call, calls)
	{
		Drill__AggregateCall *message = messages[call_index] = NEW_MESSAGE(aggregate_call);

		message->function = call->function;
		message->type = encode_type(call->type);
		message->args = encode_positions(call->args, scope, &message->n_args);
		message->has_filter = call->filter != NULL;
		message->filter = call->filter ? position_of(call->filter, scope) : 0;
		message->distinct = call->distinct;
		message->order = encode_order(call->order, scope, &message->n_order);
		message->collation = call->collation;
	}
	*count = list_length(calls);
	return messages;
}

static Drill__Scan *
encode_scan(const Rel *rel, const Encoder *encoder)
{
	Drill__Scan *scan = NEW_MESSAGE(scan);

	RESERVE(scan, columns, list_length(rel->defined));
	for_each_item (ColumnSource, source, rel->scan.sources)
	{
		const Column *column = list_nth(rel->defined, source_index);
		Drill__ScanColumn *message = scan->columns[source_index] = NEW_MESSAGE(scan_column);

		message->name = (char *) column->name;
		message->type = encode_type(column->type);
		RESERVE(message, subpath, list_length(source->subpath));
		for_each_item (char, step, source->subpath)
			message->subpath[step_index] = step;
	}
	RESERVE(scan, runtime_filters, list_length(rel->scan.filter_targets));
	for_each_item (FilterTarget, target, rel->scan.filter_targets)
	{
		Drill__FilterTarget *message = NEW_MESSAGE(filter_target);

		message->filter = target->runtime_filter;
		message->column = position_of(target->column, rel->defined);
		scan->runtime_filters[target_index] = message;
	}
	scan->conditions = encode_scalars(rel->conditions, rel->defined, encoder, &scan->n_conditions);
	scan->output = encode_positions(rel->output, rel->defined, &scan->n_output);
	encoder->describe_scan(rel, scan, encoder->argument);
	return scan;
}

/* For each list of expressions, one per output column: its own, or the input's column. */
static Drill__Expr **
encode_rows(const Rel *rel, const List *rows, const List *scope, const Encoder *encoder,
			size_t *count)
{
	List *scalars = NIL;

	for_each_item (List, row, rows)
		for_each_item (Column, column, rel->output)
		{
			int position = list_position(rel->defined, column);

			scalars = lappend(scalars, position < 0
										   ? scalar_column(column)
										   : scalar_widen(list_nth(row, position), column->type));
		}
	return encode_scalars(scalars, scope, encoder, count);
}

static Drill__Values *
encode_values(const Rel *rel, const Encoder *encoder)
{
	Drill__Values *values = NEW_MESSAGE(values);
	List *rows = NIL;

	/* Bound first, so that widening folds. */
	for_each_item (List, row, rel->rows)
	{
		List *constants = NIL;

		for_each_item (Scalar, cell, row)
			constants = lappend(constants, (Scalar *) bound(cell, encoder));
		rows = lappend(rows, constants);
	}
	values->rows = list_length(rows);
	values->cells = encode_rows(rel, rows, NIL, encoder, &values->n_cells);
	return values;
}

static Drill__Filter *
encode_filter(const Rel *rel, const List *scope, const Encoder *encoder)
{
	Drill__Filter *filter = NEW_MESSAGE(filter);

	filter->conditions = encode_scalars(rel->conditions, scope, encoder, &filter->n_conditions);
	filter->output = encode_positions(rel->output, scope, &filter->n_output);
	return filter;
}

static Drill__Project *
encode_project(const Rel *rel, const List *scope, const Encoder *encoder)
{
	Drill__Project *project = NEW_MESSAGE(project);
	List *rows = rel->kind == REL_EXPAND ? rel->rows : list_make1(rel->expressions);

	project->expressions = encode_rows(rel, rows, scope, encoder, &project->n_expressions);
	return project;
}

static Drill__Aggregate *
encode_aggregate(const Rel *rel, const List *scope)
{
	Drill__Aggregate *aggregate = NEW_MESSAGE(aggregate);

	aggregate->keys = encode_positions(rel->keys, scope, &aggregate->n_keys);
	aggregate->calls = encode_calls(rel->calls, scope, &aggregate->n_calls);
	aggregate->partial = rel->partial;
	return aggregate;
}

static Drill__Join *
encode_join(const Rel *rel, const Encoder *encoder)
{
	Drill__Join *join = NEW_MESSAGE(join);
	List *left = rel_input(rel)->output;
	List *right = rel_right(rel)->output;
	List *scope = list_concat(list_concat_copy(left, right), rel->defined);

	RESERVE(join, keys, list_length(rel->join.keys));
	for_each_item (JoinKey, key, rel->join.keys)
	{
		Drill__JoinKey *message = join->keys[key_index] = NEW_MESSAGE(join_key);

		message->left = position_of(key->left, left);
		message->right = position_of(key->right, right);
		message->nulls_match = key->nulls_match;
		message->has_runtime_filter = key->runtime_filter != 0;
		message->runtime_filter = key->runtime_filter;
	}
	join->kind = rel->join.kind;
	join->conditions = encode_scalars(rel->conditions, scope, encoder, &join->n_conditions);
	join->output = encode_positions(rel->output, scope, &join->n_output);
	join->null_aware = rel->join.null_aware;
	join->test = rel->join.test ? encode_scalar(rel->join.test, scope, encoder) : NULL;
	return join;
}

/* False if there is no such bound. */
static bool
row_bound(const Scalar *scalar, bool is_offset, const Encoder *encoder, uint64 *out)
{
	*out = 0;
	if (!scalar || (scalar = bound(scalar, encoder))->is_null)
		return false;
	if (scalar->value.int64 < 0)
		ereport(ERROR,
				errcode(is_offset ? ERRCODE_INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE
								  : ERRCODE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE),
				errmsg("%s must not be negative", is_offset ? "OFFSET" : "LIMIT"));
	*out = scalar->value.int64;
	return true;
}

static Drill__Limit *
encode_limit(const Rel *rel, const Encoder *encoder)
{
	Drill__Limit *limit = NEW_MESSAGE(limit);

	row_bound(rel->offset, true, encoder, &limit->offset);
	limit->has_count = row_bound(rel->count, false, encoder, &limit->count);

	/* Only the last limit can skip rows; what comes before it must supply them. */
	if (rel->partial || rel->kind == REL_SORT)
	{
		limit->count += limit->offset;
		limit->offset = 0;
	}
	return limit;
}

static Drill__Sort *
encode_sort(const Rel *rel, const List *scope, const Encoder *encoder)
{
	Drill__Sort *sort = NEW_MESSAGE(sort);
	const Drill__Limit *limit = encode_limit(rel, encoder);

	sort->keys = encode_order(rel->order, scope, &sort->n_keys);
	sort->has_limit = limit->has_count;
	sort->limit = limit->count;
	sort->has_runtime_filter = limit->has_count && rel->runtime_filter != 0;
	sort->runtime_filter = rel->runtime_filter;
	return sort;
}

static Drill__FrameEdge *
encode_edge(Drill__FrameEdgeKind kind, const Scalar *offset, const Encoder *encoder)
{
	Drill__FrameEdge *edge = NEW_MESSAGE(frame_edge);

	edge->kind = kind;
	edge->offset = offset ? encode_scalar(offset, NIL, encoder) : NULL;
	return edge;
}

static Drill__Window *
encode_window(const Rel *rel, const List *scope, const Encoder *encoder)
{
	Drill__Window *window = NEW_MESSAGE(window);

	window->partition = encode_positions(rel->keys, scope, &window->n_partition);
	window->order = encode_order(rel->order, scope, &window->n_order);
	window->unit = rel->frame.unit;
	window->start = encode_edge(rel->frame.start, rel->frame.start_offset, encoder);
	window->end = encode_edge(rel->frame.end, rel->frame.end_offset, encoder);
	window->exclusion = rel->frame.exclusion;
	window->calls = encode_calls(rel->calls, scope, &window->n_calls);
	return window;
}

static Drill__Unnest *
encode_unnest(const Rel *rel, const List *scope)
{
	Drill__Unnest *unnest = NEW_MESSAGE(unnest);

	unnest->function = rel->unnest.function;
	unnest->args = encode_positions(rel->unnest.args, scope, &unnest->n_args);
	unnest->ordinality = rel->unnest.ordinality;
	unnest->keep_empty = rel->unnest.keep_empty;
	return unnest;
}

static Drill__Receiver *
encode_receiver(const Rel *rel)
{
	Drill__Receiver *receiver = NEW_MESSAGE(receiver);

	receiver->kind = rel->exchange;
	receiver->sending_major = rel->sending_major;
	receiver->order = encode_order(rel->order, rel->output, &receiver->n_order);
	return receiver;
}

static Drill__Operator *
new_operator(const Rel *rel, const List *inputs, const Encoder *encoder)
{
	Drill__Operator *message = NEW_MESSAGE(operator);

	check_stack_depth();
	RESERVE(message, inputs, list_length(inputs));
	for_each_item (Rel, input, inputs)
		message->inputs[input_index] = rel_encode(input, encoder);
	RESERVE(message, types, list_length(rel->output));
	for_each_item (Column, column, rel->output)
		message->types[column_index] = encode_type(column->type);
	return message;
}

#define WITH_KIND(KIND, field, body)                                                               \
	(message->kind_case = DRILL__OPERATOR__KIND_##KIND, message->field = (body), message)

Drill__Operator *
rel_encode(const Rel *rel, const Encoder *encoder)
{
	Drill__Operator *message =
		new_operator(rel, rel->kind == REL_EXCHANGE ? NIL : rel->inputs, encoder);
	const List *scope = rel->inputs ? rel_input(rel)->output : NIL;

	message->id = rel->operator_id;
	switch (rel->kind)
	{
		case REL_SCAN:
			return WITH_KIND(SCAN, scan, encode_scan(rel, encoder));
		case REL_VALUES:
			return WITH_KIND(VALUES, values, encode_values(rel, encoder));
		case REL_FILTER:
			return WITH_KIND(FILTER, filter, encode_filter(rel, scope, encoder));
		case REL_PROJECT:
		case REL_EXPAND:
			return WITH_KIND(PROJECT, project, encode_project(rel, scope, encoder));
		case REL_AGGREGATE:
			return WITH_KIND(AGGREGATE, aggregate, encode_aggregate(rel, scope));
		case REL_JOIN:
			return WITH_KIND(JOIN, join, encode_join(rel, encoder));
		case REL_SORT:
			return WITH_KIND(SORT, sort, encode_sort(rel, scope, encoder));
		case REL_LIMIT:
			return WITH_KIND(LIMIT, limit, encode_limit(rel, encoder));
		case REL_UNION:
			return WITH_KIND(UNION_ALL, union_all, NEW_MESSAGE(union));
		case REL_WINDOW:
			return WITH_KIND(WINDOW, window, encode_window(rel, scope, encoder));
		case REL_UNNEST:
			return WITH_KIND(UNNEST, unnest, encode_unnest(rel, scope));
		case REL_EXCHANGE:
			return WITH_KIND(RECEIVER, receiver, encode_receiver(rel));
		case REL_UPLOAD:
		case REL_SHARED:
			break;
	}
	elog(ERROR, "workers have no operator of kind %d", (int) rel->kind);
}

Drill__Operator *
rel_encode_sender(const Rel *exchange, const Encoder *encoder)
{
	Drill__Operator *message = new_operator(exchange, exchange->inputs, encoder);
	Drill__Sender *sender = NEW_MESSAGE(sender);

	sender->kind = exchange->exchange;
	sender->keys = encode_positions(exchange->keys, exchange->output, &sender->n_keys);
	return WITH_KIND(SENDER, sender, sender);
}
