/*
 * inspection.c
 *		What the answers to all kinds of InspectRequest share.
 */
#include "operator/inspect/inspection.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "format/postgres/inspect.h"

#define REPORT_NANOSECONDS (UINT64_C(5) * 1000000000)

bool
inspection_check(const Inspection *inspection, Error *err)
{
	return cancel_check_flag(inspection->caller.cancelled, err);
}

static bool
check_cancelled(const void *inspection, Error *err)
{
	return inspection_check(inspection, err);
}

static bool
note_progress(void *listener, uint64_t bytes, Error *err)
{
	Inspection *inspection = listener;
	uint64_t total = atomic_fetch_add(&inspection->bytes_read, bytes) + bytes;
	uint64_t last = inspection->reported_at;
	uint64_t now = clock_nanoseconds();

	if (now - last >= REPORT_NANOSECONDS &&
		atomic_compare_exchange_strong(&inspection->reported_at, &last, now))
		inspection->caller.report(inspection->caller.argument, total);
	return inspection_check(inspection, err);
}

bool
inspection_list(Inspection *inspection, size_t sample_size, Error *err)
{
	PrunedListing found;
	bool listed = prune_list_files(&inspection->table, sample_size,
								   (CancelCheck){check_cancelled, inspection}, &found, err);

	inspection->listing = found.listing;
	inspection->finds_nothing = found.listing.is_unmatched;
	return listed;
}

bool
inspection_describe(const Inspection *inspection, size_t position, bool infer, Memory *memory,
					const File **file, const Format **format, FileFacts *facts, Error *err)
{
	const Table *table = &inspection->table;

	TRY(inspection_check(inspection, err));
	TRY(folder_open_file(table->location.folder, inspection->listing.files[position].name, memory,
						 file, err));
	TRY(format_choose(&table->request, (*file)->entry.path, format, err));
	return (*format)->describe(*file, &table->request, infer, memory, facts, err);
}

static bool
answer(Inspection *inspection, Error *err)
{
	if (inspection->request->kind == DRILL__INSPECT_KIND__UNITE_FIELDS)
		return inspect_united_fields(inspection, err);
	if (!table_locate(&inspection->table, err))
	{
		inspection->finds_nothing = strcmp(err->sqlstate, ERROR_NO_SUCH_FILE) == 0;
		return false;
	}
	switch (inspection->request->kind)
	{
		case DRILL__INSPECT_KIND__LIST_FILES:
		case DRILL__INSPECT_KIND__DIGEST_FILES:
			return inspect_files(inspection, err);
		case DRILL__INSPECT_KIND__ESTIMATE:
			return inspect_estimate(inspection, err);
		case DRILL__INSPECT_KIND__INFER_COLUMNS:
			return inspect_columns(inspection, err);
		case DRILL__INSPECT_KIND__FIND_FIELDS:
			return inspect_fields(inspection, err);
		case DRILL__INSPECT_KIND__LIST_TABLES:
			return inspect_tables(inspection, err);
		default:
			return error_bad_plan(err, "an unknown question about files");
	}
}

bool
inspect_run(const Drill__InspectRequest *request, const FileAccess *access, InspectCaller caller,
			Memory *memory, Drill__InspectReply *reply, Error *err)
{
	Inspection inspection = {.request = request,
							 .caller = caller,
							 .reported_at = clock_nanoseconds(),
							 .arena.memory = memory,
							 .reply = reply};
	const Environment *environment;

	drill__inspect_reply__init(reply);
	if (request->scan->database)
		return postgres_inspect(request, caller.cancelled, memory, reply, err);
	TRY(environment_create(request->environment, memory, &environment, err));
	TRY(table_init(&inspection.table, request->scan, access, environment, memory, err));
	inspection.table.request.note_progress = note_progress;
	inspection.table.request.listener = &inspection;
	if (answer(&inspection, err))
		return true;

	/* Only the Foreman knows whether other workers have something there. */
	TRY(request->is_survey && inspection.finds_nothing);
	reply->has_absence = true;
	reply->absence = (ProtobufCBinaryData){strlen(err->message),
										   (uint8_t *) memory_strdup(memory, err->message)};
	return true;
}
