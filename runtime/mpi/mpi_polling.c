#include "mpi_polling.h"

#include "ring.h"

/// A tick is a third of a nanosecond to a whole one. Nothing here needs to know more closely.
enum {
	/// Two readings of the clock are under a hundredth of a window of this length.
	SHORT_WINDOW_TICKS = 20000,
	/// Windows grow after this many short ones, and shrink to one poll after a long one. A rank
	/// that keeps losing its CPU inside polls therefore has each of them timed.
	SHORT_WINDOWS_TO_GROW = 8,
	LONG_WINDOW_TICKS = 8 * SHORT_WINDOW_TICKS,
	MAX_STRIDE = 255,
	QUICK_POLL_TICKS = 100,
	/// A thread that has spent this long on little but polls is spinning. A pause of less than
	/// the second length is then taken for preemption, not for work.
	SPINNING_TICKS = 300000,
	PREEMPTION_TICKS = 300000000,
	SPINNING_SHARE_DIVISOR = 4,
	/// Fruitless polls get a region once they add up to this.
	LEAST_REGION_TICKS = 30000,
};

struct mpi_function *mpi_poll_functions[POLL_KIND_COUNT];
_Thread_local struct mpi_poll mpi_polls[POLL_KIND_COUNT];

/// When the first poll since the last record began, or 0.
static _Thread_local uint64_t first_poll_ticks;
static _Thread_local uint64_t events_at_last_fruit;
/// The least that reading the clock has taken, which is part of the time of every timed poll.
static _Thread_local uint64_t reading_ticks = UINT64_MAX;

static uint64_t lesser(uint64_t first, uint64_t second)
{
	return first < second ? first : second;
}

/// A thread may move to a processor whose counter is a little behind.
static uint64_t ticks_between(uint64_t earlier, uint64_t later)
{
	return later > earlier ? later - earlier : 0;
}

static uint64_t count_events(void)
{
	return ring_is_claimed() ? this_thread.ring->head : 0;
}

bool mpi_polls_have_news(void)
{
	return count_events() != events_at_last_fruit;
}

static uint32_t region_of(const struct mpi_poll *poll)
{
	return mpi_function_region(mpi_poll_functions[poll - mpi_polls]);
}

/// Estimates how much of a stretch went to `count` polls that were not timed.
static uint64_t estimate(const struct mpi_poll *poll, uint64_t stretch_ticks, uint64_t count)
{
	bool is_spinning = poll->dense_ticks >= SPINNING_TICKS &&
			   poll->dense_polled_ticks >= poll->dense_ticks / SPINNING_SHARE_DIVISOR;
	const uint64_t whole = 1024;
	if (is_spinning && stretch_ticks >= LONG_WINDOW_TICKS && stretch_ticks <= PREEMPTION_TICKS)
		return stretch_ticks * (whole * poll->dense_polled_ticks / poll->dense_ticks) /
		       whole;
	// Less between two polls than a reading of the clock takes is the loop itself, not work.
	if (stretch_ticks <= count * poll->typical_ticks)
		return stretch_ticks;
	return count * ticks_between(reading_ticks, poll->typical_ticks);
}

static void choose_stride(struct mpi_poll *poll, uint64_t window_ticks)
{
	poll->short_windows = window_ticks < SHORT_WINDOW_TICKS ? poll->short_windows + 1 : 0;
	if (window_ticks >= LONG_WINDOW_TICKS) {
		poll->stride = 0;
	} else if (poll->short_windows >= SHORT_WINDOWS_TO_GROW) {
		poll->stride = (uint32_t)lesser(2 * poll->stride + 1, MAX_STRIDE);
		poll->short_windows = 0;
	}
}

/// Adds up the window so far. Returns the time of its last poll, if that was timed.
static uint64_t close_window(struct mpi_poll *poll, uint64_t now_ticks)
{
	bool is_timed = poll->begin_ticks != 0;
	uint64_t last_ticks = is_timed ? ticks_between(poll->begin_ticks, now_ticks) : 0;
	if (!first_poll_ticks)
		first_poll_ticks = poll->begin_ticks;
	// One slow poll says nothing about the others.
	if (is_timed)
		poll->typical_ticks =
			lesser(last_ticks, 2 * poll->typical_ticks + QUICK_POLL_TICKS);

	uint64_t window_ticks = poll->end_ticks ? ticks_between(poll->end_ticks, now_ticks) : 0;
	uint64_t polled_ticks = last_ticks + estimate(poll, ticks_between(last_ticks, window_ticks),
						      poll->window_polls - is_timed);
	poll->polled_ticks += polled_ticks;
	if (poll->end_ticks && window_ticks < LONG_WINDOW_TICKS) {
		poll->dense_ticks += window_ticks;
		poll->dense_polled_ticks += polled_ticks;
	}
	if (poll->end_ticks && is_timed)
		choose_stride(poll, window_ticks);

	poll->uncounted += poll->window_polls;
	poll->window_polls = 0;
	poll->begin_ticks = 0;
	poll->end_ticks = now_ticks;
	return last_ticks;
}

static void count_polls(struct mpi_poll *poll, uint64_t kept)
{
	if (poll->uncounted > kept)
		session->regions.merged_calls[region_of(poll)] += poll->uncounted - kept;
	poll->uncounted = lesser(poll->uncounted, kept);
}

/// The region counts as one of the polls.
static bool open_region(struct mpi_poll *poll, uint64_t ticks)
{
	uint32_t region = region_of(poll);
	bool is_open = region != NO_REGION && ring_record_earlier(WIRE_REGION_OPEN, region, ticks);
	poll->uncounted -= is_open;
	poll->polled_ticks = 0;
	return is_open;
}

static bool deserves_region(const struct mpi_poll *poll, const struct mpi_poll *fruitful)
{
	return poll == fruitful ||
	       (poll->uncounted > 0 && poll->polled_ticks >= LEAST_REGION_TICKS);
}

/// Has the next poll timed, as the first of a new series.
static void end_series(struct mpi_poll *poll)
{
	count_polls(poll, 0);
	poll->left = 0;
	poll->end_ticks = 0;
	poll->dense_ticks = 0;
	poll->dense_polled_ticks = 0;
}

void mpi_polls_record(struct mpi_poll *fruitful)
{
	uint64_t now_ticks = session_ticks();
	uint64_t total_ticks = 0;
	for (struct mpi_poll *poll = mpi_polls; poll < mpi_polls + POLL_KIND_COUNT; poll++) {
		if (poll->window_polls > 0)
			close_window(poll, now_ticks);
		if (deserves_region(poll, fruitful))
			total_ticks += poll->polled_ticks;
	}

	uint64_t ticks =
		now_ticks - lesser(total_ticks, ticks_between(first_poll_ticks, now_ticks));
	for (struct mpi_poll *poll = mpi_polls; poll < mpi_polls + POLL_KIND_COUNT; poll++) {
		if (poll == fruitful || !poll->end_ticks)
			continue;
		uint64_t end_ticks = lesser(ticks + poll->polled_ticks, now_ticks);
		if (deserves_region(poll, fruitful) && open_region(poll, ticks)) {
			ring_record_earlier(WIRE_REGION_CLOSE, region_of(poll), end_ticks);
			ticks = end_ticks;
		}
		end_series(poll);
	}
	if (fruitful) {
		if (open_region(fruitful, ticks))
			mpi_thread.open_region = region_of(fruitful);
		end_series(fruitful);
	}
	first_poll_ticks = 0;
	mpi_thread.has_polled = false;
}

void mpi_poll_end_slowly(struct mpi_poll *poll)
{
	if (!mpi_thread.has_polled) {
		mpi_call_end();
		events_at_last_fruit = count_events();
		return;
	}
	uint64_t now_ticks = session_ticks();
	reading_ticks = lesser(reading_ticks, session_ticks() - now_ticks);
	bool follows_events = poll->end_ticks && poll->event_count != count_events();
	uint64_t last_ticks = close_window(poll, now_ticks);
	// No region can reach back past a traced call. A poll between two such calls gets its own.
	if (follows_events && poll->stride == 0 && open_region(poll, now_ticks - last_ticks))
		hotseat_region_close(region_of(poll));
	poll->event_count = count_events();
	poll->left = poll->stride;
	// One is kept back to be counted as the region. The others are safe if the thread now ends.
	count_polls(poll, 1);
}
