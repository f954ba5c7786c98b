/*
 * page_graph.c
 *		Draws the major fragments, with the rows and bytes that pass between them.
 *
 * The Screen is at the top.  Each leaf has a column, and any other fragment is
 * centred over those of its senders that no earlier fragment reads.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "plan/each.h"
#include "profile/page.h"

#define BOX_WIDTH 204
#define BOX_HEIGHT 56
#define COLUMN_WIDTH 220
#define LEVEL_HEIGHT 104
#define LINE_CHARACTERS 28

typedef struct Box
{
	List *senders; /* their numbers, left input first */
	int level;
	bool is_placed;
	double middle;
} Box;

typedef struct Graph
{
	const Profile *profile;
	Box *boxes; /* by major fragment */
	int columns;
	int levels;
} Graph;

static void
sink_senders(Graph *graph, const Box *box)
{
	ListCell *cell;

	check_stack_depth();
	graph->levels = Max(graph->levels, box->level + 1);
	foreach (cell, box->senders)
	{
		Box *sender = &graph->boxes[lfirst_int(cell)];

		if (sender->level <= box->level)
		{
			sender->level = box->level + 1;
			sink_senders(graph, sender);
		}
	}
}

static void
place(Graph *graph, Box *box)
{
	int first = graph->columns;
	ListCell *cell;

	box->is_placed = true;
	foreach (cell, box->senders)
		if (!graph->boxes[lfirst_int(cell)].is_placed)
			place(graph, &graph->boxes[lfirst_int(cell)]);
	graph->columns = Max(graph->columns, first + 1);
	box->middle = (first + graph->columns) / 2.0 * COLUMN_WIDTH;
}

static Graph
graph_create(const Profile *profile)
{
	Graph graph = {profile, palloc0(list_length(profile->majors) * sizeof(Box)), 0, 0};

	for_each_item (MajorProfile, major, profile->majors)
	{
		Box *box = &graph.boxes[major->number];

		for (int i = major->operator_count - 1; i > 0; i--)
			if (major->described[i]->has_sending_major)
				box->senders =
					list_append_unique_int(box->senders, (int) major->described[i]->sending_major);
	}
	sink_senders(&graph, graph.boxes);
	place(&graph, graph.boxes);
	return graph;
}

static int
box_top(const Box *box)
{
	return box->level * LEVEL_HEIGHT + 1;
}

static double
bytes_sent(const OperatorTotal *total)
{
	return (double) total_metric(total, METRIC_BYTES_SENT);
}

static void
write_edges(StringInfo page, const Graph *graph, const Box *box)
{
	int bottom = box_top(box) + BOX_HEIGHT;
	int bend = bottom + (LEVEL_HEIGHT - BOX_HEIGHT) / 2;
	ListCell *cell;

	foreach (cell, box->senders)
	{
		const Box *from = &graph->boxes[lfirst_int(cell)];
		const MajorProfile *sender = list_nth(graph->profile->majors, lfirst_int(cell));
		double share = bytes_sent(&sender->sum) / fmax(bytes_sent(&graph->profile->sum), 1);

		appendStringInfo(
			page, "<path class=edge stroke-width=%.1f d=\"M%.0f %dC%.0f %d %.0f %d %.0f %d\"/>\n",
			1 + 7 * sqrt(share), from->middle, box_top(from), from->middle, bottom + 8, box->middle,
			bend, box->middle, bottom);
	}
}

/* The table that it mainly reads, or else the operator that took longest. */
static const char *
main_work(const MajorProfile *major)
{
	int longest = 1;
	const Drill__RecordedOperator *scan = NULL;

	if (major->number == 0)
		return major->described[0]->name;
	for (int i = 1; i < major->operator_count; i++)
	{
		if (major->operators[i].nanoseconds > major->operators[longest].nanoseconds)
			longest = i;
		if (major->described[i]->table &&
			(!scan || major->described[i]->table_rows > scan->table_rows))
			scan = major->described[i];
	}
	return scan ? psprintf("%s: %s", scan->table, major->described[longest]->name)
				: major->described[longest]->name;
}

static void
write_line(StringInfo page, const Box *box, int baseline, const char *attributes, const char *html)
{
	appendStringInfo(page, "<text x=%.0f y=%d text-anchor=middle %s>%s</text>", box->middle,
					 box_top(box) + baseline, attributes, html);
}

static void
write_box(StringInfo page, const Graph *graph, const MajorProfile *major)
{
	const Box *box = &graph->boxes[major->number];
	double share = page_time_share(graph->profile, &major->sum);

	appendStringInfoString(page, "<g class=fragment><title>");
	for (int i = 0; i < major->operator_count; i++)
		appendStringInfo(page, "%02d-%02d %s\n", major->number, i,
						 html_text(major->described[i]->name));
	appendStringInfo(page,
					 "</title><rect class=node x=%.0f y=%d width=%d height=%d rx=6 "
					 "fill=\"hsl(211,75%%,%.0f%%)\"></rect>",
					 box->middle - BOX_WIDTH / 2.0, box_top(box), BOX_WIDTH, BOX_HEIGHT,
					 98 - 24 * share);
	write_line(page, box, 17, "font-weight=600",
			   major->in_backend
				   ? psprintf("%02d in the backend", major->number)
				   : psprintf("%02d &times; %d &middot; %s &middot; %.0f%%", major->number,
							  list_length(major->minors),
							  html_duration((double) major->sum.nanoseconds), share * 100));
	write_line(page, box, 33, "", html_short_text(main_work(major), LINE_CHARACTERS));
	if (major->number > 0)
	{
		write_line(page, box, 49, "class=faint", html_text(major->described[0]->name));
		write_line(page, box, -8, "class=label",
				   psprintf("%s rows &middot; %s", html_count((double) major->sum.rows),
							html_bytes(bytes_sent(&major->sum))));
	}
	appendStringInfoString(page, "</g>\n");
}

void
page_graph(StringInfo page, const Profile *profile)
{
	Graph graph = graph_create(profile);

	appendStringInfo(page,
					 "<h2>Fragments</h2><p>Rows flow upwards. Each box gives a major fragment's "
					 "number, its width and its part of the work.</p>\n"
					 "<div class=wide><svg id=graph width=%d height=%d>\n",
					 graph.columns * COLUMN_WIDTH,
					 (graph.levels - 1) * LEVEL_HEIGHT + BOX_HEIGHT + 2);
	for (int i = 0; i < list_length(profile->majors); i++)
		write_edges(page, &graph, &graph.boxes[i]);
	for_each_item (MajorProfile, major, profile->majors)
		write_box(page, &graph, major);
	appendStringInfoString(page, "</svg></div>\n");
}
