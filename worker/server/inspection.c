/*
 * inspection.c
 *		Runs an inspect request on the pool.
 */
#include "operator/inspect.h"
#include "server/inspection.h"

static void
inspection_run(Task *task)
{
	Job *job = (Job *) task;
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__INSPECTED, job->id);
	Drill__InspectReply reply;
	Error err;

	if (inspect_run(job->request, &job->options->access, &job->stopped, job->memory, &reply, &err))
		job_reply(job, &envelope, &reply.base);
	else
		job_stop(job, &err);
	job_release(job);
}

bool
inspection_start(Job *job, Message *request, Error *err)
{
	TRY(job->request = job_unpack(job, request, &drill__inspect_request__descriptor, err));
	job_submit(job, inspection_run);
	return true;
}
