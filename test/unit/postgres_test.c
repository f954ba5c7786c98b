/*
 * postgres_test.c
 *		Rows of a binary COPY, whole and damaged.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "expr/cast.h"
#include "format/postgres/reader.h"

#define FIELD(bytes) bytes, sizeof(bytes) - 1

typedef struct Sample
{
	DataType type;
	const char *bytes;
	size_t length;
	const char *text; /* null if it must be refused */
} Sample;

static const Sample samples[] = {
	{{.id = TYPE_INT8}, FIELD("\377\371"), "-7"},
	{{.id = TYPE_INT2}, FIELD("\0\1\0\0"), NULL},
	{{.id = TYPE_DATE}, FIELD("\0\0\0\1"), "2000-01-02"},
	{{.id = TYPE_DATE}, FIELD("\177\377\377\376"), NULL},
	{{.id = TYPE_TIME}, FIELD("\377\0\0\0\0\0\0\0"), NULL},
	{{.id = TYPE_TEXT}, FIELD("more than \303\251ight"), "more than \303\251ight"},
	{{.id = TYPE_TEXT}, FIELD("more than \303"), NULL},
	{{.id = TYPE_TEXT}, FIELD("a\0b"), NULL},
	{{.id = TYPE_UUID}, FIELD("short"), NULL},
	{{.id = TYPE_JSONB}, FIELD("\1[1]"), "[1]"},
	{{.id = TYPE_JSONB}, FIELD("\1[1"), NULL},
	{{TYPE_NUMERIC, 0, 5, 2}, FIELD("\0\2\0\0\100\0\0\2\0\14\15\110"), "-12.34"},
	{{TYPE_NUMERIC, 0, 3, 2}, FIELD("\0\2\0\0\100\0\0\2\0\14\15\110"), NULL},
	{{TYPE_NUMERIC, 0, 0, SCALE_VARIES}, FIELD("\0\1\0\5\0\0\0\1\0\7"), "700000000000000000000.0"},
	{{TYPE_ARRAY, TYPE_INT4, 0, 0},
	 FIELD("\0\0\0\1\0\0\0\1\0\0\0\27\0\0\0\2\0\0\0\1\0\0\0\4\0\0\0\11\377\377\377\377"),
	 "{9,NULL}"},
};

static CopyChunk *
chunk_of(const Sample *sample, Memory *memory)
{
	CopyChunk *chunk = memory_take(memory, sizeof *chunk + 6 + sample->length);

	chunk->rows = 1;
	chunk->size = 6 + sample->length;
	chunk->bytes[1] = 1;
	chunk->bytes[5] = (char) sample->length;
	memcpy(chunk->bytes + 6, sample->bytes, sample->length);
	return chunk;
}

/* Spelling the value shows that whatever is accepted is safe to compute with. */
static bool
read_as_text(const CopyChunk *chunk, DataType type, Memory *memory, StringView *out)
{
	Drill__RemoteTable *table = &(Drill__RemoteTable){.name = &(Drill__RemoteName){.name = "t"}};
	Drill__Scan scan = {.n_columns = 1,
						.database = &(Drill__Database){.server = "s", .tables = &table}};
	RemoteBinding binding = {.name = "c", .type = type, .is_binary = true};
	Arena arena = {.memory = memory};
	const Environment *environment;
	Reader *reader;
	Vector vector;
	uint32_t rows;
	Error err;
	Cell cell;

	assert_true(environment_create(NULL, memory, &environment, &err));
	reader = postgres_reader_create(&scan, &binding, environment, memory);
	postgres_reader_load(reader, chunk);
	TRY(postgres_format.advance(reader, &rows, &err) &&
		postgres_format.read(reader, 0, NULL, rows, &vector, &err));
	vector = vector_canonical(&vector, type, rows, &arena);
	cell = vector_cell(&vector, 0);
	assert_true(cast_format(&cell, type, environment, &arena, out, &err));
	return true;
}

static void
test_values_are_read_or_refused(void **state)
{
	Memory *memory = memory_create(NULL, "test", MEMORY_UNLIMITED);

	for (const Sample *sample = samples; sample < samples + LENGTH_OF(samples); sample++)
	{
		StringView text = {.length = 0};

		assert_int_equal(read_as_text(chunk_of(sample, memory), sample->type, memory, &text),
						 sample->text != NULL);
		if (!sample->text)
			continue;
		assert_int_equal(text.length, strlen(sample->text));
		assert_memory_equal(string_bytes(&text), sample->text, text.length);
	}
	memory_destroy(memory);
}

static void
test_damage_to_any_bit_is_survived(void **state)
{
	for (const Sample *sample = samples; sample < samples + LENGTH_OF(samples); sample++)
		for (size_t bit = 0; bit < (6 + sample->length) * 8; bit++)
		{
			Memory *memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
			CopyChunk *chunk = chunk_of(sample, memory);
			StringView text;
			bool is_read;

			((uint8_t *) chunk->bytes)[bit / 8] ^= 1U << bit % 8;
			is_read = read_as_text(chunk, sample->type, memory, &text);

			/* The first six bytes say how much follows. */
			assert_false(is_read && bit / 8 < 6);
			memory_destroy(memory);
		}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_values_are_read_or_refused),
		cmocka_unit_test(test_damage_to_any_bit_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
