/*
 * sort_steps.c
 *		Packs sort keys into words.
 */
#include "operator/sort/sort_steps.h"

#include "operator/fragment.h"
#include "operator/sort/sort_kernels.h"
#include "operator/sort/string_rank.h"
#include "operator/store/pieces.h"

/* A NULL flag, and then two halves of a value or a prefix and its ties. */
#define STEPS_PER_KEY 3

#define PREFIX_DIGITS 14
#define PREFIX_DIGIT_BITS 47
#define PREFIX_MOST_WEIGHT 16000

typedef struct Planner
{
	const Operator *owner;
	Memory *memory;
	uint32_t rows;
	SortSteps *out;
	int free_bits; /* in the last step's words */
} Planner;

/* A key, or a part of one, that has a signed code for each row. */
typedef struct Field
{
	Vector values;
	int part;
	bool descending;
	int64_t least;
	int64_t greatest;
	int bits;
	bool starts_word;
	uint64_t *words;
} Field;

/* Never decreases as a numeric in the text layout grows: its sign, weight and first digits. */
static int64_t
numeric_prefix(const StringView *view)
{
	const char *text = string_bytes(view);
	const char *end = text + view->length;
	bool negative = text < end && *text == '-';
	const char *point = memchr(text, '.', view->length);
	int64_t digits = 0;
	int64_t weight;

	text += negative;
	if (text<end && * text> '9')
		return negative ? -INT64_MAX : INT64_MAX;
	while (text < end && (*text == '0' || *text == '.'))
		text++;
	if (text == end)
		return 0;

	weight = (point ? point : end) - text;
	if (weight >= PREFIX_MOST_WEIGHT || weight <= -PREFIX_MOST_WEIGHT)
	{
		weight = weight > 0 ? PREFIX_MOST_WEIGHT : -PREFIX_MOST_WEIGHT;
		text = end;
	}
	for (int i = 0; i < PREFIX_DIGITS; i++)
	{
		text += text < end && *text == '.';
		digits = digits * 10 + (text < end ? (*text++ & 0xf) : 0);
	}
	digits += (weight + PREFIX_MOST_WEIGHT) << PREFIX_DIGIT_BITS;
	return negative ? -digits : digits;
}

static const int64_t *
field_codes(const Field *field, const Vector *slice, uint32_t count, int64_t *space)
{
	if (slice->layout == LAYOUT_INT64)
		return slice->values;
	if (slice->layout != LAYOUT_STRING)
		sort_kernels()->encode(slice, field->part, count, space);
	else
		for (uint32_t i = 0; i < count; i++)
			space[i] = numeric_prefix((const StringView *) slice->values + i);
	return space;
}

static bool
measure_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	Field *field = argument;
	Vector slice = vector_slice(&field->values, first);
	int64_t space[BATCH_ROWS];
	int64_t least = INT64_MAX;
	int64_t greatest = INT64_MIN;

	sort_kernels()->range(field_codes(field, &slice, count, space), slice.nulls, count, &least,
						  &greatest);
	pieces_lower(&field->least, least);
	pieces_raise(&field->greatest, greatest);
	return true;
}

static bool
pack_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	const Field *field = argument;
	Vector slice = vector_slice(&field->values, first);
	int64_t space[BATCH_ROWS];

	sort_kernels()->pack(field_codes(field, &slice, count, space), slice.nulls, count,
						 field->descending ? field->greatest : field->least, field->descending,
						 field->bits, field->starts_word, field->words + first);
	return true;
}

static SortStep *
add_step(Planner *planner, StepKind kind, const SortKey *key)
{
	SortStep *step = &planner->out->steps[planner->out->count++];

	*step = (SortStep){.kind = kind, .groups_only = key->groups_only};
	planner->free_bits = 0;
	return step;
}

static bool
add_field(Planner *planner, const SortKey *key, Vector values, int part, bool descending,
		  Error *err)
{
	Field field = {values, part, descending, .least = INT64_MAX, .greatest = INT64_MIN};

	TRY(pieces_cover(planner->owner, planner->rows, measure_piece, &field, err));
	if (field.least >= field.greatest)
		return true;
	field.bits = 64 - __builtin_clzll((uint64_t) field.greatest - field.least);
	field.starts_word = field.bits > planner->free_bits;
	if (field.starts_word)
	{
		TRY(add_step(planner, STEP_WORDS, key)->words =
				memory_alloc(planner->memory, planner->rows * sizeof(uint64_t), err));
		planner->free_bits = 64;
	}
	planner->free_bits -= field.bits;
	field.words = planner->out->steps[planner->out->count - 1].words;
	return pieces_cover(planner->owner, planner->rows, pack_piece, &field, err);
}

static bool
strip_padding(Planner *planner, Vector *values, Error *err)
{
	const StringView *padded = values->values;
	StringView *stripped;

	TRY(stripped = memory_alloc(planner->memory, planner->rows * sizeof *stripped, err));
	for (uint32_t row = 0; row < planner->rows; row++)
	{
		if (row % PIECE_ROWS == 0)
			TRY(fragment_check(planner->owner->fragment, err));
		stripped[row] = string_without_padding(&padded[row]);
	}
	values->values = stripped;
	return true;
}

static bool
add_strings(Planner *planner, const SortKey *key, DataType type, Vector values, Error *err)
{
	bool numeric = type.id == TYPE_NUMERIC;
	SortStep step = {.kind = numeric || key->collation ? STEP_COMPARE : STEP_BYTES,
					 .groups_only = key->groups_only,
					 .nulls = values.nulls,
					 .descending = key->descending,
					 .compare = comparator_for(numeric ? type : type_plain(TYPE_TEXT)),
					 .collation = key->collation};
	int32_t *ranks = NULL;

	if (type.id == TYPE_BPCHAR)
		TRY(strip_padding(planner, &values, err));
	step.strings = values.values;

	if (numeric)
		TRY(add_field(planner, key, values, 0, key->descending, err));
	else if (key->collation || key->groups_only)
		TRY(string_rank(planner->owner, &step, planner->rows, planner->memory, &ranks, err));
	if (ranks)
		return add_field(planner, key,
						 (Vector){.layout = LAYOUT_INT32, .values = ranks, .nulls = values.nulls},
						 0, false, err);
	*add_step(planner, step.kind, key) = step;
	return true;
}

static bool
add_key(Planner *planner, const SortKey *key, DataType type, Vector values, Error *err)
{
	if (values.nulls)
		TRY(add_field(planner, key, (Vector){.layout = LAYOUT_BOOL, .values = values.nulls}, 0,
					  key->nulls_first, err));
	if (values.layout == LAYOUT_STRING)
		return add_strings(planner, key, type, values, err);
	TRY(add_field(planner, key, values, 0, key->descending, err));
	return layout_width(values.layout) <= sizeof(int64_t) ||
		   add_field(planner, key, values, 1, key->descending, err);
}

bool
sort_steps_plan(const Operator *owner, const RowTable *table, const SortKey *keys, size_t key_count,
				Memory *memory, SortSteps *out, Error *err)
{
	Planner planner = {.owner = owner, .memory = memory, .rows = table->rows, .out = out};

	*out = (SortSteps){.steps = MEMORY_NEW(memory, SortStep, key_count * STEPS_PER_KEY + 1)};
	for (size_t i = 0; i < key_count; i++)
	{
		uint32_t column = keys[i].column;

		/* A word must not hide whether a group or only its order changed. */
		if (i > 0 && keys[i].groups_only != keys[i - 1].groups_only)
			planner.free_bits = 0;
		TRY(add_key(&planner, &keys[i], table->types[column], table->columns[column], err));
	}
	return true;
}
