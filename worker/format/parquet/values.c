/*
 * values.c
 *		Reads, picks and skips the values of one page.
 */
#include "format/parquet/values.h"

#include "format/parquet/decode_kernels.h"
#include "format/parquet/transcode.h"
#include "format/utf8.h"
#include "vector/vector_kernels.h"

/* Unpacking or checking this many values in bulk costs about as much as one alone. */
#define SPARSE_CODES 12
#define SPARSE_STRINGS 4

static bool
error_cut_short(Error *err)
{
	return error_damaged(err, "a page holds fewer values than it claims");
}

static bool
open_codes(Values *values, Bytes input, Error *err)
{
	values->kind = VALUES_CODES;
	if (*input.next > HYBRID_MOST_WIDTH)
		return error_damaged(err, "dictionary codes cannot have %d bits", *input.next);
	values->runs = hybrid_open((Bytes){input.next + 1, input.end}, *input.next);
	return true;
}

static bool
open_booleans(Values *values, int64_t encoding, Bytes input, Error *err)
{
	Bytes runs;

	values->kind = VALUES_BOOLEANS;
	if (encoding == ENCODING_PLAIN)
		values->runs = hybrid_open_packed(input, 1);
	else if (bytes_take_prefixed(&input, &runs))
		values->runs = hybrid_open(runs, 1);
	else
		return error_cut_short(err);
	return true;
}

bool
values_open(Values *values, const Leaf *leaf, int64_t encoding, Bytes input, uint32_t most,
			Arena *arena, Error *err)
{
	*values = (Values){.kind = VALUES_FIXED, .leaf = leaf, .plain = input};
	if (leaf->width == 0)
		values->kind = leaf->physical == PHYSICAL_BOOLEAN ? VALUES_BOOLEANS : VALUES_STRINGS;

	/* A page of NULLs may lack even its encoding's header. */
	if (bytes_size(input) == 0)
		return true;
	if (encoding_uses_dictionary(encoding))
		return open_codes(values, input, err);
	if (values->kind == VALUES_BOOLEANS && (encoding == ENCODING_PLAIN || encoding == ENCODING_RLE))
		return open_booleans(values, encoding, input, err);
	TRY(encoding == ENCODING_PLAIN ||
		transcode_to_plain(leaf, encoding, input, most, arena, &values->plain, err));
	values->unchecked_size = bytes_size(values->plain);
	return true;
}

bool
values_skip(Values *values, uint32_t count, Error *err)
{
	Bytes skipped;
	bool is_done;

	if (values->kind == VALUES_FIXED)
		is_done = bytes_take(&values->plain, (uint64_t) count * values->leaf->width, &skipped);
	else if (values->kind == VALUES_STRINGS)
		is_done = decode_kernels()->skip_strings(&values->plain, count);
	else
		is_done = hybrid_skip(&values->runs, count);
	return is_done || error_cut_short(err);
}

static uint32_t *
read_numbers(Hybrid *runs, Selection selection, Arena *arena, Error *err)
{
	const DecodeKernels *kernels = decode_kernels();
	bool is_sparse = selection.count < selection.span / SPARSE_CODES;
	size_t room = is_sparse ? selection.count : (size_t) selection.span + UNPACK_SLACK;
	uint32_t *numbers;
	uint32_t *picked;

	TRY(numbers = arena_alloc(arena, sizeof *numbers * room, err));
	TRY((is_sparse ? kernels->unpack_picks(runs, selection.picks, selection.count, numbers)
				   : kernels->unpack(runs, selection.span, numbers)) ||
		error_cut_short(err));
	if (is_sparse || !selection.picks)
		return numbers;
	picked = ARENA_NEW(arena, uint32_t, selection.count);
	vector_kernels()->gather(numbers, sizeof *numbers, selection.picks, selection.count, picked);
	return picked;
}

static bool
read_codes(Values *values, Selection selection, Arena *arena, Vector *out, Error *err)
{
	*out = *values->dictionary;
	TRY(out->codes = read_numbers(&values->runs, selection, arena, err));
	if (UINT64_C(1) << values->runs.width > out->dictionary_size &&
		decode_kernels()->greatest(out->codes, selection.count) >= out->dictionary_size)
		return error_damaged(err, "a code is past the end of the dictionary");
	return true;
}

static bool
read_booleans(Values *values, Selection selection, Arena *arena, Vector *out, Error *err)
{
	const uint32_t *bits;

	*out = (Vector){.layout = LAYOUT_BOOL};
	TRY(bits = read_numbers(&values->runs, selection, arena, err));
	TRY(out->values = arena_alloc(arena, selection.count, err));
	decode_kernels()->narrow(bits, selection.count, out->values);
	return true;
}

static bool
check_lengths(const StringView *strings, uint32_t count, Error *err)
{
	for (uint32_t i = 0; i < count; i++)
		if (strings[i].length > STRING_MOST_BYTES)
			return error_set(err, ERROR_LIMIT_EXCEEDED, "a value is larger than 1 GB");
	return true;
}

static bool
read_strings(Values *values, Selection selection, Arena *arena, Vector *out, Error *err)
{
	const DecodeKernels *kernels = decode_kernels();
	const uint8_t *start = values->plain.next;
	StringView *strings;
	size_t size;
	bool is_checked;

	if (selection.span > bytes_size(values->plain) / sizeof(uint32_t))
		return error_cut_short(err);
	TRY(strings = arena_alloc(arena, sizeof *strings * selection.count, err));
	if (!(selection.picks
			  ? kernels->cut_picked_strings(&values->plain, selection.picks, selection.count,
											ARENA_NEW(arena, uint32_t, selection.span + 1), strings)
			  : kernels->cut_strings(&values->plain, selection.count, strings)))
		return error_cut_short(err);
	size = values->plain.next - start;
	TRY(size <= STRING_MOST_BYTES || check_lengths(strings, selection.count, err));

	/* If the range is not all text, convert_strings looks at just the picks. */
	is_checked = values->is_known_text ||
				 (values->leaf->meaning == MEANING_TEXT &&
				  selection.count >= selection.span / SPARSE_STRINGS &&
				  (kernels->is_ascii(start, size) || utf8_is_text((const char *) start, size)));
	values->unchecked_size -= is_checked ? size : 0;
	return convert_strings(values->leaf, strings, selection.count, is_checked, arena, out, err);
}

bool
values_read(Values *values, Selection selection, Arena *arena, Vector *out, Error *err)
{
	const uint8_t *start = values->plain.next;

	switch (values->kind)
	{
		case VALUES_CODES:
			return read_codes(values, selection, arena, out, err);
		case VALUES_BOOLEANS:
			return read_booleans(values, selection, arena, out, err);
		case VALUES_STRINGS:
			return read_strings(values, selection, arena, out, err);
		default:
			return values_skip(values, selection.span, err) &&
				   convert_fixed(values->leaf, start, selection, arena, out, err);
	}
}
