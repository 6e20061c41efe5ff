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

# has_gain WORK: leaves the gain of that work's line in gain.json.
has_gain() {
	local line
	line=$(grep -n -m 1 "WORK(\"$1\"" "$SHAPES" | cut -d : -f 1)
	jq -e ".causal[] | select(.line == $line and .withheld == null) | .curve[0].gain" \
		report.json >gain.json
}

@test "a line that others wait for is never flat or inverted, however they wait" {
	local judged=0
	for shape_and_work in mutex:locked semaphore:leading futex:leading sleep-series:awake; do
		rm -f ./*.hot
		# Runs add up, until the noise is low enough.
		for _ in {1..8}; do
			experimented --fixed-speedup 50 -- "$BATS_FILE_TMPDIR/shapes" "${shape_and_work%:*}" 1.5
			holds report.json '.points[0].visits > 0 and .busy != []'
			has_gain "${shape_and_work#*:}" || continue
			holds gain.json '.high > 0.04 and .low < 0.5'
			judged=$((judged + 1))
			break
		done
	done
	((judged >= 2))
}

@test "threads that start for each item are counted" {
	experimented -- "$BATS_FILE_TMPDIR/shapes" spawn 0.3
	holds report.json '.quality.thread_starts > 1 and .quality.thread_starts <= 2 * .points[0].visits + 1'
}

@test "a line that never ran gets no curve" {
	experimented -- "$BATS_FILE_TMPDIR/shapes" sleep-series 0.5
	holds report.json 'all(.causal[], .busy[]; .samples > 0 and .function != "trail")'
	holds report.json '.points[0].visits > 0 and .busy != []'
}
