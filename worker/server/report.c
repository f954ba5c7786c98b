/*
 * report.c
 *		Gathers the figures of drill.workers.
 */
#include "server/report.h"
#include "base/clock.h"
#include "base/spill.h"
#include "format/kept.h"
#include "proto/membership.pb-c.h"
#include "server/admission.h"
#include "server/outbox.h"

void
report_send(const Server *server, const Message *request)
{
	Drill__Envelope envelope =
		envelope_create(DRILL__MESSAGE_KIND__INSPECTED, request->envelope->query_id);
	Drill__WorkerReport report = DRILL__WORKER_REPORT__INIT;
	AdmissionCounts queries = admission_counts();

	report.threads = pool_threads();
	report.running_queries = queries.running;
	report.queued_queries = queries.queued;
	for (const Client *client = server->clients; client; client = client->next)
		report.backends++;
	report.memory_used = memory_used(server->memory);
	report.memory_limit = server->memory_limit;
	report.cache = kept_bytes();
	report.spill = spill_bytes_in_use();
	report.uptime = clock_nanoseconds() - server->started;
	outbox_insist(&(Route){.client = request->client, .channel = CHANNEL_CONTROL}, &envelope,
				  (Body){.message = &report.base});
}
