/// Programs for simulated_program.h.
#pragma once

#include "simulated_program.h"

// clang-format off
#define WORK(line, us) {.action = DO_WORK, .which = (line), .duration_us = (us)}
#define WORK_BY_CLOCK(line, us) {.action = DO_WORK, .which = (line), .duration_us = (us), .is_by_clock = true}
#define SLEEP(us) {.action = DO_SLEEP, .duration_us = (us)}
#define KEEP_PACE(us) {.action = DO_KEEP_PACE, .duration_us = (us)}
#define WAIT_FOR_MANY(semaphore, many) {.action = DO_WAIT, .which = (semaphore), .amount = (many)}
#define POST_MANY(semaphore, many) {.action = DO_POST, .which = (semaphore), .amount = (many)}
#define WAIT(semaphore) WAIT_FOR_MANY(semaphore, 1)
#define POST(semaphore) POST_MANY(semaphore, 1)
#define VISIT {.action = DO_VISIT}
#define BEGIN {.action = DO_BEGIN}
#define END {.action = DO_END}

/// Two threads that meet after each item.
#define MEET_AND_VISIT POST(0), WAIT(1), VISIT
#define MEET POST(1), WAIT(0)

static const struct program_model barrier_model = {.scripts = {
	{WORK(2, 600), WORK(3, 400), MEET_AND_VISIT},
	{WORK(11, 800), MEET},
}};

static const struct program_model slow_model = {.scripts = {
	{WORK(2, 60000), WORK(3, 40000), MEET_AND_VISIT},
	{WORK(11, 80000), MEET},
}};

static const struct program_model mutex_model = {.semaphores = {1}, .scripts = {
	{WORK(1, 400), WAIT(0), WORK(2, 600), POST(0), VISIT},
	{WORK(1, 400), WAIT(0), WORK(2, 600), POST(0), VISIT},
}};

/// A sooner return of the second thread takes the lock from the first.
static const struct program_model rival_model = {.semaphores = {1}, .scripts = {
	{WAIT(0), WORK(1, 100), POST(0), VISIT},
	{WORK(2, 1000), WAIT(0), WORK(3, 500), POST(0)},
}};

/// Two stages with a queue between them. Line 1 is the slower.
#define SLOW_CONSUMER_MODEL(depth) {.semaphores = {0, depth}, .scripts = { \
	{WORK(2, 700), WAIT(1), POST(0)},                                  \
	{WAIT(0), POST(1), WORK(1, 1000), VISIT},                          \
}}
#define SLOW_PRODUCER_MODEL(depth, consuming_us) {.semaphores = {0, depth}, .scripts = { \
	{WORK(1, 1500), WAIT(1), POST(0)},                                 \
	{WAIT(0), POST(1), WORK(2, consuming_us), VISIT},                          \
}}

static const struct program_model counted_at_source_model = {.semaphores = {0, 32}, .scripts = {
	{WORK(2, 360), WAIT(1), POST(0), VISIT},
	{WAIT(0), POST(1), WORK(1, 500)},
}};

static const struct program_model sleep_in_series_model = {.scripts = {
	{WORK(1, 1000), SLEEP(1000), VISIT},
}};

#define SLEEP_BESIDE_MODEL(us) {.scripts = {{WORK(1, 700), WORK(2, 300), MEET_AND_VISIT}, {SLEEP(us), MEET}}}
static const struct program_model long_sleep_beside_model = SLEEP_BESIDE_MODEL(1300);
static const struct program_model close_sleep_beside_model = SLEEP_BESIDE_MODEL(900);
static const struct program_model short_sleep_beside_model = SLEEP_BESIDE_MODEL(180);

static const struct program_model bystanders_model = {.scripts = {
	{WORK(2, 600), WORK(3, 400), VISIT},
	{WORK(1, 1000)},
	{SLEEP(5000), WORK(4, 10)},
}};

static const struct program_model latency_model = {.scripts = {
	{WORK(1, 1000), BEGIN, POST(0), WAIT(1), WORK(3, 300), END},
	{WAIT(0), WORK(2, 700), POST(1)},
}};

static const struct program_model open_loop_model = {.scripts = {
	{SLEEP(1000), BEGIN, POST(0)},
	{WAIT(0), WORK(1, 700), END},
}};

static const struct program_model sixteen_lines_model = {.scripts = {
	{WORK(1, 500), WORK(2, 400), WORK(3, 320), WORK(4, 260), WORK(5, 200), WORK(6, 150),
	 WORK(7, 110), WORK(8, 60), MEET_AND_VISIT},
	{WORK(11, 450), WORK(12, 300), WORK(13, 220), WORK(14, 180), WORK(15, 130), WORK(16, 100),
	 WORK(17, 70), WORK(18, 50), MEET},
}};
// clang-format on
