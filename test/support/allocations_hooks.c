/*
 * allocations_hooks.c
 *		Refuses chosen allocations of a worker that is linked with --wrap.
 *
 * The soak sets the counters in the file that DRILL_REFUSALS names.  Workers
 * that share the file count their allocations together.
 */
#include <bzlib.h>
#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <lz4frame.h>
#include <lzma.h>
#include <protobuf-c/protobuf-c.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zmq.h>
#include <zstd.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "expr/nested/json_tokenizer.h"

/* A message of up to so many bytes lives in its zmq_msg_t. */
#define MOST_INLINE_MESSAGE 33

/* A place is told by so many callers. */
#define PLACE_FRAMES 10
#define PLACE_HASH_BITS 22

typedef struct Refusals
{
	_Atomic int64_t made; /* allocations so far */
	_Atomic int64_t first;
	_Atomic int64_t count;
	_Atomic int64_t seeks_new_place; /* until one is found */
} Refusals;

static Refusals *refusals;

__attribute__((constructor)) static void
open_refusals(void)
{
	const char *path = getenv("DRILL_REFUSALS");
	int file = path ? open(path, O_RDWR) : -1;

	refusals = mmap(NULL, sizeof *refusals, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (refusals == MAP_FAILED)
		abort();
	close(file);
}

/* Returns whether this is the first refusal there. */
static bool
note_place(void)
{
	static atomic_bool noted[1 << PLACE_HASH_BITS];
	void *frames[PLACE_FRAMES];
	int count = backtrace(frames, PLACE_FRAMES);
	uint64_t hash = 0;

	for (int i = 0; i < count; i++)
		hash = (hash + (uintptr_t) frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return !atomic_exchange(&noted[hash >> (64 - PLACE_HASH_BITS)], true);
}

static bool
is_refused(void)
{
	int64_t past_first = refusals->made++ - refusals->first;
	bool is_chosen = past_first >= 0 && past_first < refusals->count;
	bool is_new = (is_chosen || refusals->seeks_new_place) && note_place();

	if (!is_chosen && !is_new)
		return false;
	refusals->seeks_new_place = false;
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names */

/* sanitized.mk reads the names from the lines that start with REFUSE. */
#define REFUSE_IF(name, condition, type, failure, parameters, arguments)                           \
	__typeof__(name) __real_##name, __wrap_##name;                                                 \
	type __wrap_##name parameters                                                                  \
	{                                                                                              \
		return (condition) && is_refused() ? (failure) : __real_##name arguments;                  \
	}
#define REFUSE(name, ...) REFUSE_IF(name, true, __VA_ARGS__)

/* clang-format off */
REFUSE(malloc, void *, NULL, (size_t a), (a))
REFUSE(calloc, void *, NULL, (size_t a, size_t b), (a, b))
REFUSE(realloc, void *, NULL, (void *a, size_t b), (a, b))
REFUSE(aligned_alloc, void *, NULL, (size_t a, size_t b), (a, b))
REFUSE(fdopendir, DIR *, NULL, (int a), (a))
REFUSE(pthread_create, int, EAGAIN,
	   (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), (a, b, c, d))

REFUSE_IF(zmq_msg_init_size, b > MOST_INLINE_MESSAGE, int, -1, (zmq_msg_t *a, size_t b), (a, b))
REFUSE(zmq_msg_init_data, int, -1, (zmq_msg_t *a, void *b, size_t c, zmq_free_fn *d, void *e),
	   (a, b, c, d, e))

/* With an allocator, it is that which is refused. */
REFUSE_IF(protobuf_c_message_unpack, !b, ProtobufCMessage *, NULL,
		  (const ProtobufCMessageDescriptor *a, ProtobufCAllocator *b, size_t c, const uint8_t *d),
		  (a, b, c, d))

REFUSE(json_tokenizer_create, JsonTokenizer *, NULL, (size_t a), (a))
REFUSE(ZSTD_createDCtx, ZSTD_DCtx *, NULL, (void), ())
REFUSE(libdeflate_alloc_decompressor, struct libdeflate_decompressor *, NULL, (void), ())
REFUSE(inflateInit2_, int, Z_MEM_ERROR, (z_streamp a, int b, const char *c, int d), (a, b, c, d))
REFUSE(LZ4F_createDecompressionContext, size_t, (size_t) -1, (LZ4F_dctx **a, unsigned b), (a, b))
REFUSE(BZ2_bzBuffToBuffDecompress, int, BZ_MEM_ERROR,
	   (char *a, unsigned *b, char *c, unsigned d, int e, int f), (a, b, c, d, e, f))
REFUSE(lzma_stream_buffer_decode, lzma_ret, LZMA_MEM_ERROR,
	   (uint64_t *a, uint32_t b, const lzma_allocator *c, const uint8_t *d, size_t *e, size_t f,
		uint8_t *g, size_t *h, size_t i), (a, b, c, d, e, f, g, h, i))
REFUSE(pcre2_compile_8, pcre2_code *, (*d = PCRE2_ERROR_HEAP_FAILED, NULL),
	   (PCRE2_SPTR a, size_t b, uint32_t c, int *d, size_t *e, pcre2_compile_context *f),
	   (a, b, c, d, e, f))
REFUSE(pcre2_match_context_create_8, pcre2_match_context *, NULL, (pcre2_general_context *a), (a))
REFUSE(pcre2_match_data_create_from_pattern_8, pcre2_match_data *, NULL,
	   (const pcre2_code *a, pcre2_general_context *b), (a, b))
/* clang-format on */

/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
