/*
 * build.c
 *		Makes a fragment's operators from its plan.
 */
#include "operator/build.h"

#define ANY_INPUTS (-1)
#define KIND(name) [DRILL__OPERATOR__KIND_##name]

static const struct
{
	OperatorCreate create;
	int inputs;
} kinds[] = {
	KIND(SCAN) = {scan_create, 0},
	KIND(VALUES) = {values_create, 0},
	KIND(FILTER) = {filter_create, 1},
	KIND(PROJECT) = {project_create, 1},
	KIND(AGGREGATE) = {aggregate_create, 1},
	KIND(JOIN) = {join_create, 2},
	KIND(SORT) = {sort_create, 1},
	KIND(LIMIT) = {limit_create, 1},
	KIND(UNION_ALL) = {union_create, ANY_INPUTS},
	KIND(WINDOW) = {window_create, 1},
	KIND(UNNEST) = {unnest_create, 1},
	KIND(SENDER) = {sender_create, 1},
	KIND(RECEIVER) = {receiver_create, 0},
};

static bool
check_kind(const Drill__Operator *plan, Error *err)
{
	size_t kind = plan->kind_case;

	if (kind >= LENGTH_OF(kinds) || !kinds[kind].create)
		return error_bad_plan(err, "unknown operator");
	if (kinds[kind].inputs != ANY_INPUTS && (size_t) kinds[kind].inputs != plan->n_inputs)
		return error_bad_plan(err, "wrong number of inputs");
	return true;
}

bool
operator_build(Fragment *fragment, Memory *memory, const Drill__Operator *plan, Operator **out,
			   Error *err)
{
	Operator *self = *out = MEMORY_NEW(memory, Operator, 1);

	self->fragment = fragment;
	self->plan = plan;
	self->home = memory;
	self->memory = memory_create(memory, "operator", MEMORY_UNLIMITED);
	self->lanes = fragment_setup(fragment)->lanes;
	self->width = plan->n_types;
	self->types = MEMORY_NEW(memory, DataType, self->width);
	self->inputs = MEMORY_NEW(memory, Operator *, plan->n_inputs);
	self->profile = MEMORY_NEW(memory, OperatorLane, self->lanes);

	TRY(check_kind(plan, err));
	TRY(memory_check(memory, err));
	for (uint32_t i = 0; i < self->width; i++)
		if (!type_decode(plan->types[i], &self->types[i]))
			return error_bad_plan(err, "unknown type");
	return kinds[plan->kind_case].create(self, err);
}

bool
operator_build_input(Operator *self, size_t position, Error *err)
{
	const Drill__Operator *plan = self->plan->inputs[position];

	if (plan->kind_case == DRILL__OPERATOR__KIND_SENDER)
		return error_bad_plan(err, "a sender below another operator");
	return operator_build(self->fragment, self->home, plan, &self->inputs[position], err);
}

void
operator_close(Operator *self)
{
	Memory *memory = self ? self->memory : NULL;

	if (!memory)
		return;

	/* Scans below may still hold this operator's runtime filters. */
	for (size_t i = 0; i < self->plan->n_inputs; i++)
		operator_close(self->inputs[i]);
	self->peak_memory = memory_peak(memory);
	if (memory_spilled(memory) > 0)
		operator_count(self, "Spilled Bytes", memory_spilled(memory));
	memory_destroy(memory);
	self->memory = NULL;
}
