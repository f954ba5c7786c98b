/*
 * cluster.c
 *		Finds a server's workers in its options.
 */
#include "postgres.h"

#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "cluster/conversation.h"
#include "plan/each.h"
#include "settings.h"

#define MOST_WORKERS 1000

static const WorkerAddress local_worker = {.name = "local"};

static const char *
option_value(List *options, const char *name)
{
	for_each_item (DefElem, option, options)
		if (strcmp(option->defname, name) == 0)
			return defGetString(option);
	return NULL;
}

static char *
text_trim(const char *start, size_t length)
{
	for (; length > 0 && isspace((unsigned char) *start); length--)
		start++;
	while (length > 0 && isspace((unsigned char) start[length - 1]))
		length--;
	return pnstrdup(start, length);
}

static WorkerAddress *
worker_parse(const char *text)
{
	WorkerAddress *worker = palloc(sizeof *worker);
	char host[HOST_BYTES];

	if (!address_parse(text, host, &worker->port))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
				errmsg("invalid address \"%s\" in option \"workers\"", text),
				errhint("List the workers as in 'node1:31011,node2:31011'."));
	worker->host = pstrdup(host);
	worker->name = psprintf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, worker->port);
	return worker;
}

static const char *
worker_name(const List *workers, int position)
{
	return ((const WorkerAddress *) list_nth(workers, position))->name;
}

List *
cluster_parse_workers(const char *option)
{
	List *workers = NIL;

	do
	{
		size_t length = strcspn(option, ",");
		WorkerAddress *worker = worker_parse(text_trim(option, length));

		for (int i = 0; i < list_length(workers); i++)
			if (strcmp(worker_name(workers, i), worker->name) == 0)
				ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
						errmsg("option \"workers\" lists %s twice", worker->name));
		if (list_length(workers) == MOST_WORKERS)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("cannot use more than %d workers", MOST_WORKERS));
		workers = lappend(workers, worker);
		option += length;
	} while (*option++ == ',');
	return workers;
}

static bool
mapping_exists(Oid server, Oid user)
{
	return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(user),
								 ObjectIdGetDatum(server));
}

List *
cluster_mapping_options(Oid server, Oid user)
{
	if (!mapping_exists(server, user) && !mapping_exists(server, InvalidOid))
		return NIL;
	return GetUserMapping(user, server)->options;
}

static const char *
secret_get(const ForeignServer *server, Oid user)
{
	const char *secret = option_value(cluster_mapping_options(server->serverid, user), "secret");

	if (!secret)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("user \"%s\" has no secret for server \"%s\"",
					   GetUserNameFromId(user, false), server->servername),
				errhint("Create a user mapping whose option \"secret\" is what the workers' "
						"--secret-file holds."));
	return pg_server_to_any(secret, (int) strlen(secret), PG_UTF8);
}

Cluster *
cluster_get(Oid server_id, Oid user)
{
	ForeignServer *server = OidIsValid(server_id) ? GetForeignServer(server_id) : NULL;
	const char *workers = server ? option_value(server->options, "workers") : NULL;
	Cluster *cluster = palloc0(sizeof *cluster);

	cluster->workers =
		workers ? cluster_parse_workers(workers) : list_make1((WorkerAddress *) &local_worker);
	cluster->secret = workers ? secret_get(server, user) : NULL;
	return cluster;
}

bool
cluster_is_local(const Cluster *cluster)
{
	return cluster->secret == NULL;
}

bool
cluster_equal(const Cluster *a, const Cluster *b)
{
	if (cluster_is_local(a) || cluster_is_local(b))
		return cluster_is_local(a) && cluster_is_local(b);
	if (strcmp(a->secret, b->secret) != 0 || list_length(a->workers) != list_length(b->workers))
		return false;
	for (int i = 0; i < list_length(a->workers); i++)
		if (strcmp(worker_name(a->workers, i), worker_name(b->workers, i)) != 0)
			return false;
	return true;
}

int
cluster_most_width(const Cluster *cluster)
{
	return Min(drill_settings.max_width,
			   drill_settings.max_width_per_node * list_length(cluster->workers));
}

static void *
reply_alloc(void *context, size_t size)
{
	check_stack_depth();
	return MemoryContextAllocHuge(context, size);
}

static void
reply_free(void *context, void *block)
{
	pfree(block);
}

void *
cluster_inspect(const Cluster *cluster, const ProtobufCMessage *request,
				const ProtobufCMessageDescriptor *reply)
{
	ProtobufCAllocator allocator = {reply_alloc, reply_free, CurrentMemoryContext};
	Conversation *conversation = conversation_open(cluster, list_make1_int(0));
	Drill__Envelope envelope = conversation_envelope(conversation, DRILL__MESSAGE_KIND__INSPECT);
	Message *answer;
	void *result = NULL;

	conversation_send(conversation, 0, &envelope, (Body){.message = request});
	while ((answer = conversation_await(conversation))->envelope->kind ==
		   DRILL__MESSAGE_KIND__PROGRESS)
		ereport(NOTICE,
				errmsg("read %llu MB so far to infer the columns",
					   (unsigned long long) (answer->envelope->bytes_read >> 20)),
				errhint("The option sample_size makes inference read less."));
	if (answer->envelope->kind == DRILL__MESSAGE_KIND__INSPECTED)
		result = protobuf_c_message_unpack(reply, &allocator, zmq_msg_size(&answer->body),
										   zmq_msg_data(&answer->body));
	if (!result)
		conversation_reject(answer);
	conversation_close(conversation);
	return result;
}
