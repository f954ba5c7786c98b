/*
 * agenda.c
 *		The tasks of a spilled join that no lane has taken yet.
 *
 * The newest goes first, so that a part's own parts are gone before the next is dealt.
 */
#include <pthread.h>

#include "operator/fragment.h"
#include "operator/join/spill.h"

/* Only keys made to collide get this deep. */
#define MOST_DEPTH 16

struct Agenda
{
	Operator *self;
	pthread_mutex_t lock; /* guards the rest */
	JoinTask *tasks;
	int promises;
};

Agenda *
join_agenda_create(Operator *self)
{
	Agenda *agenda = MEMORY_NEW(self->memory, Agenda, 1);

	*agenda = (Agenda){self, PTHREAD_MUTEX_INITIALIZER, NULL, 1};
	return agenda;
}

Progress
join_agenda_take(Agenda *agenda, JoinTask *out)
{
	Progress progress = PROGRESS_MORE;
	JoinTask *task;

	pthread_mutex_lock(&agenda->lock);
	task = agenda->tasks;
	if (task)
	{
		*out = *task;
		agenda->tasks = task->next;
		agenda->promises++;
	}
	else
		progress = agenda->promises > 0 ? PROGRESS_WAIT : PROGRESS_DONE;
	pthread_mutex_unlock(&agenda->lock);
	memory_free(task);
	return progress;
}

void
join_agenda_settle(Agenda *agenda)
{
	pthread_mutex_lock(&agenda->lock);
	agenda->promises--;
	pthread_mutex_unlock(&agenda->lock);
	fragment_wake(agenda->self->fragment);
}

static void
add_task(Agenda *agenda, const JoinTask *task)
{
	JoinTask *copy = MEMORY_NEW(agenda->self->memory, JoinTask, 1);

	*copy = *task;
	pthread_mutex_lock(&agenda->lock);
	copy->next = agenda->tasks;
	agenda->tasks = copy;
	pthread_mutex_unlock(&agenda->lock);
}

static TaskInput
whole_part(SpilledPart *part)
{
	return (TaskInput){part, 0, spill_block_count(part->file)};
}

static bool
can_give_rows(const JoinRules *rules, size_t left_rows, size_t right_rows)
{
	return (left_rows > 0 && (right_rows > 0 || leftovers_have_unmatched(rules->left))) ||
		   (right_rows > 0 && leftovers_have_unmatched(rules->right));
}

void
join_agenda_add_deal(Agenda *agenda, const Deal *deal, size_t dealt_rows)
{
	const Join *join = agenda->self->state;

	for (uint32_t i = 0; i < deal->count; i++)
	{
		SpilledPart *left = deal->parts[JOIN_LEFT][i];
		SpilledPart *right = deal->parts[JOIN_RIGHT][i];
		JoinTask task = {.inputs = {whole_part(left), whole_part(right)},
						 .depth = deal->depth,
						 .can_share = true};

		/* A part that got nearly all the rows is mostly one key. */
		task.can_split =
			join_can_hash(join) && deal->depth < MOST_DEPTH && right->rows < dealt_rows / 16 * 15;
		if (can_give_rows(&join->rules, left->rows, right->rows))
			add_task(agenda, &task);
		else
			join_task_release(&task);
	}
}

/* A side can be cut anywhere if the other's rows need not know of all their matches. */
bool
join_agenda_share(Agenda *agenda, const JoinTask *task)
{
	const JoinRules *rules = &((const Join *) agenda->self->state)->rules;
	JoinSide side = rules->left == LEFTOVERS_NONE ? JOIN_RIGHT : JOIN_LEFT;
	size_t blocks = task->inputs[side].end;
	size_t shares = MIN(blocks, (size_t) agenda->self->lanes);

	if (!task->can_share || shares < 2 || (side == JOIN_LEFT && rules->right != LEFTOVERS_NONE))
		return false;
	for (size_t i = 0; i < shares; i++)
	{
		JoinTask share = {.inputs = {task->inputs[JOIN_LEFT], task->inputs[JOIN_RIGHT]}};

		share.inputs[side].first = blocks * i / shares;
		share.inputs[side].end = blocks * (i + 1) / shares;
		share.inputs[JOIN_LEFT].part->holders++;
		share.inputs[JOIN_RIGHT].part->holders++;
		add_task(agenda, &share);
	}
	join_task_release(task);
	return true;
}

SpillReader
join_task_reader(const JoinTask *task, const Join *join, JoinSide side, Memory *memory)
{
	const TaskInput *input = &task->inputs[side];
	SpillReader reader =
		side == JOIN_LEFT
			? spill_reader(input->part->file, join->types, join->left_width, memory)
			: spill_reader(input->part->file, join->table_types, join->table_width, memory);

	reader.next = input->first;
	reader.end = input->end;
	return reader;
}

void
join_task_release(const JoinTask *task)
{
	spilled_part_release(task->inputs[JOIN_LEFT].part);
	spilled_part_release(task->inputs[JOIN_RIGHT].part);
}
