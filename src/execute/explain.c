/*
 * explain.c
 *		Lists a shipped plan's fragments and operators in EXPLAIN, numbered as Drill does.
 *
 * Operator "01-03" is the third under the sender of major fragment 1.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "execute/explain.h"
#include "plan/describe.h"

typedef struct Line
{
	int number;
	int depth;
	const char *name;
	const char *details;
	double estimated_rows;
	const OperatorTotal *total; /* or null */
	bool has_parameters;
} Line;

static double
milliseconds(const OperatorTotal *total)
{
	return (double) total->nanoseconds / 1e6;
}

static uint64
kilobytes(const OperatorTotal *total)
{
	return (total->peak_memory + 1023) / 1024;
}

/* A parameter's value may come from a table that the role can read only through a view. */
static const char *
remote_sql(const Line *line)
{
	return line->total && !line->has_parameters ? line->total->remote_sql : NULL;
}

static bool
has_parameters(const List *scalars)
{
	check_stack_depth();
	for_each_item (const Scalar, scalar, scalars)
		if (scalar->kind == SCALAR_PARAMETER || has_parameters(scalar->args))
			return true;
	return false;
}

static void
write_total(const OperatorTotal *total, ExplainState *explain)
{
	appendStringInfo(explain->str, "  (actual rows=" UINT64_FORMAT, total->rows);
	if (explain->timing)
		appendStringInfo(explain->str, " time=%.3f memory=" UINT64_FORMAT "kB", milliseconds(total),
						 kilobytes(total));
	for_each_item (MetricTotal, metric, total->metrics)
	{
		appendStringInfo(explain->str, ", %s=" UINT64_FORMAT, metric->name, metric->value);
	}
	appendStringInfoChar(explain->str, ')');
}

static void
write_line(const MajorFragment *fragment, const Line *line, ExplainState *explain)
{
	appendStringInfoSpaces(explain->str, explain->indent * 2 + 2);
	appendStringInfo(explain->str, "%02d-%02d ", fragment->number, line->number);
	appendStringInfoSpaces(explain->str, line->depth * 2);
	appendStringInfo(explain->str, "%s%s%s", line->name, line->details[0] ? ": " : "",
					 line->details);
	if (explain->costs && line->number > 0)
		appendStringInfo(explain->str, "  (rows=%.0f)", line->estimated_rows);
	if (line->total)
		write_total(line->total, explain);
	appendStringInfoChar(explain->str, '\n');
	if (remote_sql(line))
		appendStringInfo(explain->str, "%*sRemote SQL: %s\n",
						 (explain->indent + line->depth) * 2 + 10, "", remote_sql(line));
}

static void
write_properties(const MajorFragment *fragment, const Line *line, ExplainState *explain)
{
	ExplainOpenGroup("Operator", NULL, true, explain);
	ExplainPropertyText("Id", psprintf("%02d-%02d", fragment->number, line->number), explain);
	ExplainPropertyInteger("Depth", NULL, line->depth, explain);
	ExplainPropertyText("Operator", line->name, explain);
	ExplainPropertyText("Details", line->details, explain);
	if (explain->costs)
		ExplainPropertyFloat("Plan Rows", NULL, line->estimated_rows, 0, explain);
	if (line->total)
	{
		ExplainPropertyUInteger("Actual Rows", NULL, line->total->rows, explain);
		if (explain->timing)
			ExplainPropertyFloat("Time", "ms", milliseconds(line->total), 3, explain);
		ExplainPropertyUInteger("Peak Memory", "kB", kilobytes(line->total), explain);
		for_each_item (MetricTotal, metric, line->total->metrics)
			ExplainPropertyUInteger(metric->name, NULL, metric->value, explain);
	}
	if (remote_sql(line))
		ExplainPropertyText("Remote SQL", remote_sql(line), explain);
	ExplainCloseGroup("Operator", NULL, true, explain);
}

static void
explain_line(const MajorFragment *fragment, Line line, bool has_run, ExplainState *explain)
{
	if (has_run && fragment->totals)
		line.total = &fragment->totals[line.number];
	if (explain->format == EXPLAIN_FORMAT_TEXT)
		write_line(fragment, &line, explain);
	else
		write_properties(fragment, &line, explain);
}

static void
explain_operator(const MajorFragment *fragment, const Rel *rel, int depth, bool has_run,
				 ExplainState *explain)
{
	Line line = {rel->operator_id,
				 depth,
				 rel_name(rel),
				 rel_details(rel),
				 rel->estimated_rows,
				 NULL,
				 has_parameters(rel->conditions)};

	check_stack_depth();
	if (rel->kind == REL_EXCHANGE)
		line.details = psprintf("from fragment %02d%s%s", rel->sending_major,
								line.details[0] ? ", " : "", line.details);
	explain_line(fragment, line, has_run, explain);
	if (rel->kind != REL_EXCHANGE)
		for_each_item (Rel, input, rel->inputs)
			explain_operator(fragment, input, depth + 1, has_run, explain);
}

static List *
endpoints(const QueryPlan *plan, const MajorFragment *fragment)
{
	List *names = NIL;

	if (fragment->in_backend)
		return list_make1("backend");
	for (int minor = 0; minor < fragment->width; minor++)
	{
		const WorkerAddress *worker = list_nth(plan->cluster->workers, fragment->workers[minor]);

		names = lappend(names, (void *) worker->name);
	}
	return names;
}

static void
explain_fragment(const QueryPlan *plan, const MajorFragment *fragment, bool has_run,
				 ExplainState *explain)
{
	Line top = {
		.name = fragment_sender_name(fragment),
		.details = "",
		.estimated_rows = fragment->top->estimated_rows,
	};

	ExplainOpenGroup("Fragment", NULL, true, explain);
	if (explain->format == EXPLAIN_FORMAT_TEXT)
		ExplainPropertyList(psprintf("Fragment %02d", fragment->number), endpoints(plan, fragment),
							explain);
	else
	{
		ExplainPropertyInteger("Major Fragment", NULL, fragment->number, explain);
		ExplainPropertyInteger("Width", NULL, fragment->width, explain);
		ExplainPropertyList("Endpoints", endpoints(plan, fragment), explain);
	}
	ExplainOpenGroup("Operators", "Operators", false, explain);
	explain_line(fragment, top, has_run, explain);
	explain_operator(fragment, fragment->top, 1, has_run, explain);
	ExplainCloseGroup("Operators", "Operators", false, explain);
	ExplainCloseGroup("Fragment", NULL, true, explain);
}

void
explain_fragments(const QueryPlan *plan, bool has_run, ExplainState *explain)
{
	ExplainOpenGroup("Fragments", "Fragments", false, explain);
	for_each_item (MajorFragment, fragment, plan->fragments)
		explain_fragment(plan, fragment, has_run, explain);
	ExplainCloseGroup("Fragments", "Fragments", false, explain);
}
