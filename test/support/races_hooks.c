/*
 * races_hooks.c
 *		Tells ThreadSanitizer what it cannot see in libraries that are not built for it.
 */
#include <sanitizer/tsan_interface.h>
#include <stdlib.h>
#include <zmq.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and the sanitizer choose these names */

const char *__tsan_default_suppressions(void);
int __real_zmq_msg_init_data(zmq_msg_t *, void *, size_t, zmq_free_fn *, void *);
int __wrap_zmq_msg_init_data(zmq_msg_t *, void *, size_t, zmq_free_fn *, void *);

/*
 * libzmq passes its buffers between threads by atomics of its own, and has
 * libsodium decrypt them.  ZooKeeper's client spells a server's address for its
 * log in one static buffer, whichever session's thread it is on.  This hides
 * only the calls that those three make to libc: every access by our code is
 * still checked.  The tests' name resolver unlocks two mutexes of its own that
 * it does not hold.
 */
const char *
__tsan_default_suppressions(void)
{
	return "called_from_lib:libzmq.so\ncalled_from_lib:libsodium.so\n"
		   "called_from_lib:libzookeeper_mt.so\nmutex:libnss_wrapper.so\n";
}

typedef struct Loan
{
	zmq_free_fn *give_back;
	void *argument;
} Loan;

static void
end_loan(void *bytes, void *argument)
{
	Loan *loan = argument;

	__tsan_acquire(loan);
	loan->give_back(bytes, loan->argument);
	free(loan);
}

/* libzmq's thread gives back the bytes only after they were lent. */
int
__wrap_zmq_msg_init_data(zmq_msg_t *message, void *bytes, size_t size, zmq_free_fn *give_back,
						 void *argument)
{
	Loan *loan = malloc(sizeof *loan);

	if (!loan)
		return -1;
	*loan = (Loan){give_back, argument};
	__tsan_release(loan);
	if (__real_zmq_msg_init_data(message, bytes, size, end_loan, loan) == 0)
		return 0;
	free(loan);
	return -1;
}

/* NOLINTEND(bugprone-reserved-identifier) */
