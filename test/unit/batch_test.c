/*
 * batch_test.c
 *		Frames give back what was put in, and damaged ones are refused or safe to read.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "proto/batch.h"

#define MOST_BLOCKS 4096
#define WIDTH 9

static const DataType types[WIDTH] = {
	{.id = TYPE_BOOL},	 {.id = TYPE_INT4},		   {.id = TYPE_INT8},
	{.id = TYPE_FLOAT4}, {.id = TYPE_FLOAT8},	   {.id = TYPE_INTERVAL},
	{.id = TYPE_TEXT},	 {TYPE_NUMERIC, 0, 30, 2}, {TYPE_NUMERIC, 0, 0, SCALE_VARIES},
};

/* Blocks have no slack, so that ASan sees any access past one. */
static void *blocks[MOST_BLOCKS];
static size_t block_count;
static uint64_t random_state = 1;

static void *
take(void *argument, size_t size)
{
	assert_true(block_count < MOST_BLOCKS);
	return blocks[block_count++] = malloc(size > 0 ? size : 1);
}

static void
free_down_to(size_t count)
{
	while (block_count > count)
		free(blocks[--block_count]);
}

static uint64_t
random_word(void)
{
	random_state ^= random_state << 13;
	random_state ^= random_state >> 7;
	return random_state ^= random_state << 17;
}

static uint32_t
random_below(uint32_t bound)
{
	return (uint32_t) (random_word() % bound);
}

static Cell
random_cell(Layout layout, int shift)
{
	static const char text[] =
		"The quick brown fox jumps over the lazy dog, again and again; and then "
		"the dog gets up and walks all the way home to have a long, long sleep.";
	Cell cell = {.interval = {(int64_t) random_word() >> shift, (int32_t) random_word(), 7}};

	if (layout == LAYOUT_BOOL)
		cell.boolean &= 1;
	if (layout == LAYOUT_STRING)
		cell.string = string_view(text + random_below(4), random_below(shift % 2 ? 20 : 135));
	return cell;
}

static Vector
random_vector(DataType type, uint32_t rows)
{
	Vector vector = {.form = random_below(3), .layout = type_layout(type)};
	uint32_t count = vector.form == VECTOR_CONSTANT ? 1 : rows;
	int shift = (int) random_below(64);
	size_t size;

	if (type.id == TYPE_NUMERIC)
	{
		vector.layout = random_below(2) ? LAYOUT_INT64 : vector.layout;
		vector.scale = vector.layout == LAYOUT_STRING ? 0 : 2;
	}
	if (random_below(2))
	{
		vector.nulls = take(NULL, count);
		for (uint32_t i = 0; i < count; i++)
			vector.nulls[i] = random_below(4) == 0;
	}
	if (vector.form == VECTOR_DICTIONARY)
	{
		count = vector.dictionary_size = 1 + random_below(random_below(2) ? 140 : 2 * rows);
		vector.codes = take(NULL, rows * sizeof(uint32_t));
		for (uint32_t i = 0; i < rows; i++)
			vector.codes[i] = random_below(count);
	}

	size = layout_width(vector.layout);
	vector.values = take(NULL, count * size);
	for (uint32_t i = 0; i < count; i++)
	{
		Cell cell = random_cell(vector.layout, shift);

		memcpy((char *) vector.values + i * size, &cell, size);
	}
	return vector;
}

static Batch
random_batch(uint32_t rows)
{
	Batch batch = {rows, take(NULL, WIDTH * sizeof(Vector))};

	for (int i = 0; i < WIDTH; i++)
		batch.columns[i] = random_vector(types[i], rows);
	return batch;
}

static FrameReader
encode(const BatchPiece *piece, const DataType *column_types, bool squeeze)
{
	char *frame = take(NULL, piece->most_bytes);
	size_t size = batch_encode(piece, squeeze, frame);

	assert_int_equal(size % 8, 0);
	return (FrameReader){column_types, piece->width, take, NULL, frame, size};
}

static void
assert_same_rows(const Vector *sent, uint32_t first, const Vector *received, uint32_t rows)
{
	assert_int_equal(sent->layout, received->layout);
	assert_int_equal(sent->scale, received->scale);
	for (uint32_t row = 0; row < rows; row++)
	{
		Cell expected = vector_cell(sent, first + row);
		Cell actual = vector_cell(received, row);

		assert_int_equal(vector_is_null(sent, first + row), vector_is_null(received, row));
		if (vector_is_null(received, row))
			continue;
		if (sent->layout == LAYOUT_STRING)
			assert_true(string_equal(&expected.string, &actual.string));
		else
			assert_memory_equal(&expected, &actual, sizeof(Cell));
		if (received->magnitude_bits && sent->layout == LAYOUT_INT64)
			assert_true(llabs(actual.int64) <= INT64_C(1) << received->magnitude_bits);
	}
}

static void
test_round_trip(void **state)
{
	for (int round = 0; round < 300; round++)
	{
		Batch sent = random_batch(round % 10 == 0 ? BATCH_ROWS : 1 + random_below(600));
		size_t budget = round % 3 == 0 ? 8000 : FRAME_BYTES;

		for (uint32_t first = 0; first < sent.rows;)
		{
			size_t kept = block_count;
			BatchPiece piece = batch_piece(&sent, WIDTH, first, budget);
			FrameReader reader = encode(&piece, types, round % 2);
			Batch received;

			assert_true(piece.most_bytes <= budget + 1000);
			assert_true(batch_decode(&reader, &received));
			assert_int_equal(reader.remaining, 0);
			assert_int_equal(received.rows, piece.rows);
			for (int i = 0; i < WIDTH; i++)
				assert_same_rows(&sent.columns[i], first, &received.columns[i], piece.rows);
			first += piece.rows;
			free_down_to(kept);
		}
		free_down_to(0);
	}
}

static void
test_integers_are_read_in_place_or_squeezed(void **state)
{
	int64_t values[1000];
	Vector column = {.layout = LAYOUT_INT64, .values = values};
	BatchPiece piece = batch_piece(&(Batch){1000, &column}, 1, 0, FRAME_BYTES);
	FrameReader reader;
	const char *frame;
	Batch received;

	for (int i = 0; i < 1000; i++)
		values[i] = i - 500;
	assert_int_equal(encode(&piece, &types[2], true).remaining, 16 + 1000 * sizeof(int16_t));

	reader = encode(&piece, &types[2], false);
	frame = reader.next;
	assert_true(batch_decode(&reader, &received));
	assert_ptr_equal(received.columns[0].values, frame + 16);
	free_down_to(0);
}

static void
test_a_long_constant_is_sent_once(void **state)
{
	StringView view = string_view(memset(take(NULL, 3 << 20), 'x', 3 << 20), 3 << 20);
	Vector column = {.form = VECTOR_CONSTANT, .layout = LAYOUT_STRING, .values = &view};

	assert_int_equal(batch_piece(&(Batch){BATCH_ROWS, &column}, 1, 0, FRAME_BYTES).rows,
					 BATCH_ROWS);
	free_down_to(0);
}

static void
test_a_uuid_of_the_wrong_length_is_refused(void **state)
{
	StringView view = string_view("too short", 9);
	Vector column = {.layout = LAYOUT_STRING, .values = &view};
	BatchPiece piece = batch_piece(&(Batch){1, &column}, 1, 0, FRAME_BYTES);
	FrameReader reader = encode(&piece, &(DataType){.id = TYPE_UUID}, false);
	Batch received;

	assert_false(batch_decode(&reader, &received));
	free_down_to(0);
}

/* Encoding a batch reads all of it. */
static bool
decode_and_read(const char *frame, size_t size)
{
	size_t kept = block_count;
	FrameReader reader = {types, WIDTH, take, NULL, memcpy(take(NULL, size), frame, size), size};
	Batch batch;
	bool decoded = batch_decode(&reader, &batch);

	if (decoded)
	{
		BatchPiece piece = batch_piece(&batch, WIDTH, 0, FRAME_BYTES);

		for (int i = 0; i < WIDTH; i++)
			assert_same_rows(&batch.columns[i], 0, &batch.columns[i], batch.rows);
		encode(&piece, types, true);
	}
	free_down_to(kept);
	return decoded;
}

static void
test_damage(void **state)
{
	static const uint8_t flips[] = {0x01, 0x02, 0x04, 0x80, 0xff};

	for (int round = 0; round < 6; round++)
	{
		Batch batch = random_batch(12);
		BatchPiece piece = batch_piece(&batch, WIDTH, 0, FRAME_BYTES);
		FrameReader frame = encode(&piece, types, round % 2);
		uint8_t *bytes = (uint8_t *) frame.next;

		for (size_t at = 0; at < frame.remaining; at++)
		{
			assert_false(decode_and_read(frame.next, at));
			for (size_t i = 0; i < sizeof flips; i++)
			{
				bytes[at] ^= flips[i];
				decode_and_read(frame.next, frame.remaining);
				bytes[at] ^= flips[i];
			}
		}
		assert_true(decode_and_read(frame.next, frame.remaining));
		free_down_to(0);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_round_trip),
		cmocka_unit_test(test_integers_are_read_in_place_or_squeezed),
		cmocka_unit_test(test_a_long_constant_is_sent_once),
		cmocka_unit_test(test_a_uuid_of_the_wrong_length_is_refused),
		cmocka_unit_test(test_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
