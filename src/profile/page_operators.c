/*
 * page_operators.c
 *		Lists the operators by time, and points out skew, spilling and pruning.
 */
#include "postgres.h"

#include "plan/each.h"
#include "profile/page.h"

#define SKIPPED " Skipped"

/* Skew is marked where the busiest minor fragment does so much more than the mean... */
#define NOTABLE_SKEW 1.5
/* ...and that excess is this part of the query's duration. */
#define NOTABLE_DELAY 0.05

typedef struct Line
{
	const Drill__RecordedOperator *described;
	const OperatorTotal *total;
	const char *id;
	int width;
	const MinorProfile *busiest;
	double skew;
	double excess; /* the busiest one's nanoseconds over the mean */
} Line;

static Line *
line_create(const MajorProfile *major, int number)
{
	Line *line = palloc0(sizeof *line);
	double mean;
	double most;

	line->described = major->described[number];
	line->total = &major->operators[number];
	line->id = psprintf("%02d-%02d", major->number, number);
	line->width = list_length(major->minors);
	line->busiest = linitial(major->minors);
	for_each_item (MinorProfile, minor, major->minors)
		if (minor->operators[number].nanoseconds > line->busiest->operators[number].nanoseconds)
			line->busiest = minor;

	mean = (double) line->total->nanoseconds / line->width;
	most = (double) line->busiest->operators[number].nanoseconds;
	line->skew = mean > 0 ? most / mean : 1;
	line->excess = most - mean;
	return line;
}

static int
compare_times(const ListCell *a, const ListCell *b)
{
	const Line *first = lfirst(a);
	const Line *second = lfirst(b);

	if (first->total->nanoseconds != second->total->nanoseconds)
		return first->total->nanoseconds < second->total->nanoseconds ? 1 : -1;
	return strcmp(first->id, second->id);
}

static List *
lines_by_time(const Profile *profile)
{
	List *lines = NIL;

	for_each_item (MajorProfile, major, profile->majors)
		for (int i = 0; i < major->operator_count && !major->in_backend; i++)
			lines = lappend(lines, line_create(major, i));
	list_sort(lines, compare_times);
	return lines;
}

static bool
is_skewed(const Profile *profile, const Line *line)
{
	return line->skew >= NOTABLE_SKEW &&
		   line->excess >= NOTABLE_DELAY * (double) profile->microseconds * 1000;
}

static double
spilled(const OperatorTotal *total)
{
	return (double) total_metric(total, METRIC_BYTES_SPILLED);
}

/* What a metric such as "Pages Skipped" counts, or a null pointer for any other. */
static char *
skipped_unit(const MetricTotal *metric)
{
	int length = (int) strlen(metric->name) - (int) strlen(SKIPPED);

	return length > 0 && strcmp(metric->name + length, SKIPPED) == 0
			   ? pnstrdup(metric->name, length)
			   : NULL;
}

/* Such as "3 files, 12 of 40 row groups"; empty if nothing was skipped. */
static char *
pruning(const OperatorTotal *total, const char *separator)
{
	StringInfoData out;

	initStringInfo(&out);
	for_each_item (MetricTotal, metric, total->metrics)
	{
		char *unit = skipped_unit(metric);

		/* Skipped files are not among the files, but skipped morsels are among the morsels. */
		uint64 all = unit && strcmp(unit, "Files") != 0 ? total_metric(total, unit) : 0;

		if (!unit || metric->value == 0)
			continue;
		for (char *letter = unit; *letter; letter++)
			*letter = (char) pg_ascii_tolower(*letter);
		appendStringInfo(&out, "%s%s%s%s %s", out.len > 0 ? separator : "",
						 html_count((double) metric->value), all > 0 ? " of " : "",
						 all > 0 ? html_count((double) all) : "", html_text(unit));
	}
	return out.data;
}

static char *
other_metrics(const OperatorTotal *total)
{
	StringInfoData out;

	initStringInfo(&out);
	for_each_item (MetricTotal, metric, total->metrics)
		if (!skipped_unit(metric) && strcmp(metric->name, METRIC_BYTES_SPILLED) != 0)
			appendStringInfo(
				&out, "%s%s: %s", out.len > 0 ? ", " : "", html_text(metric->name),
				(strstr(metric->name, "Bytes") ? html_bytes : html_count)((double) metric->value));
	return out.data;
}

static void
write_tile(StringInfo page, const char *title, const char *class, const char *headline,
		   const char *note)
{
	appendStringInfo(page, "<div id=%s class=\"%s\"><small>%s</small><b>%s</b>%s</div>\n", title,
					 class, title, headline, note);
}

static char *
line_name(const Line *line)
{
	return psprintf("%s %s", line->id, html_text(line->described->name));
}

void
page_findings(StringInfo page, const Profile *profile)
{
	const Line *skewed = NULL;
	const Line *spiller = NULL;
	const char *pruned = pruning(&profile->sum, ", ");

	for_each_item (Line, line, lines_by_time(profile))
	{
		if (is_skewed(profile, line) && (!skewed || line->excess > skewed->excess))
			skewed = line;
		if (spilled(line->total) > (spiller ? spilled(spiller->total) : 0))
			spiller = line;
	}

	appendStringInfoString(page, "<div class=tiles>\n");
	if (skewed)
		write_tile(page, "Skew", "warning", psprintf("%.1f times the mean", skewed->skew),
				   psprintf("%s on %s", line_name(skewed), html_text(skewed->busiest->worker)));
	else
		write_tile(page, "Skew", "", "None that matters", "");
	if (spiller)
		write_tile(page, "Spill", "warning", html_bytes(spilled(&profile->sum)),
				   psprintf("most by %s", line_name(spiller)));
	else
		write_tile(page, "Spill", "", "None", "");
	write_tile(page, "Pruning", pruned[0] ? "good" : "", pruned[0] ? pruned : "None",
			   pruned[0] ? "skipped without reading" : "");
	appendStringInfoString(page, "</div>\n");
}

static void
write_cell(StringInfo page, const char *class, const char *html)
{
	appendStringInfo(page, "<td class=\"%s\">%s", html[0] ? class : "", html);
}

static void
write_line(StringInfo page, const Profile *profile, const Line *line)
{
	const OperatorTotal *total = line->total;
	double percent = page_time_share(profile, total) * 100;

	appendStringInfo(page, "<tr><td>%s<td class=text>%s<small>%s</small><small>%s</small>",
					 line->id, html_text(line->described->name),
					 html_text(line->described->details), other_metrics(total));
	appendStringInfo(page, "<td>%s &middot; %.0f%%<div class=bar style=\"width:%.1f%%\"></div>",
					 html_duration((double) total->nanoseconds), percent, percent);
	write_cell(page, "", html_count((double) total->rows));
	write_cell(page, "faint", html_count(line->described->estimated_rows));
	write_cell(page, "", total->peak_memory > 0 ? html_bytes((double) total->peak_memory) : "");
	write_cell(page, is_skewed(profile, line) ? "warning" : "faint",
			   line->width > 1 ? psprintf("%.1f", line->skew) : "");
	write_cell(page, "warning", spilled(total) > 0 ? html_bytes(spilled(total)) : "");
	write_cell(page, "good", pruning(total, "<br>"));
	appendStringInfoChar(page, '\n');
}

void
page_operators(StringInfo page, const Profile *profile)
{
	appendStringInfoString(
		page,
		"<h2>Operators</h2><p>Time is summed over threads and workers. Memory is the most in "
		"one minor fragment. Skew is the longest time in one, over their mean.</p>\n"
		"<table id=operators><tr><th><th class=text>Operator<th style=\"min-width:120px\">Time"
		"<th>Rows<th>Estimate<th>Memory<th>Skew<th>Spilled<th>Skipped\n");
	for_each_item (Line, line, lines_by_time(profile))
		write_line(page, profile, line);
	appendStringInfoString(page, "</table>\n");
}
