/*
 * login.c
 *		Decides who a connection to the source says it is.
 */
#include "format/postgres/login.h"

#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERROR_PASSWORD_REQUIRED "2F003"

/* More than this file adds to those of the message. */
#define MOST_OWN_OPTIONS 16

/* libpq takes an empty path for its default one, and goes on quietly without a missing file. */
#define NO_SUCH_FILE "/dev/null/none"

#define LIBPQ_WITH_REQUIRE_AUTH 160000

void
login_clear_environment(void)
{
	for (size_t i = 0; environ[i];)
	{
		const char *entry = environ[i];
		char *name = strncmp(entry, "PG", 2) == 0 ? strndup(entry, strcspn(entry, "=")) : NULL;

		if (name)
			unsetenv(name);
		free(name);
		i += environ[i] == entry;
	}

	/* Before version 16, libpq hands a ticket to any server that asks, and no option stops it. */
	setenv("KRB5CCNAME", "MEMORY:none", 1);
	setenv("KRB5_CLIENT_KTNAME", NO_SUCH_FILE, 1);
}

/* libpq takes the last value of a keyword that is not empty. */
static void
add(Login *login, const char *keyword, const char *value)
{
	login->keywords[login->count] = keyword;
	login->values[login->count++] = value;
	login->keywords[login->count] = login->values[login->count] = NULL;
}

const char *
login_value(const Login *login, const char *keyword)
{
	for (size_t i = login->count; i-- > 0;)
		if (strcmp(login->keywords[i], keyword) == 0 && *login->values[i])
			return login->values[i];
	return NULL;
}

/* Without these, a source that vanishes would be waited for for hours. */
static void
add_defaults(Login *login)
{
	add(login, "fallback_application_name", "drill_fdw");
	add(login, "connect_timeout", "30");
	add(login, "keepalives_idle", "30");
	add(login, "keepalives_interval", "10");
	add(login, "keepalives_count", "3");
}

static void
pin_host(Login *login, const Drill__RemoteSnapshot *snapshot)
{
	add(login, "host", snapshot->host);
	add(login, "port", snapshot->port);
	if (login_value(login, "hostaddr"))
		add(login, "hostaddr", snapshot->address);
}

static bool
refuse(const Drill__Scan *scan, const char *detail, Error *err)
{
	error_write(err, ERROR_PASSWORD_REQUIRED, "a password is required for server \"%s\"",
				scan->database->server);
	(void) error_detail(err, "%s", detail);
	return error_hint(err,
					  "A role that is not a superuser must log in with a password of its own, "
					  "unless a superuser sets password_required 'false' in its user mapping.");
}

bool
login_refuse_passwordless(const Drill__Scan *scan, Error *err)
{
	return refuse(scan, "The source did not ask for the password.", err);
}

/* With a password given, libpq reads no password file. */
static bool
restrict_to_password(const Drill__Scan *scan, Login *login, Error *err)
{
	if (!login_value(login, "password"))
		return refuse(scan, "The user mapping has no password.", err);
	if (!login_value(login, "sslcert"))
		add(login, "sslcert", NO_SUCH_FILE);
	if (!login_value(login, "sslkey"))
		add(login, "sslkey", NO_SUCH_FILE);
	if (PQlibVersion() >= LIBPQ_WITH_REQUIRE_AUTH)
		add(login, "require_auth", "none,password,md5,scram-sha-256");
	return true;
}

bool
login_prepare(const Drill__Scan *scan, Arena *arena, Login *out, Error *err)
{
	size_t most = scan->n_access + MOST_OWN_OPTIONS;

	*out = (Login){ARENA_NEW(arena, const char *, most), ARENA_NEW(arena, const char *, most), 0};
	add_defaults(out);
	for (size_t i = 0; i < scan->n_access; i++)
		add(out, scan->access[i]->name, scan->access[i]->value);
	add(out, "client_encoding", "UTF8");
	add(out, "gssencmode", "disable");
	if (scan->database->snapshot)
		pin_host(out, scan->database->snapshot);
	return !scan->database->password_required || restrict_to_password(scan, out, err);
}
