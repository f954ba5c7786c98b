/*
 * like.c
 *		LIKE, without backtracking.
 *
 * Percent signs cut a pattern into segments, each a fixed number of characters
 * long.  The first and last are tied to the ends of the text, and each of the
 * others may as well match at the earliest place where it can.
 */
#include "expr/text/result.h"
#include "expr/text/text_kernels.h"

#define ERROR_INVALID_ESCAPE "22025"

typedef struct Segment
{
	Span text;
	const bool *is_wild; /* for each byte of text: whether it stands for any character */
	bool has_wild;
} Segment;

typedef struct Pattern
{
	Segment *segments;
	uint32_t count; /* one more than the runs of percent signs */
	bool is_binary;

	/* Such a pattern never matches.  It is an error for text that gets as far as the escape. */
	bool ends_in_escape;

	Span source;
	Arena arena;
} Pattern;

typedef struct PatternBuilder
{
	Pattern *pattern;
	char *bytes;
	bool *is_wild;
	uint32_t used;
} PatternBuilder;

static void
start_segment(PatternBuilder *builder)
{
	Pattern *pattern = builder->pattern;

	if (pattern->count > 1 && pattern->segments[pattern->count - 1].text.length == 0)
		return;
	pattern->segments[pattern->count++] =
		(Segment){{builder->bytes + builder->used, 0}, builder->is_wild + builder->used, false};
}

static void
add_byte(PatternBuilder *builder, char byte, bool is_wild)
{
	Segment *segment = &builder->pattern->segments[builder->pattern->count - 1];

	builder->bytes[builder->used] = byte;
	builder->is_wild[builder->used++] = is_wild;
	segment->text.length++;
	segment->has_wild |= is_wild;
}

static void
split_segments(PatternBuilder *builder, Span source)
{
	bool after_percent = false;
	bool skips_after_percent = false;

	start_segment(builder);
	for (uint32_t i = 0; i < source.length; i++)
	{
		char byte = source.bytes[i];

		if (byte == '\\' && i + 1 == source.length)
		{
			/* PostgreSQL sees the escape if text is left, or was left before a last "%_". */
			builder->pattern->ends_in_escape = true;
			if (!skips_after_percent)
				add_byte(builder, '_', true);
			start_segment(builder);
		}
		else if (byte == '%')
			start_segment(builder);
		else
			add_byte(builder, source.bytes[i + (byte == '\\')], byte == '_');
		i += byte == '\\';
		after_percent = byte == '%' || (after_percent && byte == '_');
		skips_after_percent = after_percent && (skips_after_percent || byte == '_');
	}
}

/* Does nothing if the pattern is the same as last time. */
static bool
compile(Pattern *pattern, Span source, Error *err)
{
	PatternBuilder builder = {.pattern = pattern};
	size_t most_segments = 2;
	char *copy;

	if (pattern->count > 0 && span_equal(pattern->source, source))
		return true;
	for (uint32_t i = 0; i < source.length; i++)
		most_segments += source.bytes[i] == '%';

	arena_reset(&pattern->arena);
	pattern->count = 0;
	pattern->ends_in_escape = false;
	TRY(pattern->segments = arena_alloc(&pattern->arena, most_segments * sizeof(Segment), err));
	TRY(copy = arena_alloc(&pattern->arena, 3 * (size_t) source.length + 1, err));
	pattern->source = (Span){memcpy(copy, source.bytes, source.length), source.length};
	builder.bytes = copy + source.length;
	builder.is_wild = (bool *) builder.bytes + source.length;
	split_segments(&builder, source);
	return true;
}

/* Moves *at past the segment, if that is what comes next. */
static ALWAYS_INLINE bool
match_forward(const Pattern *pattern, const Segment *segment, Span text, uint32_t *at)
{
	uint32_t next = *at;

	if (text.length - next < segment->text.length)
		return false;
	if (!segment->has_wild)
	{
		*at += segment->text.length;
		return segment->text.length == 0 ||
			   memcmp(text.bytes + next, segment->text.bytes, segment->text.length) == 0;
	}
	for (uint32_t i = 0; i < segment->text.length; i++)
	{
		if (next >= text.length ||
			(!segment->is_wild[i] && text.bytes[next] != segment->text.bytes[i]))
			return false;
		next = segment->is_wild[i] && !pattern->is_binary ? utf8_next(text, next) : next + 1;
	}
	*at = next;
	return true;
}

/* Cuts the segment off the end of the text, if that is how the text ends. */
static ALWAYS_INLINE bool
match_backward(const Pattern *pattern, const Segment *segment, Span *text)
{
	for (uint32_t i = segment->text.length; i-- > 0;)
	{
		if (text->length == 0)
			return false;
		if (segment->is_wild[i])
			text->length =
				pattern->is_binary ? text->length - 1 : utf8_previous(*text, text->length);
		else if (text->bytes[--text->length] != segment->text.bytes[i])
			return false;
	}
	return true;
}

/* Moves *at past the first match of a segment that is not empty. */
static bool
match_anywhere(const Pattern *pattern, const Segment *segment, Span text, uint32_t *at)
{
	const char *found;

	if (segment->has_wild)
	{
		for (; *at < text.length; *at = pattern->is_binary ? *at + 1 : utf8_next(text, *at))
			if (match_forward(pattern, segment, text, at))
				return true;
		return false;
	}
	found = text_kernels()->find(text.bytes + *at, text.bytes + text.length, segment->text);
	if (found)
		*at = (uint32_t) (found - text.bytes) + segment->text.length;
	return found != NULL;
}

static bool
matches(const Pattern *pattern, Span text)
{
	uint32_t at = 0;

	if (!match_forward(pattern, &pattern->segments[0], text, &at))
		return false;
	if (pattern->count == 1)
		return at == text.length;
	if (!match_backward(pattern, &pattern->segments[pattern->count - 1], &text) || text.length < at)
		return false;
	for (uint32_t i = 1; i + 1 < pattern->count; i++)
		if (!match_anywhere(pattern, &pattern->segments[i], text, &at))
			return false;
	return true;
}

/* The longest plain segment between the two ends, or null. */
static const Segment *
best_needle(const Pattern *pattern)
{
	const Segment *best = NULL;

	for (uint32_t i = 1; i + 1 < pattern->count; i++)
		if (!pattern->segments[i].has_wild &&
			(!best || pattern->segments[i].text.length > best->text.length))
			best = &pattern->segments[i];
	return best;
}

/* Tests the first bytes, which views hold, and returns whether that settles the matter. */
static bool
sift_by_prefix(const Pattern *pattern, const StringView *strings, uint32_t rows, uint8_t *out)
{
	const Segment *first = &pattern->segments[0];
	StringView wanted = {.words = {0, 0}};
	StringView mask = {.words = {0, 0}};
	uint32_t known = 0;

	for (; known < MIN(first->text.length, sizeof mask.prefix) && !first->is_wild[known]; known++)
	{
		wanted.prefix[known] = first->text.bytes[known];
		mask.prefix[known] = (char) 0xff;
	}
	for (uint32_t row = 0; row < rows; row++)
		out[row] = ((strings[row].words[0] & mask.words[0]) == wanted.words[0]) &
				   (strings[row].length >= known);
	return pattern->count == 2 && known == first->text.length &&
		   pattern->segments[1].text.length == 0;
}

static bool
match_column(const Pattern *pattern, const StringView *strings, uint32_t rows, uint8_t *out,
			 Error *err)
{
	const Segment *needle = pattern->segments[0].text.length == 0 ? best_needle(pattern) : NULL;

	if (needle)
	{
		text_kernels()->contain(strings, rows, needle->text, out);
		if (pattern->count == 3 && pattern->segments[2].text.length == 0)
			return true;
	}
	else if (sift_by_prefix(pattern, strings, rows, out))
		return true;

	for (uint32_t row = 0; row < rows; row++)
		if (out[row])
		{
			TRY(cancel_check(err));
			out[row] = matches(pattern, span_of(&strings[row]));
		}
	return true;
}

bool
function_like(Call *call, Vector *result, Error *err)
{
	Pattern *pattern = call->state;
	uint8_t *out = result->values;

	if (!pattern)
	{
		call->state = pattern = MEMORY_NEW(call->memory, Pattern, 1);
		pattern->arena.memory = call->memory;
		pattern->is_binary = text_is_binary(call);
	}
	if (call->args[0].form == VECTOR_FLAT && call->args[1].form == VECTOR_CONSTANT)
	{
		TRY(compile(pattern, text_argument(call, 1, 0), err));
		if (!pattern->ends_in_escape)
			return match_column(pattern, call->args[0].values, call->rows, out, err);
	}

	memset(out, 0, call->rows);
	for_each_live_row (row, call, result)
	{
		TRY(cancel_check(err) && compile(pattern, text_argument(call, 1, row), err));
		out[row] = matches(pattern, text_argument(call, 0, row));
		if (out[row] && pattern->ends_in_escape)
			return error_set(err, ERROR_INVALID_ESCAPE,
							 "LIKE pattern must not end with escape character");
	}
	return true;
}
