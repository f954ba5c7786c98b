/*
 * facts.c
 *		Adds up what is known of a field in the parts of a whole.
 *
 * Distinct counts do not add.  Parts whose ranges lie side by side share no
 * values, and those whose ranges overlap are taken for random draws from one
 * set, whose size shows in how often a part repeats itself.
 */
#include "format/facts.h"

#include <math.h>

void
facts_add(FactsSum *sum, const FieldFacts *part, double rows, double weight)
{
	double values = rows - MAX(part->nulls, 0);

	if (rows <= 0)
		return;
	sum->rows += rows * weight;
	if (part->nulls >= 0)
	{
		sum->nulls += MIN(part->nulls, rows) * weight;
		sum->rows_with_nulls += rows * weight;
	}
	if (part->bytes >= 0)
	{
		sum->bytes += part->bytes * weight;
		sum->rows_with_bytes += rows * weight;
	}
	if (values <= 0)
		return;

	sum->parts += weight;
	if (part->distinct > 0)
	{
		sum->distinct += MIN(part->distinct, values) * weight;
		sum->values_with_distinct += values * weight;
		sum->parts_with_distinct += weight;
		sum->most_distinct = MAX(sum->most_distinct, MIN(part->distinct, values));
	}
	if (part->has_range && isfinite(part->greatest - part->least) && part->least <= part->greatest)
	{
		sum->least = sum->parts_with_range > 0 ? MIN(sum->least, part->least) : part->least;
		sum->greatest =
			sum->parts_with_range > 0 ? MAX(sum->greatest, part->greatest) : part->greatest;
		sum->spans += (part->greatest - part->least) * weight;
		sum->parts_with_range += weight;
	}
}

/* How many different values to expect in so many draws from a set. */
static double
expected_distinct(double set_size, double draws)
{
	return -set_size * expm1(-draws / set_size);
}

/* The same for more draws, given what fewer have shown. */
static double
extrapolate_distinct(double distinct, double draws, double more_draws)
{
	double low = distinct;
	double high = draws * draws;

	if (distinct >= draws)
		return more_draws;
	if (distinct * 16 < draws || more_draws <= draws)
		return distinct;
	while (high > low * 1.01)
	{
		double middle = sqrt(low * high);

		if (expected_distinct(middle, draws) < distinct)
			low = middle;
		else
			high = middle;
	}
	return MAX(distinct, expected_distinct(low, more_draws));
}

/* The least difference between two values of the type, or 0 if there is none to speak of. */
static double
type_step(DataType type)
{
	if (type.id == TYPE_NUMERIC && type.scale != SCALE_VARIES)
		return pow(10, -type.scale);
	return type_is_integer(type) || type.id == TYPE_DATE;
}

static double
total_distinct(const FactsSum *sum, DataType type, double values)
{
	double step = type_step(type);
	double span = sum->greatest - sum->least + step;
	double most = values;
	double groups = 1; /* of parts that share no values with other groups */
	double distinct;

	if (type.id == TYPE_BOOL)
		return MIN(most, 2);
	if (sum->parts_with_range > 0)
	{
		double part_span = sum->spans / sum->parts_with_range + step;

		if (span > 0)
			groups = part_span > 0 ? MIN(span / part_span, sum->parts) : sum->parts;
		if (step > 0 || span == 0)
			most = MIN(most, span == 0 ? 1 : span / step);
	}
	if (sum->parts_with_distinct == 0)
		return most < values || (sum->parts_with_range > 0 && type_is_integer(type)) ? most : -1;

	distinct = groups * extrapolate_distinct(sum->distinct / sum->parts_with_distinct,
											 sum->values_with_distinct / sum->parts_with_distinct,
											 values / groups);
	return MIN(most, MAX(distinct, sum->most_distinct));
}

void
facts_total(const FactsSum *sum, FieldFacts *out)
{
	out->nulls = sum->rows_with_nulls > 0 ? sum->nulls * sum->rows / sum->rows_with_nulls : -1;
	out->bytes = sum->rows_with_bytes > 0 ? sum->bytes * sum->rows / sum->rows_with_bytes : -1;
	out->has_range = sum->parts_with_range > 0;
	out->least = sum->least;
	out->greatest = sum->greatest;
	out->distinct = total_distinct(sum, out->type, sum->rows - MAX(out->nulls, 0));
}
