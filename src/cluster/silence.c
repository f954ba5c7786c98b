/*
 * silence.c
 *		Keeps an empty file for each silent worker.
 *
 * An extension that is not preloaded has no shared memory of its own.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cluster/silence.h"
#include "proto/address.h"

/* Then one backend waits in full again, in case the worker is merely far away. */
#define NOTE_SECONDS 300

static const char *
note_path(const WorkerAddress *worker)
{
	static char path[MAXPGPATH];

	snprintf(path, sizeof path, LOCAL_FOLDER "/silent-%016llx",
			 (unsigned long long) worker->identity);
	return path;
}

void
silence_note(const WorkerAddress *worker)
{
	int file;

	(void) mkdir(LOCAL_FOLDER, S_IRWXU);
	file = open(note_path(worker), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (file >= 0)
		close(file);
}

void
silence_forget(const WorkerAddress *worker)
{
	unlink(note_path(worker));
}

bool
silence_is_known(const WorkerAddress *worker)
{
	struct stat note;

	if (stat(note_path(worker), &note) != 0)
		return false;
	if (time(NULL) - note.st_mtime < NOTE_SECONDS)
		return true;
	silence_note(worker);
	return false;
}
