#include "causal/round_draft.h"

#include <sys/param.h>

#include "causal/hadamard.h"

enum {
	LEAST_SLOWDOWN = 2 * FULL_SPEED,
	/// Small, so that the slope is that near the program's own speed.
	ALONE_SLOWDOWN = FULL_SPEED * 5 / 4,
};

#define SHUFFLE(vec, random)                                             \
	for (size_t left_ = (vec)->count; left_ > 1; left_--) {          \
		size_t pick_ = random_below(random, left_);              \
		__typeof__(*(vec)->items) picked_ = (vec)->items[pick_]; \
		(vec)->items[pick_] = (vec)->items[left_ - 1];           \
		(vec)->items[left_ - 1] = picked_;                       \
	}

uint32_t slowdown_for_speedup(int speedup_percent)
{
	return MAX(LEAST_SLOWDOWN, 100 * FULL_SPEED / (100 - speedup_percent));
}

static struct window reference_window(uint32_t slowdown)
{
	return (struct window){
		.kind = slowdown == FULL_SPEED ? WINDOW_PLAIN : WINDOW_ALL,
		.marked_slowdown = slowdown,
		.other_slowdown = slowdown,
	};
}

void draft_add_reference(round_draft *draft, uint32_t slowdown)
{
	VEC_PUSH(draft, (struct drafted_window){.window = reference_window(slowdown)});
}

static const struct window blocked_window = {
	.kind = WINDOW_BLOCKED,
	.marked_slowdown = FULL_SPEED,
	.other_slowdown = FULL_SPEED,
};

void draft_add_blocked(round_draft *draft)
{
	VEC_PUSH(draft, (struct drafted_window){.window = blocked_window});
}

void draft_add_speedup(round_draft *draft, enum window_kind kind, line_list marks,
		       int speedup_percent)
{
	uint32_t slowdown = slowdown_for_speedup(speedup_percent);
	struct window window = {
		.kind = kind,
		.marked_slowdown = MAX(FULL_SPEED, slowdown * (100 - speedup_percent) / 100),
		.other_slowdown = slowdown,
	};
	VEC_PUSH(draft, (struct drafted_window){.window = window, .marks = marks});
}

void draft_add_alone(round_draft *draft, enum window_kind kind, line_list marks)
{
	struct window window = {
		.kind = kind,
		.marked_slowdown = ALONE_SLOWDOWN,
		.other_slowdown = FULL_SPEED,
	};
	VEC_PUSH(draft, (struct drafted_window){.window = window, .marks = marks});
}

struct column {
	size_t index;
	bool is_inverted;
};

void draft_add_screening(round_draft *draft, const line_list *lines, int speedup_percent,
			 struct random *random)
{
	size_t order = hadamard_order(lines->count);
	AUTO(vec_release) VEC(struct column) columns = {0};
	VEC_RESERVE(&columns, order);
	for (size_t i = 0; i < order - 1; i++)
		VEC_PUSH(&columns, (struct column){i, random_below(random, 2)});
	SHUFFLE(&columns, random)

	for (size_t row = 0; row < order; row++) {
		line_list marks = {0};
		for (size_t i = 0; i < lines->count; i++) {
			struct column column = columns.items[i];
			if (hadamard_entry(order, row, column.index) != column.is_inverted)
				VEC_PUSH(&marks, lines->items[i]);
		}
		draft_add_speedup(draft, WINDOW_SCREEN, marks, speedup_percent);
	}
}

static void store_window(const struct drafted_window *drafted, struct experiments *experiments)
{
	VEC_FOREACH(line, &drafted->marks)
		VEC_PUSH(&experiments->marks,
			 (struct window_mark){experiments->windows.count, *line});
	VEC_PUSH(&experiments->windows, drafted->window);
	if (drafted->window.is_long) {
		VEC_PUSH(&experiments->windows, reference_window(drafted->window.other_slowdown));
		VEC_LAST(&experiments->windows).is_long = true;
	}
	if (drafted->leaves_surplus)
		VEC_PUSH(&experiments->windows, blocked_window);
}

static void store_kind(const round_draft *draft, enum window_kind kind,
		       struct experiments *experiments)
{
	VEC_FOREACH(drafted, draft)
		if (drafted->window.kind == kind)
			store_window(drafted, experiments);
}

static void store_references(const round_draft *draft, struct experiments *experiments)
{
	store_kind(draft, WINDOW_ALL, experiments);
	store_kind(draft, WINDOW_PLAIN, experiments);
}

void draft_store(round_draft *draft, struct random *random, struct experiments *experiments)
{
	size_t first = experiments->windows.count;
	SHUFFLE(draft, random)
	bool has_references = experiments->marks.count == 0;
	if (has_references)
		store_references(draft, experiments);
	VEC_FOREACH(drafted, draft)
		if (drafted->window.is_long)
			store_window(drafted, experiments);
	VEC_FOREACH(drafted, draft) {
		if (drafted->window.kind == WINDOW_PLAIN && !has_references) {
			has_references = true;
			store_references(draft, experiments);
		} else if (drafted->window.kind != WINDOW_ALL &&
			   drafted->window.kind != WINDOW_PLAIN && !drafted->window.is_long) {
			store_window(drafted, experiments);
		}
	}
	experiments->windows.items[first].opens_round = true;
}

void round_draft_release(round_draft *draft)
{
	VEC_FOREACH(drafted, draft)
		vec_release(&drafted->marks);
	vec_release(draft);
}
