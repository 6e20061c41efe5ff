#include "analysis/mpi/delays.h"

#include <sys/param.h>

enum {
	/// An actor remembers its last meeting with this many partners, and in this many groups.
	/// With any other it is compared from an earlier meeting of both.
	PARTNER_MEMORY = 32,
	GROUP_MEMORY = 4,
	/// The columns of a ledger: waiting, the minor activities, other threads, and the compared
	/// ones.
	COLUMN_WAITING = 0,
	COLUMN_MINOR = 1,
	COLUMN_THREADS = 2,
	FIRST_ACTIVITY_COLUMN = 3,
	MAX_COLUMNS = FIRST_ACTIVITY_COLUMN + MAX_COMPARED_ACTIVITIES,
	MAX_RECORD_BYTES = (5 + MAX_COLUMNS) * (1 + VARINT_MAX_BYTES),
};

/// An actor's accounts at a moment that it shared with others.
struct meeting {
	/// The same for all who met. 0 for none.
	uint64_t serial;
	/// The partner or the group.
	uint32_t with;
	uint64_t wait_count;
	/// By column.
	uint64_t *totals_ns;
};

typedef VEC(struct meeting) meeting_list;

/// Each wait of an actor from `first_wait` on causes `rate` times as much waiting elsewhere.
struct debt {
	uint64_t first_wait;
	double rate;
};

struct ledger {
	/// By column. They add up to the time on the job's clock.
	uint64_t *totals_ns;
	uint64_t wait_count;
	/// The part of its latest call that is in no column yet.
	uint8_t call_column;
	uint64_t call_left_ns;
	bool has_calls;
	meeting_list partners;
	meeting_list groups;
	VEC(struct debt) debts;
};

struct delays {
	const struct call_log *log;
	const uint32_t *places;
	const bool *is_helper;
	size_t column_count;
	/// By activity, and the reverse.
	uint8_t *columns;
	uint32_t activities[MAX_COLUMNS];
	/// By actor.
	struct ledger *ledgers;
	uint64_t meeting_count;
	/// The meeting that all actors have: the start, with empty accounts.
	struct meeting start;
	/// A record for each wait: waiter, late actor, duration, the late one's first wait since
	/// they met, its waiting since then, how many columns took it longer, and each of these
	/// with its excess.
	struct reel waits;
	struct spool spool;
};

static int compare_falling_time(const void *left, const void *right)
{
	const struct activity *a = *(const struct activity *const *)left;
	const struct activity *b = *(const struct activity *const *)right;
	return a->total_ns == b->total_ns ? COMPARE(a, b) : COMPARE(b->total_ns, a->total_ns);
}

static void choose_columns(struct delays *delays)
{
	const struct call_log *log = delays->log;
	AUTO(vec_release) VEC(const struct activity *) order = {0};
	VEC_FOREACH(activity, &log->activities)
		VEC_PUSH(&order, activity);
	VEC_SORT(&order, compare_falling_time);

	delays->columns = memory_new(order.count, sizeof(*delays->columns));
	delays->activities[COLUMN_MINOR] = ACTIVITY_MINOR;
	delays->activities[COLUMN_THREADS] = ACTIVITY_THREADS;
	delays->column_count = FIRST_ACTIVITY_COLUMN;
	VEC_FOREACH(chosen, &order) {
		uint32_t activity = *chosen - log->activities.items;
		delays->columns[activity] = COLUMN_MINOR;
		if (delays->column_count == MAX_COLUMNS)
			continue;
		delays->columns[activity] = delays->column_count;
		delays->activities[delays->column_count++] = activity;
	}
}

static uint64_t *new_totals(const struct delays *delays)
{
	return memory_new(delays->column_count, sizeof(uint64_t));
}

struct delays *delays_new(const struct call_log *log, const uint32_t *places, const bool *is_helper)
{
	struct delays *delays = memory_new(1, sizeof(*delays));
	delays->log = log;
	delays->places = places;
	delays->is_helper = is_helper;
	choose_columns(delays);
	delays->start.totals_ns = new_totals(delays);
	delays->ledgers = memory_new(log->threads.count, sizeof(*delays->ledgers));
	for (size_t i = 0; i < log->threads.count; i++)
		delays->ledgers[i].totals_ns = new_totals(delays);
	return delays;
}

void delays_call(struct delays *delays, uint32_t actor, const struct logged_call *call)
{
	struct ledger *ledger = &delays->ledgers[actor];
	ledger->totals_ns[ledger->call_column] += ledger->call_left_ns;
	ledger->call_column = delays->columns[call->activity];
	ledger->call_left_ns = call->leave_ns - call->enter_ns;
	if (LIKELY(ledger->has_calls)) {
		const struct activity_span *spans = logged_call_spans(call);
		for (const struct activity_span *span = spans; span < spans + call->span_count;
		     span++)
			ledger->totals_ns[delays->columns[span->activity]] += span->duration_ns;
		return;
	}
	// MPI_Init evens out whatever came before it.
	bool is_init = delays->log->activities.items[call->activity].role == ROLE_MPI_INIT;
	ledger->totals_ns[is_init ? ledger->call_column : delays->columns[ACTIVITY_UNTRACED]] =
		call->enter_ns;
	ledger->has_calls = true;
}

static struct meeting *find_meeting(const meeting_list *meetings, uint32_t with)
{
	VEC_FOREACH(meeting, meetings)
		if (meeting->with == with)
			return meeting;
	return NULL;
}

/// One meeting, as each of two actors has it.
struct common_ground {
	const struct meeting *waiter;
	const struct meeting *late;
};

static void prefer_later(struct common_ground *best, const struct meeting *waiter,
			 const struct meeting *late)
{
	if (waiter && late && waiter->serial == late->serial && late->serial > best->late->serial)
		*best = (struct common_ground){waiter, late};
}

static struct common_ground last_meeting(const struct delays *delays, const struct wait_state *wait)
{
	const struct ledger *waiter = &delays->ledgers[wait->waiter];
	const struct ledger *late = &delays->ledgers[wait->late];
	struct common_ground best = {&delays->start, &delays->start};
	prefer_later(&best, find_meeting(&waiter->partners, wait->late),
		     find_meeting(&late->partners, wait->waiter));
	VEC_FOREACH(meeting, &waiter->groups)
		prefer_later(&best, meeting, find_meeting(&late->groups, meeting->with));
	return best;
}

/// Takes the place of the last meeting with the same, or once `limit` are kept, of the oldest.
static void remember(const struct delays *delays, const struct ledger *ledger,
		     meeting_list *meetings, size_t limit, uint32_t with)
{
	struct meeting *meeting = find_meeting(meetings, with);
	if (!meeting && meetings->count < limit) {
		VEC_PUSH(meetings, (struct meeting){.totals_ns = new_totals(delays)});
		meeting = &VEC_LAST(meetings);
	} else if (!meeting) {
		meeting = meetings->items;
		VEC_FOREACH(other, meetings)
			if (other->serial < meeting->serial)
				meeting = other;
	}
	meeting->serial = delays->meeting_count;
	meeting->with = with;
	meeting->wait_count = ledger->wait_count;
	memcpy(meeting->totals_ns, ledger->totals_ns, delays->column_count * sizeof(uint64_t));
}

static void record_wait(struct delays *delays, const struct wait_state *wait)
{
	const uint64_t *waiter_ns = delays->ledgers[wait->waiter].totals_ns;
	const uint64_t *late_ns = delays->ledgers[wait->late].totals_ns;
	struct common_ground met = last_meeting(delays, wait);
	// Only the threads that initialise MPI start together.
	bool are_strangers = met.late == &delays->start &&
			     (delays->is_helper[wait->waiter] || delays->is_helper[wait->late]);

	uint8_t *out = reel_begin_record(&delays->waits, &delays->spool, MAX_RECORD_BYTES);
	out = varint_encode(out, wait->waiter);
	out = varint_encode(out, wait->late);
	out = varint_encode(out, wait->duration_ns);
	out = varint_encode(out, met.late->wait_count);
	out = varint_encode(out, late_ns[COLUMN_WAITING] - met.late->totals_ns[COLUMN_WAITING]);
	uint8_t *count = out++;
	*count = 0;
	for (size_t column = 0; column < delays->column_count; column++) {
		uint64_t of_late_ns = late_ns[column] - met.late->totals_ns[column];
		uint64_t of_waiter_ns = waiter_ns[column] - met.waiter->totals_ns[column];
		if (of_late_ns <= of_waiter_ns)
			continue;
		bool is_idle = delays->is_helper[wait->late] &&
			       column == delays->columns[ACTIVITY_UNTRACED];
		*out++ = is_idle || are_strangers ? COLUMN_THREADS : (uint8_t)column;
		out = varint_encode(out, of_late_ns - of_waiter_ns);
		++*count;
	}
	reel_end_record(&delays->waits, out);
}

void delays_wait(struct delays *delays, const struct wait_state *wait)
{
	struct ledger *waiter = &delays->ledgers[wait->waiter];
	struct ledger *late = &delays->ledgers[wait->late];
	record_wait(delays, wait);
	waiter->totals_ns[COLUMN_WAITING] += wait->duration_ns;
	waiter->call_left_ns -= wait->duration_ns;
	waiter->wait_count++;
	if (!wait_is_between_two(wait->kind))
		return;
	delays->meeting_count++;
	remember(delays, waiter, &waiter->partners, PARTNER_MEMORY, wait->late);
	remember(delays, late, &late->partners, PARTNER_MEMORY, wait->waiter);
}

void delays_meeting(struct delays *delays, uint32_t group, const uint32_t *actors, size_t count)
{
	delays->meeting_count++;
	for (size_t i = 0; i < count; i++) {
		struct ledger *ledger = &delays->ledgers[actors[i]];
		remember(delays, ledger, &ledger->groups, GROUP_MEMORY, group);
	}
}

struct recorded_wait {
	uint32_t waiter;
	uint32_t late;
	double duration_ns;
	uint64_t first_wait;
	double late_waiting_ns;
	/// Its range among the block's excesses, and their sum.
	size_t first_excess;
	size_t end_excess;
	double sum_ns;
};

struct excess {
	uint8_t column;
	double time_ns;
};

/// One block of records, ready to be taken in reverse.
struct wait_block {
	VEC(struct recorded_wait) waits;
	VEC(struct excess) excesses;
	struct buffer storage;
};

static void wait_block_release(struct wait_block *block)
{
	vec_release(&block->waits);
	vec_release(&block->excesses);
	buffer_release(&block->storage);
}

static void load_block(struct delays *delays, size_t index, struct wait_block *block)
{
	struct cursor stored =
		reel_read_block(&delays->waits, &delays->spool, index, &block->storage);
	block->waits.count = 0;
	block->excesses.count = 0;
	for (const uint8_t *in = stored.bytes; in && in < stored.bytes + stored.size;) {
		struct recorded_wait wait = {.first_excess = block->excesses.count};
		wait.waiter = reel_take_varint(&in);
		wait.late = reel_take_varint(&in);
		wait.duration_ns = (double)reel_take_varint(&in);
		wait.first_wait = reel_take_varint(&in);
		wait.late_waiting_ns = (double)reel_take_varint(&in);
		for (uint8_t count = *in++; count > 0; count--) {
			uint8_t column = *in++;
			double time_ns = (double)reel_take_varint(&in);
			VEC_PUSH(&block->excesses, (struct excess){column, time_ns});
			wait.sum_ns += time_ns;
		}
		wait.end_excess = block->excesses.count;
		VEC_PUSH(&block->waits, wait);
	}
}

/// Steps back over the actor's last wait, and returns the sum of the rates that apply to it.
static double take_last_wait(struct ledger *ledger)
{
	uint64_t index = --ledger->wait_count;
	double rate = 0;
	size_t kept = 0;
	VEC_FOREACH(debt, &ledger->debts) {
		rate += debt->rate;
		if (debt->first_wait < index)
			ledger->debts.items[kept++] = *debt;
	}
	ledger->debts.count = kept;
	return rate;
}

static void add_debt(struct ledger *ledger, struct debt debt)
{
	VEC_FOREACH(other, &ledger->debts) {
		if (other->first_wait == debt.first_wait) {
			other->rate += debt.rate;
			return;
		}
	}
	VEC_PUSH(&ledger->debts, debt);
}

/// `costs` is [actors][columns].
static void charge(struct delays *delays, const struct recorded_wait *wait,
		   const struct excess *excesses, struct delay_cost *costs)
{
	double indirect_ns = wait->duration_ns * take_last_wait(&delays->ledgers[wait->waiter]);
	struct delay_cost *row = &costs[wait->late * delays->column_count];
	// Only clocks that step can make an actor late that took longer for nothing.
	if (wait->first_excess == wait->end_excess) {
		row[COLUMN_MINOR].direct_ns += wait->duration_ns;
		row[COLUMN_MINOR].indirect_ns += indirect_ns;
	}
	for (size_t i = wait->first_excess; i < wait->end_excess; i++) {
		double share = excesses[i].time_ns / wait->sum_ns;
		if (excesses[i].column == COLUMN_WAITING) {
			double passed_on_ns = share * (wait->duration_ns + indirect_ns);
			add_debt(&delays->ledgers[wait->late],
				 (struct debt){wait->first_wait,
					       passed_on_ns / wait->late_waiting_ns});
		} else {
			row[excesses[i].column].direct_ns += share * wait->duration_ns;
			row[excesses[i].column].indirect_ns += share * indirect_ns;
		}
	}
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static size_t count_places(const struct delays *delays)
{
	size_t count = 0;
	for (size_t actor = 0; actor < delays->log->threads.count; actor++)
		if (delays->places[actor] != NO_INDEX)
			count = MAX(count, delays->places[actor] + 1);
	return count;
}

/// By place: each rank's time in a column beyond that of the median rank. The caller frees it.
static uint64_t *find_rank_excesses(const struct delays *delays, size_t column, size_t place_count)
{
	size_t actor_count = delays->log->threads.count;
	uint64_t *times_ns = memory_new(place_count, sizeof(*times_ns));
	AUTO(memory_release) bool *has_actor = memory_new(place_count, sizeof(*has_actor));
	for (size_t actor = 0; actor < actor_count; actor++) {
		if (delays->places[actor] == NO_INDEX)
			continue;
		times_ns[delays->places[actor]] += delays->ledgers[actor].totals_ns[column];
		has_actor[delays->places[actor]] = true;
	}

	AUTO(vec_release) VEC(uint64_t) sorted_ns = {0};
	for (size_t place = 0; place < place_count; place++)
		if (has_actor[place])
			VEC_PUSH(&sorted_ns, times_ns[place]);
	VEC_SORT(&sorted_ns, compare_times);
	uint64_t median_ns = sorted_ns.count ? sorted_ns.items[(sorted_ns.count - 1) / 2] : 0;
	for (size_t place = 0; place < place_count; place++)
		times_ns[place] -= MIN(times_ns[place], median_ns);
	return times_ns;
}

static void list_costs(const struct delays *delays, const struct delay_cost *costs,
		       delay_cost_list *out)
{
	size_t place_count = count_places(delays);
	for (size_t column = COLUMN_MINOR; column < delays->column_count; column++) {
		AUTO(memory_release)
		uint64_t *excesses_ns = find_rank_excesses(delays, column, place_count);
		for (uint32_t actor = 0; actor < delays->log->threads.count; actor++) {
			struct delay_cost cost = costs[actor * delays->column_count + column];
			if (cost.direct_ns == 0)
				continue;
			cost.actor = actor;
			cost.activity = delays->activities[column];
			cost.excess_ns = excesses_ns[delays->places[actor]];
			excesses_ns[delays->places[actor]] = 0;
			VEC_PUSH(out, cost);
		}
	}
}

struct error *delays_finish(struct delays *delays, delay_cost_list *out)
{
	AUTO(memory_release)
	struct delay_cost *costs =
		memory_new(delays->log->threads.count * delays->column_count, sizeof(*costs));
	AUTO(wait_block_release) struct wait_block block = {0};
	reel_finish(&delays->waits, &delays->spool);
	for (size_t index = delays->waits.blocks.count; index-- > 0;) {
		load_block(delays, index, &block);
		for (size_t i = block.waits.count; i-- > 0;)
			charge(delays, &block.waits.items[i], block.excesses.items, costs);
	}
	list_costs(delays, costs, out);
	return spool_take_failure(&delays->spool);
}

static void meetings_release(meeting_list *meetings)
{
	VEC_FOREACH(meeting, meetings)
		free(meeting->totals_ns);
	vec_release(meetings);
}

void delays_free(struct delays *delays)
{
	for (size_t i = 0; i < delays->log->threads.count; i++) {
		struct ledger *ledger = &delays->ledgers[i];
		free(ledger->totals_ns);
		meetings_release(&ledger->partners);
		meetings_release(&ledger->groups);
		vec_release(&ledger->debts);
	}
	free(delays->ledgers);
	free(delays->columns);
	free(delays->start.totals_ns);
	reel_release(&delays->waits);
	spool_release(&delays->spool);
	free(delays);
}
