/*
 * minors.c
 *		Builds the message of each minor fragment that runs on a worker.
 *
 * Minor fragments differ only in their streams and their shares of files, so a
 * major fragment's tree is encoded and packed once, whatever its width.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/options.h"
#include "catalog/table.h"
#include "foreman/deal.h"
#include "foreman/minors.h"
#include "plan/each.h"
#include "plan/encode.h"

#define MOST_VARINT_BYTES 10

typedef struct EncodedScan
{
	const Rel *rel;
	const Drill__Scan *message;
	Survey *survey;			  /* or null */
	Drill__FileShare *shares; /* by minor fragment; null if its worker lists the files itself */
} EncodedScan;

typedef struct EncodedMajor
{
	const MajorFragment *fragment;
	Drill__Operator *root;
	List *scans;
} EncodedMajor;

static void
describe_scan(const Rel *scan, Drill__Scan *message, void *argument)
{
	EncodedMajor *major = argument;
	EncodedScan *encoded = palloc0(sizeof *encoded);

	table_describe_scan(scan, message);
	encoded->rel = scan;
	encoded->message = message;
	major->scans = lappend(major->scans, encoded);
}

static EncodedMajor *
encode_major(const MajorFragment *fragment, const ExecutionSetup *setup)
{
	EncodedMajor *major = palloc0(sizeof *major);
	Encoder encoder = {setup->parameters, describe_scan, major};

	major->fragment = fragment;
	major->root = rel_encode_sender(linitial(fragment->readers), &encoder);
	return major;
}

/* Null where one worker reads the whole table, and no other could know better what that is. */
static Survey *
survey_for(const QueryPlan *plan, const MajorFragment *fragment, const EncodedScan *scan)
{
	List *options;
	Placement placement;
	Survey *survey;

	if (fragment->width == 1 && list_length(plan->cluster->workers) == 1)
		return NULL;
	options = table_scan_source(scan->rel).options;
	if (options_source_kind(options) == SOURCE_POSTGRES)
		return NULL;

	placement = placement_of(options);
	if (placement_is_local(placement) && fragment->width < list_length(plan->roster->workers))
		elog(ERROR, "a scan of local files does not run on every worker");
	survey = palloc0(sizeof *survey);
	*survey = (Survey){placement, scan->message, .lister = fragment->workers[0]};
	if (fragment->width > 1 || placement_is_local(placement))
		survey->range_bytes = deal_range_bytes(scan->rel->scan.table_bytes, fragment->width);
	return survey;
}

/* Returns the surveys instead of running them if none has files to deal. */
static List *
deal_scans(const QueryPlan *plan, List *majors, const ExecutionSetup *setup)
{
	List *surveys = NIL;
	bool any_lists = false;

	for_each_item (const EncodedMajor, major, majors)
		for_each_item (EncodedScan, scan, major->scans)
			if ((scan->survey = survey_for(plan, major->fragment, scan)))
				surveys = lappend(surveys, scan->survey);
	for_each_item (const Survey, survey, surveys)
		any_lists |= survey->range_bytes > 0;
	if (!any_lists)
		return surveys;
	survey_run(plan->roster, surveys, setup->environment);

	for_each_item (const EncodedMajor, major, majors)
		for_each_item (EncodedScan, scan, major->scans)
			if (scan->survey && scan->survey->range_bytes > 0)
				scan->shares = deal_survey(scan->survey, plan->cluster, major->fragment);
	return NIL;
}

/* protobuf-c copies a field that it does not know as it is, length and all. */
static ProtobufCMessageUnknownField *
pack_root(const Drill__Operator *root)
{
	ProtobufCMessageUnknownField *field = palloc(sizeof *field);
	size_t size = drill__operator__get_packed_size(root);
	uint8 *at = palloc(MOST_VARINT_BYTES + size);

	field->tag =
		protobuf_c_message_descriptor_get_field_by_name(&drill__plan_fragment__descriptor, "root")
			->id;
	field->wire_type = PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
	field->data = at;
	for (; size >= 0x80; size >>= 7)
		*at++ = (uint8) (size | 0x80);
	*at++ = (uint8) size;
	at += drill__operator__pack(root, at);
	field->len = at - field->data;
	return field;
}

static Drill__PlanFragment *
minor_create(const Wiring *wiring, const EncodedMajor *major, int minor)
{
	const MajorFragment *fragment = major->fragment;
	Drill__PlanFragment *message = palloc(sizeof *message);

	drill__plan_fragment__init(message);
	message->handle = wiring_handle(fragment, minor);

	message->collectors = palloc(list_length(fragment->operators) * sizeof(Drill__Collector *));
	for_each_item (Rel, rel, fragment->operators)
		if (rel->kind == REL_EXCHANGE)
			message->collectors[message->n_collectors++] =
				wiring_brief_collector(wiring, rel, minor);

	message->audiences = palloc(list_length(fragment->readers) * sizeof(Drill__Audience *));
	for_each_item (Rel, reader, fragment->readers)
		message->audiences[message->n_audiences++] = wiring_brief_audience(wiring, reader, minor);

	message->shares = palloc(list_length(major->scans) * sizeof(Drill__FileShare *));
	for_each_item (const EncodedScan, scan, major->scans)
	{
		if (!scan->shares)
			continue;
		scan->shares[minor].has_operator_id = true;
		scan->shares[minor].operator_id = scan->rel->operator_id;
		message->shares[message->n_shares++] = &scan->shares[minor];
	}
	return message;
}

static void
add_minors(const Wiring *wiring, const EncodedMajor *major, List **by_endpoint)
{
	ProtobufCMessageUnknownField *root = pack_root(major->root);

	CHECK_FOR_INTERRUPTS();
	for (int minor = 0; minor < major->fragment->width; minor++)
	{
		List **list = &by_endpoint[wiring_endpoint(wiring, major->fragment, minor)];
		Drill__PlanFragment *message = minor_create(wiring, major, minor);

		message->base.unknown_fields = root;
		message->base.n_unknown_fields = 1;
		*list = lappend(*list, message);
	}
}

List **
minors_create(const Wiring *wiring, const ExecutionSetup *setup, List **comparisons)
{
	List **by_endpoint = palloc0(list_length(wiring->workers) * sizeof(List *));
	List *majors = NIL;

	for_each_item (const MajorFragment, fragment, wiring->plan->fragments)
		if (!fragment->in_backend)
			majors = lappend(majors, encode_major(fragment, setup));
	*comparisons = deal_scans(wiring->plan, majors, setup);
	for_each_item (const EncodedMajor, major, majors)
		add_minors(wiring, major, by_endpoint);
	return by_endpoint;
}
