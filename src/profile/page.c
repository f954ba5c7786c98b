/*
 * page.c
 *		drill.profile: one query's profile as an HTML page.
 *
 * The page has no script and loads nothing, and its policy forbids both.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "profile/page.h"

PG_FUNCTION_INFO_V1(drill_profile);

static const char style[] =
	"body{font:14px/1.45 "
	"system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1180px;margin:24px "
	"auto;padding:0 20px}"
	"h1{font-size:22px;margin:0}h2{font-size:16px;margin:26px 0 2px}"
	"p{margin:2px 0 8px}p,small,th,.faint{color:#5b6676;fill:#5b6676}"
	"pre{background:#f4f6f9;padding:10px "
	"12px;border-radius:6px;white-space:pre-wrap;overflow-wrap:anywhere;max-height:15em;overflow:"
	"auto}"
	"pre.error{background:#fdecea;color:#8c1d18}"
	".tiles{display:flex;flex-wrap:wrap;gap:12px}"
	".tiles div{flex:1 1 240px;background:#f4f6f9;border-radius:6px;padding:8px 12px}"
	".tiles b{display:block;font-size:17px}"
	".tiles .warning,td.warning{background:#fff0d6}.tiles .good,td.good{background:#e4f4e8}"
	".wide{overflow-x:auto}svg{display:block;margin:auto;font-size:12px;fill:#1c2430}"
	".edge{fill:none;stroke:#9fb2c9}.node{stroke:#7f94ad}"
	".label{paint-order:stroke;stroke:#fff;stroke-width:4px}"
	".grid{stroke:#e1e6ed}.alive{fill:#e6ebf2}.busy{fill:#1f66b3}"
	"table{border-collapse:collapse;width:100%}"
	"th,td{padding:4px 8px;border-bottom:1px solid "
	"#e1e6ed;text-align:right;vertical-align:top;white-space:nowrap}"
	"th{font-weight:500}.text{text-align:left;white-space:normal;overflow-wrap:anywhere}"
	"td small{display:block}.bar{height:5px;background:#1f66b3;border-radius:2px}";

static void
write_head(StringInfo page, const Profile *profile)
{
	appendStringInfo(page,
					 "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
					 "<meta http-equiv=Content-Security-Policy "
					 "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
					 "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
					 "<title>Query %lld</title><style>%s</style></head><body>\n",
					 (long long) profile->header.id, style);
}

static void
write_summary(StringInfo page, const Profile *profile)
{
	const QueryHeader *header = &profile->header;
	const char *role = GetUserNameFromId(header->role, true);
	int workers = list_length(profile->workers);

	appendStringInfo(page, "<h1>Query %lld: %s, %s</h1>\n<p>", (long long) header->id,
					 profile_state_name(profile),
					 html_duration((double) profile->microseconds * 1000));
	if (header->state != QUERY_COMPLETED)
		appendStringInfo(page, "%.0f%% scanned &middot; ", profile->progress * 100);
	appendStringInfo(page, "%s rows &middot; %s read &middot; %s of work on %d worker%s &middot; ",
					 html_count((double) profile->sum.rows),
					 html_bytes((double) total_metric(&profile->sum, METRIC_BYTES_READ)),
					 html_duration((double) profile->sum.nanoseconds), workers,
					 workers == 1 ? "" : "s");
	if (header->retries > 0)
		appendStringInfo(page, "attempt %d &middot; ", header->retries + 1);
	if (header->runs > 1)
		appendStringInfo(page, "the last of %lld runs &middot; ", (long long) header->runs);
	appendStringInfo(
		page, "started %s by %s</p>\n<pre id=statement>%s</pre>\n",
		html_text(timestamptz_to_str(header->started - header->started % USECS_PER_SEC)),
		html_text(role ? role : "a dropped role"), html_text(profile->statement));
	if (profile->error)
		appendStringInfo(page, "<pre class=error>%s</pre>\n", html_text(profile->error));
}

Datum
drill_profile(PG_FUNCTION_ARGS)
{
	int64 id = PG_NARGS() > 0 ? PG_GETARG_INT64(0) : history_latest();
	const StoredQuery *stored = history_find(id);
	const Profile *profile;
	StringInfoData page;

	if (!stored)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				PG_NARGS() > 0 || id > 0
					? errmsg("there is no profile of query %lld", (long long) id)
					: errmsg("this connection has run no query on workers"),
				errhint("The view drill.queries lists the queries that you can see."));

	profile = profile_unpack(stored);
	initStringInfo(&page);
	write_head(&page, profile);
	write_summary(&page, profile);
	page_findings(&page, profile);
	page_graph(&page, profile);
	page_timeline(&page, profile);
	page_operators(&page, profile);
	appendStringInfoString(&page, "</body></html>");
	PG_RETURN_TEXT_P(cstring_to_text_with_len(page.data, page.len));
}
