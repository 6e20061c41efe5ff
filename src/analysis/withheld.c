#include "analysis/curves.h"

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
		{"fine-grained", "the threads wait for each other more often than they can be "
				 "delayed, so slowing them changes the program; try an input with "
				 "a millisecond of work or more between the waits"},
	[WITHHELD_OVERLOADED] =
		{"overloaded", "the latency grew out of proportion when the program was slowed, as "
			       "it does if requests keep coming at their own pace; try with less "
			       "than a third of the load"},
	[WITHHELD_UNSETTLED] =
		{"unsettled", "the pace was still changing at the end of the longest experiments, "
			      "as it does while a queue fills or drains; run for longer, or "
			      "shorten the queues"},
	[WITHHELD_OUTSIDE_WAIT] = {"outside-wait",
				   "a sleep or I/O runs beside this code and may take over as the "
				   "limit, which slowing cannot show; shorten that wait first"},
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
