/*
 * link.c
 *		One connection to the source.
 */
#include "format/postgres/link.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "format/postgres/login.h"

#define ERROR_CANNOT_CONNECT "HV00N"
#define ERROR_SOURCE "HV000"

#define SECOND UINT64_C(1000000000)
#define RECOVERY_NANOSECONDS (10 * SECOND)

/* How often a wait looks at its flag. */
#define POLL_MILLISECONDS 20

#define OLDEST_VERSION 100000
#define VERSION_WITH_JIT 110000

/* So that values are spelled, and names found, alike whatever the source's defaults are. */
#define BEGIN_SQL                                                                                  \
	"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"                                             \
	"SET LOCAL search_path = pg_catalog; SET LOCAL standard_conforming_strings = on;"              \
	"SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = postgres;" \
	"SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL array_nulls = on;"  \
	"SET LOCAL idle_in_transaction_session_timeout = 0;"

static bool
add_libpq_detail(const Link *link, Error *err)
{
	const char *text = PQerrorMessage(link->connection);
	size_t length = strlen(text);

	return error_detail(err, "%.*s", (int) (length - (length > 0 && text[length - 1] == '\n')),
						text);
}

static bool
fail_to_connect(const Link *link, Error *err)
{
	error_write(err, ERROR_CANNOT_CONNECT, "could not connect to server \"%s\"", link->server);
	return add_libpq_detail(link, err);
}

static bool
fail_as_lost(const Link *link, Error *err)
{
	error_write(err, ERROR_SOURCE, "lost the connection to server \"%s\"", link->server);
	return add_libpq_detail(link, err);
}

static bool
fail_as_unexpected(const Link *link, Error *err)
{
	return error_set(err, ERROR_SOURCE, "server \"%s\" sent an unexpected answer", link->server);
}

static const char *
error_field(const PGresult *result, int code)
{
	const char *text = PQresultErrorField(result, code);

	return text ? text : "";
}

/* It leaves out the statement, whose join keys may come from rows that the role cannot see. */
static bool
fail_as_source_did(const Link *link, const PGresult *result, Error *err)
{
	const char *sqlstate = error_field(result, PG_DIAG_SQLSTATE);

	if (strlen(sqlstate) != sizeof err->sqlstate - 1)
		return fail_as_lost(link, err);
	error_write(err, sqlstate, "%s", error_field(result, PG_DIAG_MESSAGE_PRIMARY));
	(void) error_detail(err, "%s", error_field(result, PG_DIAG_MESSAGE_DETAIL));
	(void) error_hint(err, "%s", error_field(result, PG_DIAG_MESSAGE_HINT));
	return error_context(err, "reading from server \"%s\"", link->server);
}

static bool
check_wanted(const Link *link, Error *err)
{
	if (link->deadline && clock_nanoseconds() > link->deadline)
		return error_set(err, ERROR_CANNOT_CONNECT, "server \"%s\" did not answer in time",
						 link->server);
	return cancel_check_flag(link->stopped, err);
}

static bool
is_ready(const Link *link, short events)
{
	struct pollfd socket = {PQsocket(link->connection), events, 0};

	return poll(&socket, 1, POLL_MILLISECONDS) > 0;
}

/* Waits a moment at most, and sets *is_quiet if nothing came. */
static bool
receive(Link *link, bool *is_quiet, Error *err)
{
	int unsent = PQflush(link->connection);

	TRY(check_wanted(link, err));
	*is_quiet = unsent >= 0 && !is_ready(link, unsent ? POLLIN | POLLOUT : POLLIN);
	return (unsent >= 0 && PQconsumeInput(link->connection)) || fail_as_lost(link, err);
}

static bool
connect_to_one_host(Link *link, const Login *login, Error *err)
{
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	long seconds = strtol(login_value(login, "connect_timeout"), NULL, 10);

	link->deadline = seconds > 0 ? clock_nanoseconds() + (uint64_t) seconds * SECOND : 0;
	link->connection = PQconnectStartParams(login->keywords, login->values, false);
	while (PQstatus(link->connection) != CONNECTION_BAD && status != PGRES_POLLING_OK)
	{
		TRY(check_wanted(link, err));
		if (is_ready(link, status == PGRES_POLLING_READING ? POLLIN : POLLOUT))
			status = PQconnectPoll(link->connection);
	}
	link->deadline = 0;
	return true;
}

static bool
has_list(const Login *login, const char *keyword)
{
	return login_value(login, keyword) && strchr(login_value(login, keyword), ',');
}

static void
ignore_notice(void *argument, const PGresult *notice)
{
}

static bool
log_in(Link *link, const Drill__Scan *scan, Error *err)
{
	Arena arena = {.memory = link->memory};
	Login login;

	TRY(login_prepare(scan, &arena, &login, err));

	/* Only libpq's own loop goes on to the next host when one is silent. */
	if (has_list(&login, "host") || has_list(&login, "hostaddr"))
		link->connection = PQconnectdbParams(login.keywords, login.values, false);
	else
		TRY(connect_to_one_host(link, &login, err));

	if (PQstatus(link->connection) != CONNECTION_OK || PQsetnonblocking(link->connection, 1) != 0)
		return fail_to_connect(link, err);
	if (scan->database->password_required && !PQconnectionUsedPassword(link->connection))
		return login_refuse_passwordless(scan, err);
	if (PQserverVersion(link->connection) < OLDEST_VERSION)
		return error_set(err, ERROR_UNSUPPORTED,
						 "cannot read from server \"%s\", which is older than PostgreSQL 10",
						 link->server);
	PQsetNoticeReceiver(link->connection, ignore_notice, NULL);
	return true;
}

bool
link_open(const Drill__Scan *scan, const atomic_bool *stopped, Link **out, Error *err)
{
	Memory *memory = memory_create(NULL, "connection", MEMORY_UNLIMITED);
	Link *link = MEMORY_NEW(memory, Link, 1);

	link->memory = memory;
	link->server = memory_strdup(memory, scan->database->server);
	link->stopped = stopped;
	if (!log_in(link, scan, err) || !link_run(link,
											  PQserverVersion(link->connection) >= VERSION_WITH_JIT
												  ? BEGIN_SQL "SET LOCAL jit = off"
												  : BEGIN_SQL,
											  err))
	{
		link_close(link);
		return false;
	}
	*out = link;
	return true;
}

/* A null pointer if the source is doing nothing. */
static PGcancel *
prepare_cancel(const Link *link)
{
	return PQtransactionStatus(link->connection) == PQTRANS_ACTIVE ? PQgetCancel(link->connection)
																   : NULL;
}

static void
send_cancel(PGcancel *cancel)
{
	char ignored[256];

	if (cancel)
		PQcancel(cancel, ignored, sizeof ignored);
	PQfreeCancel(cancel);
}

void
link_close(Link *link)
{
	PGcancel *cancel;

	if (!link)
		return;

	/* The cancel comes last, since nothing limits how long it takes. */
	cancel = prepare_cancel(link);
	PQfinish(link->connection);
	memory_destroy(link->memory);
	send_cancel(cancel);
}

/* *out is null after the last. */
static bool
next_result(Link *link, PGresult **out, Error *err)
{
	bool is_quiet;

	while (PQisBusy(link->connection))
		TRY(receive(link, &is_quiet, err));
	*out = PQgetResult(link->connection);
	return true;
}

static void
clear_result(void *result)
{
	PQclear(result);
}

static void
clear_scoped_result(PGresult **result)
{
	PQclear(*result);
}

/*
 * Reads results up to the last, or to the start of a COPY, which it leaves in
 * *last.  After an error it reads on, so that the link can be used again.
 */
static bool
read_results(Link *link, PGresult **last, Error *err)
{
	bool has_failed = false;

	for (;;)
	{
		PGresult *result;
		ExecStatusType status;
		Error later;

		TRY(next_result(link, &result, has_failed ? &later : err));
		if (!result)
			return !has_failed;
		PQclear(*last);
		*last = result;
		status = PQresultStatus(result);
		if (status == PGRES_COPY_OUT || status == PGRES_COPY_IN || status == PGRES_COPY_BOTH)
			return !has_failed;
		if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && !has_failed)
			has_failed = !fail_as_source_did(link, result, err);
	}
}

static bool
run(Link *link, const char *sql, PGresult **last, Error *err)
{
	TRY(check_wanted(link, err));
	if (!PQsendQuery(link->connection, sql))
		return fail_as_lost(link, err);
	return read_results(link, last, err);
}

bool
link_run(Link *link, const char *sql, Error *err)
{
	SCOPED(clear_scoped_result) PGresult *last = NULL;

	return run(link, sql, &last, err);
}

bool
link_query(Link *link, const char *sql, int width, Arena *arena, const PGresult **out, Error *err)
{
	PGresult *last = NULL;
	bool succeeded = run(link, sql, &last, err);

	memory_on_destroy(arena->memory, clear_result, last);
	TRY(succeeded);
	*out = last;
	return (PQresultStatus(last) == PGRES_TUPLES_OK && PQnfields(last) == width) ||
		   fail_as_unexpected(link, err);
}

static bool
read_copied_rows(Link *link, RowConsumer consume, void *argument, Error *err)
{
	for (;;)
	{
		char *row;
		int size = PQgetCopyData(link->connection, &row, true);
		bool is_quiet;

		if (size > 0)
		{
			bool consumed = consume(argument, row, (size_t) size, err);

			PQfreemem(row);
			TRY(consumed);
		}
		else if (size == 0)
			TRY(receive(link, &is_quiet, err) && (!is_quiet || consume(argument, NULL, 0, err)));
		else
			return size == -1 || fail_as_lost(link, err);
	}
}

bool
link_copy(Link *link, const char *sql, RowConsumer consume, void *argument, Error *err)
{
	SCOPED(clear_scoped_result) PGresult *last = NULL;

	TRY(run(link, sql, &last, err));
	if (PQresultStatus(last) != PGRES_COPY_OUT)
		return fail_as_unexpected(link, err);
	TRY(read_copied_rows(link, consume, argument, err) && read_results(link, &last, err));
	return PQresultStatus(last) == PGRES_COMMAND_OK || fail_as_unexpected(link, err);
}

static bool
discard_row(void *argument, const char *bytes, size_t size, Error *err)
{
	return true;
}

bool
link_recover(Link *link, const char *sql)
{
	SCOPED(clear_scoped_result) PGresult *last = NULL;
	Error ignored;
	bool recovered;

	link->stopped = NULL;
	link->deadline = clock_nanoseconds() + RECOVERY_NANOSECONDS;
	send_cancel(prepare_cancel(link));
	while (PQtransactionStatus(link->connection) == PQTRANS_ACTIVE && check_wanted(link, &ignored))
		if (read_results(link, &last, &ignored) && PQresultStatus(last) != PGRES_COMMAND_OK &&
			PQresultStatus(last) != PGRES_TUPLES_OK &&
			!read_copied_rows(link, discard_row, NULL, &ignored))
			break;
	recovered = link_run(link, sql, &ignored);
	link->deadline = 0;
	return recovered;
}
