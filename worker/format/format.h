/*
 * format.h
 *		What every file format offers to a scan.
 *
 * A file is cut into morsels that threads read independently.  A Reader
 * moves through a morsel a window of rows at a time, and decodes a column
 * only when asked, and only at the rows asked for.  So the scan, which reads
 * a condition's columns first, gets late decoding from any format that can
 * skip.  Files are untrusted, and every error names the file.
 */
#ifndef DRILL_FORMAT_H
#define DRILL_FORMAT_H

#include "expr/environment.h"
#include "proto/table.pb-c.h"
#include "storage/file.h"
#include "vector/vector.h"

/* What a scan wants from each of its files. */
typedef struct ReadRequest
{
	Drill__ScanColumn *const *columns; /* none is a meta column */
	const DataType *types;
	uint32_t column_count;
	Drill__Option *const *options;
	size_t option_count;
	const Environment *environment;

	/* All that the table declares, wanted or not.  None before there is a table. */
	Drill__ScanColumn *const *table_columns;
	size_t table_column_count;

	bool (*note_progress)(void *listener, uint64_t bytes, Error *err);
	void *listener;
} ReadRequest;

/* Some rows of a file.  Its first byte decides which worker reads it. */
typedef struct Morsel
{
	uint64_t offset;
	uint64_t size;
	uint64_t number; /* the format's own, such as a row group's */
} Morsel;

/*
 * What a row must satisfy to be of any use.  A reader may skip rows that
 * cannot, and need not.  Cells are in the column's canonical layout, and
 * strings compare as bytes.
 */
typedef struct ColumnBound
{
	uint32_t column;
	bool rejects_nulls;
	bool rejects_values; /* only NULL will do */
	bool has_least;
	bool has_greatest;
	Cell least; /* inclusive */
	Cell greatest;
	const Cell *values; /* if not null, the value is one of these */
	uint32_t value_count;
} ColumnBound;

/* A bound's cell, in one of the integer layouts. */
static inline Int128
format_bound_integer(const Cell *cell, Layout layout)
{
	if (layout == LAYOUT_INT32)
		return cell->int32;
	return layout == LAYOUT_INT64 ? cell->int64 : cell->int128;
}

/* A top-level field of a file, with what its metadata tells cheaply. */
typedef struct FieldFacts
{
	const char *name;
	DataType type;
	const char *type_name; /* for an opaque type: PostgreSQL's name of it */
	bool untyped;		   /* nothing but NULL was seen, so other files decide the type */
	double nulls;		   /* each of these is negative if unknown */
	double distinct;	   /* an estimate */
	double bytes;		   /* decoded */
	bool has_range;		   /* of a number, date or time, in the type's own unit */
	double least;
	double greatest;
} FieldFacts;

typedef struct FileFacts
{
	double rows; /* may be an estimate */
	FieldFacts *fields;
	uint32_t field_count;

	/* What inference found out besides, for the table to record. */
	Drill__Option *options;
	uint32_t option_count;
} FileFacts;

typedef struct ReadCounts
{
	uint64_t bytes_read;
	uint64_t morsels_skipped;
	uint64_t pages_skipped;
	uint64_t morsels_cached;
} ReadCounts;

/* One thread's decoding state and buffers, reused from morsel to morsel.  Formats extend it. */
typedef struct Reader
{
	ReadCounts counts;
	struct RejectReader *rejecter; /* under on_error 'ignore' */
} Reader;

/* A file with its metadata read and the request's columns found.  Formats extend it. */
typedef struct Source
{
	const File *file;
	const Morsel *morsels;
	size_t morsel_count;

	/* About what one reader will hold at a time, if that is far more than usual; else 0. */
	size_t reader_bytes;
} Source;

typedef struct Format
{
	const char *name;
	const char *const *endings; /* of file names, dot included; ends with a null pointer */
	const char *morsel_name;	/* for EXPLAIN, such as "Row Groups" */
	const char *skipped_name;	/* likewise, such as "Row Groups Skipped" */
	bool schemaless;			/* a field whose type differs between files is jsonb, not text */
	bool skips_records;			/* see reject.h */
	bool positional; /* which field a column reads may depend on the table's other columns */

	/*
	 * With infer, finds every field and its type, however much reading that
	 * takes.  Without, it is quick, and may report no fields.
	 */
	bool (*describe)(const File *file, const ReadRequest *request, bool infer, Memory *memory,
					 FileFacts *out, Error *err);

	/* The source lasts until memory is destroyed, and all threads share it. */
	bool (*open)(const File *file, const ReadRequest *request, Memory *memory, Source **out,
				 Error *err);

	Reader *(*create_reader)(const ReadRequest *request, Memory *memory);

	/* Optional: whether start would skip the morsel for what is known without any reading. */
	bool (*rules_out)(Reader *reader, const Source *source, const Morsel *morsel,
					  const ColumnBound *bounds, size_t bound_count);

	/* Optional, where a morsel takes less than all of its own bytes: see format_foresee. */
	bool (*foresee)(Reader *reader, const Source *source, const Morsel *morsel,
					const ColumnBound *bounds, size_t bound_count, Buffer *ranges, Error *err);

	/* The bounds last only for this call.  It may be called again before a morsel's end. */
	bool (*start)(Reader *reader, const Source *source, const Morsel *morsel,
				  const ColumnBound *bounds, size_t bound_count, Error *err);

	/*
	 * Moves to the next window, of at most BATCH_ROWS rows, and of fewer where
	 * they are wide.  *rows is 0 at the morsel's end.
	 */
	bool (*advance)(Reader *reader, uint32_t *rows, Error *err);

	/*
	 * Decodes a column, in its requested type, at count ascending rows of the
	 * window, or at all of them if picks is null.  At most once per column and
	 * window.  The vector lasts until the reader moves.
	 */
	bool (*read)(Reader *reader, uint32_t column, const uint32_t *picks, uint32_t count,
				 Vector *out, Error *err);
} Format;

extern const Format parquet_format;
extern const Format json_format;
extern const Format csv_format;
extern const Format avro_format;

/* For inference to call as it reads a file's bytes, from any thread.  Fails once that is cancelled. */
MUST_CHECK static inline bool
format_note_progress(const ReadRequest *request, uint64_t bytes, Error *err)
{
	return !request->note_progress || request->note_progress(request->listener, bytes, err);
}

/*
 * Appends the ByteRanges that reading the morsel is likely to take, without
 * reading any.  The reader must not be in the middle of a morsel.
 */
MUST_CHECK bool format_foresee(const Format *format, Reader *reader, const Source *source,
							   const Morsel *morsel, const ColumnBound *bounds, size_t bound_count,
							   Buffer *ranges, Error *err);

/* By a file's ending, whose length goes to *ending_length if that is given.  Null if unknown. */
const Format *format_by_ending(const char *path, size_t *ending_length);

/* The format that the options name, or else the file's ending does. */
MUST_CHECK bool format_choose(const ReadRequest *request, const char *path, const Format **out,
							  Error *err);

/*
 * Which of these names a key stands for: the same one, else the only one
 * that differs in case, else -1.
 */
int format_match_name(const char *key, const char *const *names, size_t count);

#endif
