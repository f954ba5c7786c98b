/*
 * inspection.c
 *		Runs an inspect request on the pool.
 */
#include "base/cancel.h"
#include "operator/inspect.h"
#include "server/inspection.h"

static void
report_progress(void *argument, uint64_t bytes)
{
	Job *job = argument;
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__PROGRESS, job->id);

	envelope.has_bytes_read = true;
	envelope.bytes_read = bytes;
	job_reply(job, &envelope, NULL);
}

static void
inspection_run(Task *task)
{
	Job *job = (Job *) task;
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__INSPECTED, job->id);
	Drill__InspectReply reply;
	Error err;

	cancel_flag = &job->stopped;
	if (inspect_run(job->request, &job->options->access,
					(InspectCaller){&job->stopped, report_progress, job}, job->memory, &reply,
					&err))
		job_reply(job, &envelope, &reply.base);
	else
		job_stop(job, &err);
	cancel_flag = NULL;
	job_release(job);
}

bool
inspection_start(Job *job, Message *request, Error *err)
{
	TRY(job->request = job_unpack(job, request, &drill__inspect_request__descriptor, err));
	job_submit(job, inspection_run);
	return true;
}
