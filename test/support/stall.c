/*
 * stall.c
 *		Preloaded into a worker, to count its reads of rows and to hold them up.
 *
 * A read that touches neither end of a file is taken to be of rows, so that
 * samples and footers pass.  Its files are in the working directory.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRAILER_BYTES 8
#define POLL_MICROSECONDS 2000

static void
note(const char *name)
{
	int log = open(name, O_WRONLY | O_APPEND | O_CREAT, 0644);

	if (log < 0 || write(log, ".", 1) != 1)
		_exit(1);
	close(log);
}

ssize_t stalling_pread(int descriptor, void *out, size_t size, off_t offset) __asm__("pread");

ssize_t
stalling_pread(int descriptor, void *out, size_t size, off_t offset)
{
	struct stat status;

	if (offset > 0 && fstat(descriptor, &status) == 0 &&
		offset + (off_t) size < status.st_size - TRAILER_BYTES)
	{
		note("attempts");
		while (access("stalled", F_OK) == 0)
			usleep(POLL_MICROSECONDS);
		note("reads");
	}
	return syscall(SYS_pread64, descriptor, out, size, offset);
}
