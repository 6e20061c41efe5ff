#!/usr/bin/env bats
# Gains of real programs, within bounds that hold on a busy machine too. The unit tests check them
# closely on simulated programs, and the benchmark on these.

load common
load causal_command

SHAPES=$PROJECT/bench/programs/causal/threads.c

setup_file() {
	gcc -O2 -g -pthread -I "$PROJECT/include" "$SHAPES" -o "$BATS_FILE_TMPDIR/shapes"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_perf
}

# curve_holds WORK CONDITION: the line of that work has a curve, which is withheld with a reason or
# has a gain that meets the condition. Or the whole point is withheld.
curve_holds() {
	local line
	line=$(grep -n -m 1 "WORK(\"$1\"" "$SHAPES" | cut -d : -f 1)
	holds report.json ".points[0].withheld_reason != null or any(.causal[]; .line == $line and
		.samples > 0 and (.withheld_reason != null or (.curve[0].gain | $2)))"
}

@test "a line that others wait for is never flat or inverted, however they wait" {
	for shape_and_work in mutex:locked semaphore:leading futex:leading sleep-series:awake; do
		experimented --fresh --fixed-speedup 50 -- "$BATS_FILE_TMPDIR/shapes" "${shape_and_work%:*}" 1.5
		holds report.json '.points[0].visits > 0 and .busy != []'
		curve_holds "${shape_and_work#*:}" '.high > 0.04 and .low < 0.5'
	done
}

@test "threads that start for each item are counted" {
	experimented -- "$BATS_FILE_TMPDIR/shapes" spawn 0.3
	holds report.json '.quality.thread_starts > 1 and .quality.thread_starts <= 2 * .points[0].visits + 1'
}

@test "a line that never ran gets no curve" {
	experimented -- "$BATS_FILE_TMPDIR/shapes" sleep-series 0.5
	holds report.json 'all(.causal[]; .samples > 0 and .function != "trail")'
	holds report.json '.points[0].visits > 0 and .busy != []'
}
