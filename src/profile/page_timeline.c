/*
 * page_timeline.c
 *		Draws when each minor fragment was alive and at work, by worker.
 */
#include "postgres.h"

#include <math.h>

#include "plan/each.h"
#include "profile/page.h"

#define LABEL_WIDTH 210
#define PLOT_WIDTH 850
#define NOTE_WIDTH 80
#define AXIS_HEIGHT 20
#define LINE_HEIGHT 14
#define BAR_HEIGHT 11
#define WORKER_GAP 8
#define WORKER_CHARACTERS 22
#define TICKS 5

/* With more minor fragments than this, the busiest are drawn. */
#define MOST_LINES 1000

typedef struct Timeline
{
	const Profile *profile;
	List *minors;		/* in the order of their lines */
	double nanoseconds; /* that the plot spans */
} Timeline;

static int
compare_work(const ListCell *a, const ListCell *b)
{
	uint64 first = ((const MinorProfile *) lfirst(a))->sum.nanoseconds;
	uint64 second = ((const MinorProfile *) lfirst(b))->sum.nanoseconds;

	return (first < second) - (first > second);
}

static int
compare_places(const ListCell *a, const ListCell *b)
{
	const MinorProfile *first = lfirst(a);
	const MinorProfile *second = lfirst(b);
	int order = strcmp(first->worker, second->worker);

	if (order != 0)
		return order;
	return first->major != second->major ? first->major - second->major
										 : first->number - second->number;
}

static double
start_of(const Timeline *timeline, const MinorProfile *minor)
{
	return (double) profile_minor_start_microseconds(timeline->profile, minor) * 1000;
}

static Timeline
timeline_create(const Profile *profile)
{
	Timeline timeline = {profile, NIL, (double) Max(profile->microseconds, 1) * 1000};

	for_each_item (MajorProfile, major, profile->majors)
		if (!major->in_backend)
			timeline.minors = list_concat(timeline.minors, major->minors);
	list_sort(timeline.minors, compare_work);
	timeline.minors = list_truncate(timeline.minors, MOST_LINES);
	list_sort(timeline.minors, compare_places);
	return timeline;
}

static void
write_span(StringInfo out, const Timeline *timeline, int top, double start, double length,
		   const char *attributes)
{
	double scale = PLOT_WIDTH / timeline->nanoseconds;
	double left = fmin(start * scale, PLOT_WIDTH);

	appendStringInfo(out, "<rect x=%.1f y=%d width=%.1f height=%d %s></rect>", LABEL_WIDTH + left,
					 top, fmax(fmin(length * scale, PLOT_WIDTH - left), 1), BAR_HEIGHT, attributes);
}

static void
write_bar(StringInfo out, const Timeline *timeline, const MinorProfile *minor, int top)
{
	const Drill__FragmentStatus *status = minor->status;
	double start = start_of(timeline, minor);
	double step = (double) status->activity_step;

	write_span(out, timeline, top, start, (double) status->elapsed, "class=alive");
	for (size_t i = 0; i < status->n_activity; i++)
	{
		double share = fmin(status->activity[i] / 100.0 / Max(status->threads, 1), 1);

		if (share > 0)
			write_span(out, timeline, top, start + (double) i * step, step,
					   psprintf("class=busy opacity=%.2f", 0.1 + 0.9 * share));
	}
}

static void
write_minor(StringInfo out, const Timeline *timeline, const MinorProfile *minor, int top)
{
	int baseline = top + BAR_HEIGHT - 1;

	appendStringInfo(out,
					 "<g class=minor><title>%s, %s rows, %s of memory</title>"
					 "<text class=faint x=%d y=%d text-anchor=end>%02d-%02d</text>",
					 profile_minor_state_name(timeline->profile, minor),
					 html_count((double) minor->sum.rows),
					 html_bytes((double) minor->sum.peak_memory), LABEL_WIDTH - 6, baseline,
					 minor->major, minor->number);
	if (minor->status)
		write_bar(out, timeline, minor, top);
	appendStringInfo(out, "<text class=faint x=%d y=%d text-anchor=end>%s</text></g>\n",
					 LABEL_WIDTH + PLOT_WIDTH + NOTE_WIDTH - 2, baseline,
					 minor->status ? html_duration((double) minor->sum.nanoseconds) : "no report");
}

/* Returns the height that they take. */
static int
write_lines(StringInfo out, const Timeline *timeline)
{
	const char *worker = NULL;
	int top = AXIS_HEIGHT - WORKER_GAP;

	for_each_item (MinorProfile, minor, timeline->minors)
	{
		if (!worker || strcmp(worker, minor->worker) != 0)
		{
			worker = minor->worker;
			top += WORKER_GAP;
			appendStringInfo(out,
							 "<text class=worker y=%d font-weight=600><title>%s</title>%s</text>\n",
							 top + BAR_HEIGHT - 1, html_text(worker),
							 html_short_text(worker, WORKER_CHARACTERS));
		}
		write_minor(out, timeline, minor, top);
		top += LINE_HEIGHT;
	}
	return top;
}

static void
write_axis(StringInfo page, const Timeline *timeline, int height)
{
	for (int tick = 0; tick <= TICKS; tick++)
	{
		int x = LABEL_WIDTH + PLOT_WIDTH * tick / TICKS;

		appendStringInfo(page,
						 "<path class=grid d=\"M%d %dV%d\"/><text class=faint x=%d y=11 "
						 "text-anchor=middle>%s</text>\n",
						 x, AXIS_HEIGHT - 4, height, x,
						 tick == 0 ? "0" : html_duration(timeline->nanoseconds * tick / TICKS));
	}
}

void
page_timeline(StringInfo page, const Profile *profile)
{
	Timeline timeline = timeline_create(profile);
	StringInfoData lines;
	int height;

	initStringInfo(&lines);
	height = write_lines(&lines, &timeline);
	appendStringInfo(
		page,
		"<h2>Timeline</h2><p>%s is grey while it waits, and the darker the more of its "
		"worker's threads it has. Its work is on the right.</p>\n"
		"<div class=wide><svg id=timeline width=%d height=%d shape-rendering=crispEdges>\n",
		list_length(timeline.minors) < MOST_LINES
			? "A minor fragment"
			: psprintf("Each of the %d busiest minor fragments", MOST_LINES),
		LABEL_WIDTH + PLOT_WIDTH + NOTE_WIDTH, height);
	write_axis(page, &timeline, height);
	appendStringInfo(page, "%s</svg></div>\n", lines.data);
}
