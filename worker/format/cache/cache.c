/*
 * cache.c
 *		The column cache: a reader that stands in front of any format's.
 *
 * Columns that a morsel lacks are filled a window at a time as the scan goes,
 * at every row, and published at the morsel's end.  A fill can meet an error
 * at a row that the query would never decode.  It then gives up, and the rest
 * of the morsel is read as if there were no cache.
 */
#include "format/cache/cache.h"

#include "base/clock.h"
#include "base/pool.h"
#include "format/cache/compact.h"
#include "format/kept.h"
#include "format/reject.h"
#include "vector/hash.h"

/* Windows are shortened to about so many bytes of strings in each column. */
#define WINDOW_BYTES ((size_t) 4 << 20)

/*
 * A fill does not push out what was used this lately, or by its own scan.  So
 * where a round of queries needs more than the cache holds, a part of it
 * stays, and not each entry until just before its next use.
 */
#define PROTECTED_NANOSECONDS (UINT64_C(30) * 1000000000)

typedef struct Slot
{
	uint64_t kind; /* of its entries */

	/* In the current morsel it has one of these two, unless the reader is bypassing. */
	Kept *entry;
	ColumnBuilder builder;

	const Segment *segment; /* that has the window's first row; null before the first window */
	uint32_t offset;		/* of that row in it */
} Slot;

/* A bound, on the integers of a column's vectors. */
typedef struct RangeBound
{
	uint32_t column;
	bool rejects_nulls;
	Int128 least;
	Int128 greatest;
} RangeBound;

typedef struct CacheReader
{
	Reader reader;
	const Format *format;
	Reader *behind; /* made when it is first needed */
	const ReadRequest *request;
	Memory *memory;
	Slot *slots;
	uint64_t protected_since;
	Arena arena;

	const Source *source;
	const Morsel *morsel;
	Buffer bounds; /* RangeBounds */
	bool is_bypassing;
	bool is_filling;
	uint64_t position; /* of the window's first row */
	uint32_t rows;
	uint64_t filled_rows;

	/* After a fill is given up, the reader behind starts again at rows that the scan has seen. */
	uint64_t rows_to_pass;
	uint32_t rows_passed; /* at the start of its current window */
} CacheReader;

/* Bad records are counted by each query that leaves them out. */
bool
cache_suits(const ReadRequest *request)
{
	return request->column_count > 0 && !reject_is_asked(request);
}

static uint64_t
add_text(uint64_t hash, const char *text)
{
	return hash_combine(hash, hash_bytes(text, strlen(text)));
}

static uint64_t
hash_column(uint64_t hash, const Drill__ScanColumn *column, DataType type)
{
	hash = hash_combine(hash_combine(hash, hash_bytes(&type, sizeof type)), column->n_field);
	hash = hash_combine(hash, column->exact_case);
	for (size_t i = 0; i < column->n_field; i++)
		hash = add_text(hash, column->field[i]);
	for (size_t i = 0; i < column->n_subpath; i++)
		hash = add_text(hash, column->subpath[i]);
	return hash;
}

/* Of all besides the file and the column that decides what is read. */
static uint64_t
hash_request(const Format *format, const ReadRequest *request)
{
	const Zone *zone = environment_session_zone(request->environment);
	uint64_t hash = add_text(environment_day_first(request->environment), format->name);

	hash = hash_combine(hash, environment_behaviors(request->environment));
	for (size_t i = 0; i < request->option_count; i++)
		hash = add_text(add_text(hash, request->options[i]->name), request->options[i]->value);
	for (size_t i = 0; format->positional && i < request->table_column_count; i++)
		hash = hash_column(add_text(hash, request->table_columns[i]->name),
						   request->table_columns[i], type_plain(TYPE_TEXT));
	if (!zone)
		return hash;
	hash = hash_combine(hash, hash_bytes(zone->transitions, zone->n_transitions * sizeof(int64_t)));
	return hash_combine(hash, hash_bytes(zone->offsets, zone->n_offsets * sizeof(int32_t)));
}

static void
leave_morsel(void *argument)
{
	CacheReader *cache = argument;

	for (Slot *slot = cache->slots; slot < cache->slots + cache->request->column_count; slot++)
	{
		if (slot->entry)
			kept_release(slot->entry);
		memory_destroy(slot->builder.memory);
		*slot = (Slot){.kind = slot->kind};
	}
	cache->is_filling = false;
}

Reader *
cache_create_reader(const Format *format, const ReadRequest *request, Memory *memory)
{
	CacheReader *cache = MEMORY_NEW(memory, CacheReader, 1);
	uint64_t hash = hash_request(format, request);
	uint64_t now = clock_nanoseconds();

	cache->format = format;
	cache->request = request;
	cache->memory = cache->arena.memory = cache->bounds.memory = memory;
	cache->protected_since = now - MIN(now, PROTECTED_NANOSECONDS);
	cache->slots = MEMORY_NEW(memory, Slot, request->column_count);
	for (uint32_t i = 0; i < request->column_count; i++)
		cache->slots[i].kind = hash_column(hash, request->columns[i], request->types[i]);
	memory_on_destroy(memory, leave_morsel, cache);
	return &cache->reader;
}

static KeptKey
key_of(const CacheReader *cache, const Slot *slot)
{
	return (KeptKey){cache->source->file->entry.version, slot->kind,
					 cache->morsel - cache->source->morsels};
}

static Reader *
reader_behind(CacheReader *cache)
{
	if (!cache->behind)
		cache->behind = cache->format->create_reader(cache->request, cache->memory);
	return cache->behind;
}

static bool
start_behind(CacheReader *cache, const ColumnBound *bounds, size_t bound_count, Error *err)
{
	return cache->format->start(reader_behind(cache), cache->source, cache->morsel, bounds,
								bound_count, err);
}

static bool
advance_behind(CacheReader *cache, uint32_t *rows, Error *err)
{
	ReadCounts *counts = &cache->behind->counts;

	TRY(cache->format->advance(cache->behind, rows, err));
	cache->reader.counts.bytes_read += counts->bytes_read;
	cache->reader.counts.morsels_skipped += counts->morsels_skipped;
	cache->reader.counts.pages_skipped += counts->pages_skipped;
	counts->bytes_read = counts->morsels_skipped = counts->pages_skipped = 0;
	return true;
}

static bool
keep_bounds(CacheReader *cache, const ColumnBound *bounds, size_t count, Error *err)
{
	cache->bounds.size = 0;
	for (const ColumnBound *bound = bounds; bound < bounds + count; bound++)
	{
		Layout layout = type_layout(cache->request->types[bound->column]);
		RangeBound range = {
			bound->column,
			bound->rejects_nulls,
			bound->has_least ? format_bound_integer(&bound->least, layout) : INT64_MIN,
			bound->has_greatest ? format_bound_integer(&bound->greatest, layout) : INT64_MAX,
		};

		if ((bound->has_least || bound->has_greatest) &&
			(layout == LAYOUT_INT32 || layout == LAYOUT_INT64 || layout == LAYOUT_INT128))
			TRY(buffer_append(&cache->bounds, &range, sizeof range, err));
	}
	return true;
}

/* Whether the morsel can be read through the cache.  An entry with no value is a failed fill. */
static bool
find_columns(CacheReader *cache)
{
	TRY(!cache->source->file->entry.unsettled);
	for (Slot *slot = cache->slots; slot < cache->slots + cache->request->column_count; slot++)
	{
		slot->entry = kept_find(key_of(cache, slot));
		cache->is_filling |= !slot->entry;
		TRY(!slot->entry || kept_value(slot->entry));
	}
	return !cache->is_filling || kept_has_room(cache->protected_since);
}

static bool
bypass(CacheReader *cache, const ColumnBound *bounds, size_t bound_count, Error *err)
{
	leave_morsel(cache);
	cache->is_bypassing = true;
	return start_behind(cache, bounds, bound_count, err);
}

/* Lets the format skip the morsel, by whatever it knows, before any of it is filled. */
static bool
skip_or_start_fill(CacheReader *cache, const ColumnBound *bounds, size_t bound_count, Error *err)
{
	ReadCounts before = reader_behind(cache)->counts;

	TRY(start_behind(cache, bounds, bound_count, err));
	if (cache->behind->counts.morsels_skipped > before.morsels_skipped)
	{
		leave_morsel(cache);
		cache->is_bypassing = true;
		return true;
	}
	cache->behind->counts.pages_skipped = before.pages_skipped;
	for (Slot *slot = cache->slots; slot < cache->slots + cache->request->column_count; slot++)
		if (!slot->entry)
			slot->builder.memory = kept_create_account();
	return bound_count == 0 || start_behind(cache, NULL, 0, err);
}

static bool
cache_start(Reader *reader, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
			size_t bound_count, Error *err)
{
	CacheReader *cache = (CacheReader *) reader;

	leave_morsel(cache);
	arena_reset(&cache->arena);
	cache->source = source;
	cache->morsel = morsel;
	cache->is_bypassing = false;
	cache->rows_to_pass = 0;
	cache->position = cache->filled_rows = cache->rows = 0;
	if (bound_count > 0 && cache->format->rules_out &&
		cache->format->rules_out(reader_behind(cache), source, morsel, bounds, bound_count))
		return bypass(cache, bounds, bound_count, err);
	if (!find_columns(cache))
		return bypass(cache, bounds, bound_count, err);
	TRY(keep_bounds(cache, bounds, bound_count, err));
	reader->counts.morsels_cached += !cache->is_filling;
	return !cache->is_filling || skip_or_start_fill(cache, bounds, bound_count, err);
}

/* Reading such a column goes on as if there were no cache, while its file stays the same. */
static void
mark_unfit(const CacheReader *cache, const Slot *slot)
{
	kept_release(kept_add(key_of(cache, slot), kept_create_account(), NULL));
}

/* False if the fill must be given up.  Unpublished columns cannot be reclaimed, so few bytes are. */
static bool
fill_window(CacheReader *cache, uint32_t rows)
{
	size_t most = kept_limit() / 4 / MAX(pool_threads(), 1);
	size_t unpublished = 0;

	for (uint32_t column = 0; column < cache->request->column_count; column++)
	{
		Slot *slot = &cache->slots[column];
		Vector vector;
		Error err;
		bool is_read;

		if (slot->entry)
			continue;
		is_read = cache->format->read(cache->behind, column, NULL, rows, &vector, &err);
		if ((!is_read && strncmp(err.sqlstate, "22", 2) == 0) ||
			memory_used(slot->builder.memory) > most / 2)
		{
			mark_unfit(cache, slot);
			return false;
		}
		TRY(is_read && column_append(&slot->builder, &vector, rows, &cache->arena, &err));
		unpublished += memory_used(slot->builder.memory);
	}
	cache->filled_rows += rows;
	return unpublished <= most;
}

static bool
give_up_fill(CacheReader *cache, Error *err)
{
	cache->rows_to_pass = cache->position;
	return bypass(cache, NULL, 0, err);
}

/* Where windows end depends on what is read of them, so one may begin among the rows to pass. */
static bool
advance_bypassing(CacheReader *cache, uint32_t *rows, Error *err)
{
	TRY(advance_behind(cache, rows, err));
	while (cache->rows_to_pass > 0 && cache->rows_to_pass >= *rows)
	{
		if (*rows == 0)
			return file_changed(cache->source->file->entry.path, err);
		cache->rows_to_pass -= *rows;
		TRY(advance_behind(cache, rows, err));
	}
	cache->rows_passed = (uint32_t) cache->rows_to_pass;
	cache->rows_to_pass = 0;
	*rows -= cache->rows_passed;
	return true;
}

static bool
read_bypassing(CacheReader *cache, uint32_t column, const uint32_t *picks, uint32_t count,
			   Vector *out, Error *err)
{
	if (cache->rows_passed > 0)
	{
		uint32_t *shifted = ARENA_NEW(&cache->arena, uint32_t, count);

		for (uint32_t i = 0; i < count; i++)
			shifted[i] = cache->rows_passed + (picks ? picks[i] : i);
		picks = shifted;
	}
	return cache->format->read(cache->behind, column, picks, count, out, err);
}

/* If memory is short, the column stays as it is. */
static void
compact(CacheReader *cache, ColumnBuilder *column)
{
	ColumnBuilder copy = {.memory = kept_create_account()};
	Error ignored;

	if (column_compact(column, &copy, &cache->arena, &ignored))
	{
		memory_destroy(column->memory);
		*column = copy;
	}
	else
		memory_destroy(copy.memory);
}

static void
publish(CacheReader *cache)
{
	for (Slot *slot = cache->slots; slot < cache->slots + cache->request->column_count; slot++)
	{
		if (slot->entry)
			continue;
		if (column_is_worth_compacting(&slot->builder))
			compact(cache, &slot->builder);
		column_finish(&slot->builder);
		slot->entry = kept_add(key_of(cache, slot), slot->builder.memory, slot->builder.first);
		slot->builder.memory = NULL;
	}
}

/* Moves each column on to the row at position.  The result is 0 at the morsel's end. */
static uint32_t
enter_window(CacheReader *cache)
{
	uint32_t rows = BATCH_ROWS;

	for (Slot *slot = cache->slots; slot < cache->slots + cache->request->column_count; slot++)
	{
		const Segment *segment = slot->segment;

		slot->offset += cache->rows;
		if (!segment || slot->offset == segment->rows)
		{
			segment = segment		? segment->next
					  : slot->entry ? kept_value(slot->entry)
									: slot->builder.first;
			slot->segment = segment;
			slot->offset = 0;
		}
		if (!segment)
			return 0;
		__builtin_prefetch(segment->next);
		__builtin_prefetch((const char *) segment->next + sizeof *segment - 1);
		rows = MIN(rows, segment->rows - slot->offset);
		if (segment->bytes > WINDOW_BYTES)
			rows = MIN(rows, segment->rows / (segment->bytes / WINDOW_BYTES) + 1);
	}
	return rows;
}

static bool
window_is_ruled_out(const CacheReader *cache)
{
	const RangeBound *bounds = (const RangeBound *) cache->bounds.data;

	for (size_t i = 0; i < cache->bounds.size / sizeof *bounds; i++)
	{
		const Segment *segment = cache->slots[bounds[i].column].segment;
		DataType type = cache->request->types[bounds[i].column];

		if (segment->has_range && (bounds[i].rejects_nulls || !segment->vector.nulls) &&
			(type.id != TYPE_NUMERIC || type.scale == segment->vector.scale) &&
			(segment->range.greatest < bounds[i].least ||
			 segment->range.least > bounds[i].greatest))
			return true;
	}
	return false;
}

/* Has the reader behind add its next window to the columns being filled, if they have run out. */
static bool
keep_filling(CacheReader *cache, Error *err)
{
	uint32_t rows;

	if (!cache->is_filling || cache->position < cache->filled_rows)
		return true;
	TRY(advance_behind(cache, &rows, err));
	if (rows > 0)
		return fill_window(cache, rows) || give_up_fill(cache, err);
	if (cache->filled_rows > 0)
		publish(cache);
	leave_morsel(cache);
	return true;
}

static bool
cache_advance(Reader *reader, uint32_t *rows, Error *err)
{
	CacheReader *cache = (CacheReader *) reader;

	while (!cache->is_bypassing)
	{
		arena_reset(&cache->arena);
		cache->position += cache->rows;
		TRY(keep_filling(cache, err));
		if (cache->is_bypassing)
			break;
		*rows = cache->rows = enter_window(cache);
		if (*rows == 0)
			leave_morsel(cache);

		/* A fill is slow, so the scan gets its turn after each window. */
		if (*rows == 0 || cache->is_filling || !window_is_ruled_out(cache))
			return true;
	}
	return advance_bypassing(cache, rows, err);
}

static bool
cache_read(Reader *reader, uint32_t column, const uint32_t *picks, uint32_t count, Vector *out,
		   Error *err)
{
	CacheReader *cache = (CacheReader *) reader;
	const Slot *slot = &cache->slots[column];

	if (cache->is_bypassing)
		return read_bypassing(cache, column, picks, count, out, err);
	*out = segment_read(slot->segment, slot->offset, picks, count, &cache->arena);
	return true;
}

static bool
cache_foresee(Reader *reader, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
			  size_t bound_count, Buffer *ranges, Error *err)
{
	CacheReader *cache = (CacheReader *) reader;
	bool has_all;

	cache->source = source;
	cache->morsel = morsel;
	has_all = find_columns(cache) && !cache->is_filling;
	leave_morsel(cache);
	return has_all || format_foresee(cache->format, reader_behind(cache), source, morsel, bounds,
									 bound_count, ranges, err);
}

const Format cache_format = {
	.foresee = cache_foresee, .start = cache_start, .advance = cache_advance, .read = cache_read};
