/*
 * options.c
 *		Parses the command line, and reads the secret.
 */
#include <errno.h>
#include <getopt.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spill.h"
#include "server/config.h"
#include "server/log.h"
#include "server/options.h"

#define MOST_THREADS 1024
#define LEAST_SIZE (16 << 20)
#define SECRET_MOST_BYTES 4096
#define SECRET_WEAK_BYTES 16

static const char usage[] =
	"drill-worker runs queries for PostgreSQL's drill_fdw extension.\n"
	"\n"
	"Usage:\n"
	"  drill-worker --root=DIR --secret-file=FILE [OPTION]...\n"
	"\n"
	"Options:\n"
	"  --listen=HOST:PORT  the control port (default 127.0.0.1:31011)\n"
	"  --root=DIR          serve the files under this folder; may be repeated\n"
	"  --secret-file=FILE  holds the secret that user mappings and other workers must have\n"
	"  --threads=N         threads for all queries (default: one per core)\n"
	"  --memory=SIZE       memory for all queries, such as 8GB (default: half of the machine's)\n"
	"  --spill-dir=DIR     for what does not fit in memory (default: $TMPDIR, or /var/tmp)\n"
	"  --spill-limit=SIZE  disk space for all queries (default: half of what is free there)\n"
	"  --data-port=PORT    the port for record batches (default: any free one)\n"
	"  --advertise=HOST    where other workers reach this one (default: where PostgreSQL does)\n"
	"  --zookeeper=HOSTS/PATH  register there, as in zk1:2181,zk2:2181/drill\n"
	"  --config=FILE       read any of the above from lines such as \"threads = 8\"\n"
	"  --local             used by the extension to start PostgreSQL's own worker\n"
	"  --version           show the protocol version\n"
	"  --help              show this\n"
	"\n"
	"The log goes to standard error.  SIGTERM lets the running queries end first;\n"
	"a second one, or SIGINT, stops the worker at once.\n";

static const struct option long_options[] = {
	{"listen", required_argument, NULL, 'l'},
	{"root", required_argument, NULL, 'r'},
	{"secret-file", required_argument, NULL, 's'},
	{"threads", required_argument, NULL, 't'},
	{"memory", required_argument, NULL, 'm'},
	{"spill-dir", required_argument, NULL, 'P'},
	{"spill-limit", required_argument, NULL, 'Q'},
	{"data-port", required_argument, NULL, 'd'},
	{"advertise", required_argument, NULL, 'a'},
	{"zookeeper", required_argument, NULL, 'z'},
	{"config", required_argument, NULL, 'c'},
	{"local", no_argument, NULL, 'L'},
	{"version", no_argument, NULL, 'V'},
	{"help", no_argument, NULL, 'h'},
	{NULL, 0, NULL, 0},
};

static bool
parse_number(const char *name, const char *text, int most, int *out, Error *err)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end != '\0' || number < 1 || number > most)
		return error_set(err, ERROR_INVALID_PARAMETER, "--%s must be from 1 to %d, not \"%s\"",
						 name, most, text);
	*out = (int) number;
	return true;
}

static bool
parse_size(const char *name, const char *text, size_t *out, Error *err)
{
	static const char *const units[] = {"kB", "MB", "GB", "TB"};
	char *unit;
	double bytes = strtod(text, &unit);

	for (size_t i = 0; i < LENGTH_OF(units); i++)
	{
		bytes *= 1024;
		if (strcasecmp(unit, units[i]) == 0 && bytes >= LEAST_SIZE && bytes < 0x1p60)
		{
			*out = (size_t) bytes;
			return true;
		}
	}
	return error_set(err, ERROR_INVALID_PARAMETER,
					 "--%s must be 16MB or more, in kB, MB, GB or TB, not \"%s\"", name, text);
}

static bool
parse_spill_limit(const char *text, Error *err)
{
	size_t limit;

	TRY(parse_size("spill-limit", text, &limit, err));
	spill_set_limit(limit);
	return true;
}

static bool
parse_listen(const char *text, Options *out, Error *err)
{
	if (!address_parse(text, out->host, &out->port))
		return error_set(err, ERROR_INVALID_PARAMETER, "--listen must be HOST:PORT, not \"%s\"",
						 text);
	if (strcmp(out->host, "*") == 0)
		snprintf(out->host, sizeof out->host, "0.0.0.0");
	return true;
}

static bool
parse_zookeeper(const char *text, Options *out, Error *err)
{
	if (!ensemble_parse(text, &out->ensemble))
		return error_set(err, ERROR_INVALID_PARAMETER,
						 "--zookeeper must be HOST:PORT[,HOST:PORT]...[/PATH], not \"%s\"", text);
	return true;
}

static bool
read_secret(const char *path, Keys *keys, Error *err)
{
	char secret[SECRET_MOST_BYTES + 3];
	FILE *file = fopen(path, "re");
	size_t length = file ? fread(secret, 1, sizeof secret, file) : 0;
	int cause = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (cause != 0)
		return error_set(err, ERROR_IO, "could not read secret file \"%s\": %s", path,
						 strerror(cause));

	if (length > 0 && secret[length - 1] == '\n')
		length -= length > 1 && secret[length - 2] == '\r' ? 2 : 1;
	if (length == 0 || length > SECRET_MOST_BYTES || memchr(secret, '\0', length))
		return error_set(err, ERROR_INVALID_PARAMETER,
						 "secret file \"%s\" must hold a text of 1 to %d bytes", path,
						 SECRET_MOST_BYTES);
	if (length < SECRET_WEAK_BYTES)
		log_line("the secret is short enough to be guessed; use \"openssl rand -hex 32\"");

	keys_derive(secret, length, keys);
	sodium_memzero(secret, sizeof secret);
	return true;
}

static bool
parse_option(int code, const char *value, Memory *memory, Options *out, Error *err)
{
	switch (code)
	{
		case 'l':
			return parse_listen(value, out, err);
		case 'r':
			return access_add_root(&out->access, value, memory, err);
		case 's':
			out->secret_file = value;
			return true;
		case 't':
			return parse_number("threads", value, MOST_THREADS, &out->threads, err);
		case 'm':
			return parse_size("memory", value, &out->memory, err);
		case 'P':
			spill_set_folder(value);
			return spill_check_folder(err);
		case 'Q':
			return parse_spill_limit(value, err);
		case 'd':
			return parse_number("data-port", value, UINT16_MAX, &out->data_port, err);
		case 'a':
			out->advertise = value;
			return true;
		case 'z':
			return parse_zookeeper(value, out, err);
		case 'L':
			out->local = true;
			spill_set_folder(LOCAL_FOLDER);
			return access_add_root(&out->access, "/", memory, err);
		case 'V':
			printf("drill-worker, protocol version %d\n", PROTOCOL_VERSION);
			exit(EXIT_SUCCESS);
		default:
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
	}
}

typedef struct Parsed
{
	Memory *memory;
	Options *options;
} Parsed;

static bool
parse_setting(const char *name, const char *value, void *argument, Error *err)
{
	Parsed *parsed = argument;

	for (const struct option *option = long_options; option->name; option++)
		if (option->has_arg && option->val != 'c' && strcmp(option->name, name) == 0)
			return parse_option(option->val, value, parsed->memory, parsed->options, err);
	return error_set(err, ERROR_INVALID_PARAMETER, "unknown setting \"%s\"", name);
}

static bool
choose_name(Options *out, Error *err)
{
	char machine[HOST_BYTES] = "";
	const char *host = out->advertise ? out->advertise : out->host;

	if ((strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0) &&
		gethostname(machine, sizeof machine - 1) == 0)
		host = machine;
	address_spell(host, out->port, out->name);
	if (out->ensemble.count > 0 && !registration_allows(out->name))
		return error_set(err, ERROR_INVALID_PARAMETER,
						 "cannot register as \"%s\"; give a host with --advertise", out->name);
	return true;
}

bool
options_parse(int count, char **arguments, Memory *memory, Options *out, Error *err)
{
	int code;

	*out = (Options){.host = "127.0.0.1", .port = DEFAULT_PORT};
	while ((code = getopt_long(count, arguments, ":", long_options, NULL)) != -1)
	{
		if (code == '?' || code == ':')
			return error_set(err, ERROR_INVALID_PARAMETER,
							 code == '?' ? "unknown option \"%s\"" : "option \"%s\" needs a value",
							 arguments[optind - 1]);
		if (code == 'c')
			TRY(config_read(optarg, memory, parse_setting, &(Parsed){memory, out}, err));
		else
			TRY(parse_option(code, optarg, memory, out, err));
	}

	if (optind < count)
		return error_set(err, ERROR_INVALID_PARAMETER, "unexpected argument \"%s\"",
						 arguments[optind]);
	if (out->local)
		return true;
	if (out->access.root_count == 0 || !out->secret_file)
		return error_set(err, ERROR_INVALID_PARAMETER, "--root and --secret-file are required");
	TRY(choose_name(out, err));
	return read_secret(out->secret_file, &out->keys, err);
}
