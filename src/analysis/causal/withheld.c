#include "analysis/causal/curves.h"

static const struct {
	const char *name;
	const char *explanation;
} reasons[WITHHELD_COUNT] = {
	[WITHHELD_FEW_VISITS] = {"few-visits",
				 "too few visits for experiments; put a point where the program "
				 "passes ten times a second or more, or use --end-to-end"},
	[WITHHELD_FEW_ROUNDS] =
		{"few-rounds", "the experiments were not repeated often enough for the noise; run "
			       "for longer, or again, as runs add up"},
	[WITHHELD_FINE_GRAINED] =
		{"fine-grained",
		 "slowing everything cost more than it should, as it does if threads wait for each other more often than they can be delayed, or share their CPUs with other programs; try a millisecond of work or more between the waits, on an idle machine"},
	[WITHHELD_OVERLOADED] =
		{"overloaded",
		 "requests piled up, because they kept coming at their own pace while the program was slowed, or because some never reach the end; try less than a third of the load, and see that every path passes the end"},
	[WITHHELD_UNSETTLED] =
		{"unsettled", "the pace was still changing at the end of the longest experiments, "
			      "as it does while a queue fills or drains; run for longer, or "
			      "shorten the queues"},
	[WITHHELD_OUTSIDE_WAIT] = {"outside-wait",
				   "a sleep or I/O runs beside this code and may take over as the "
				   "limit, which slowing cannot show; shorten that wait first"},
	[WITHHELD_PACED] =
		{"paced",
		 "the program waited for a clock or for requests until it was slowed, so these set its throughput and no line would raise it; measure a latency, or take the limit off"},
	[WITHHELD_PAUSES] =
		{"pauses",
		 "visits come in batches, with pauses between them that are longer than an experiment; put the point where it is passed once for each batch, or use --end-to-end"},
	[WITHHELD_IN_KERNEL] =
		{"in-kernel",
		 "much of this code's time is in system calls or page faults, which no experiment can speed up, so it may be worth more than it seems; `hotseat record` with the right to sample the kernel shows that time"},
	[WITHHELD_BY_THE_CLOCK] =
		{"by-the-clock",
		 "some code did less when it was slowed and took no longer, as a loop does that runs until a clock says so or that polls a device; give such a loop a fixed amount of work, or make it sleep"},
	[WITHHELD_SHORT_THREADS] =
		{"short-threads",
		 "threads or processes start so often that following them takes much of the time, and the gain would read too low; give each several milliseconds of work, or use a pool"},
	[WITHHELD_UNPAIRED] = {"unpaired",
			       "its beginnings and ends do not pair up; see that every path from "
			       "the beginning passes the end once"},
};

const char *withheld_name(enum withheld reason)
{
	return reasons[reason].name;
}

const char *withheld_explanation(enum withheld reason)
{
	return reasons[reason].explanation;
}
