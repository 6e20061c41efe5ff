#!/usr/bin/env bats
# --counters. minor-faults is a perf event, so it takes the way that hardware counters do where
# rdpmc is not allowed.

load common
load trace

TRACED=(-f touch_pages -f descend -f nap -f burn -f leaf)

setup_file() {
	gcc -O2 "$SOURCES/counted.c" -Wl,-z,now -o "$BATS_FILE_TMPDIR/counted"
	gcc -O2 "$FIXTURES/record/deny.c" -o "$BATS_FILE_TMPDIR/deny"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/{counted,deny} .
}

# value_is FUNCTION self|total METRIC LEAST MOST
value_is() {
	row_holds "$1" ".$2[\"$3\"] | . >= $4 and . <= $5"
}

faults_are_right() {
	value_is touch_pages self "$1" 300 305
	value_is descend self "$1" 0 2
	value_is descend total "$1" 300 310
	# Filling the ring, and waiting for room in it, is not the program's doing.
	value_is leaf self "$1" 0 5
}

@test "faults, switches and CPU time are counted for a user who is denied perf events" {
	local as_user=()
	mkdir -p bin lib/hotseat
	cp "$BUILD_TREE/bin/hotseat" bin
	cp "$BUILD_TREE/lib/hotseat/libhotseat-trace.so" lib/hotseat
	if ((EUID == 0)); then
		chmod a+x "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR"/*/
		chmod a+rwx .
		as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	fi
	run -0 "${as_user[@]}" ./deny perf bin/hotseat trace --fixed -o trace.hot "${TRACED[@]}" \
		--counters page-faults,cs,cpu-time,minor-faults -- ./counted
	contains "$output" "Counter context-switches:"
	contains "$output" "the counter minor-faults is missing: perf events are denied"

	read_report
	faults_are_right page-faults
	value_is nap self context-switches 20 60
	value_is nap self task-clock 1 25e6
	value_is burn self task-clock 50e6 60e6
	holds report.json '[.metrics[] | select(.basis == "exact") | .name]
		== ["wall-time", "page-faults", "context-switches", "task-clock"]'
	holds report.json '.functions[].self | has("minor-faults") | not'
}

@test "a report can show one counter, and says if some files lack it" {
	traced -f descend -- ./counted
	mv trace.hot without.hot
	traced "${TRACED[@]}" --counters page-faults,cpu-time -- ./counted
	run -0 hotseat report --metric page-faults trace.hot without.hot
	contains "$output" "Counter page-faults: 30"
	contains "$output" "it was read in only 1 of the 2 files"
	lacks "$output" task-clock
	run -2 hotseat report --metric page-faults --tree trace.hot
	contains "$output" "not summed by stack"
}

@test "a hardware counter has values or a cause, and is never zero" {
	traced_like_plain "${TRACED[@]}" --counters instructions -- ./counted
	if grep -q "the counter instructions is missing: " traced.err; then
		holds report.json '[.quality.missing_counters[].name] == ["instructions"]'
		holds report.json '[.metrics[].name] == ["wall-time"]'
	else
		value_is leaf self instructions 20000 2e8
	fi
}

@test "a perf counter follows threads and children, and runs out of no descriptors" {
	needs_perf
	traced_like_plain "${TRACED[@]}" --counters minor-faults -- ./counted
	faults_are_right minor-faults
	traced_like_plain "${TRACED[@]}" --counters minor-faults -- ./counted multiply
	value_is touch_pages self minor-faults 2000 2100
}

@test "a program that takes over every descriptor loses nothing to a counter" {
	needs_perf
	traced_like_plain "${TRACED[@]}" --counters minor-faults -- ./counted replace
	value_is touch_pages self minor-faults 300 305
	contains "$(cat traced.err)" "the program closed a counter's descriptor"
}

@test "a signal handler may read the counters in the middle of a reading, and jump out of it" {
	gcc -O2 "$SOURCES/signals.c" -o signals
	local mode handled
	for mode in own-stack jump-out; do
		traced -f '*' --counters cpu-time,page-faults --buffer 64K -- ./signals $mode
		equals "$traced_status" 0
		read -r handled _ <traced.out
		calls_are handler="$handled" in_handler="$handled"
		nothing_is_lost
		# shellcheck disable=SC2016 # jq's variable
		holds report.json '([.functions[].self["task-clock"]] | add) as $sum
			| .functions[] | select(.name == "main") | .total["task-clock"] / $sum
			| . > 0.9 and . <= 1'
	done
}

@test "an unknown counter is refused before the program runs" {
	run -125 hotseat trace -f leaf --counters cycles,cyles -- ./counted
	contains "$output" "unknown event 'cyles'"
	contains "$output" "cache-misses"
	[[ ! -e counted.trace.hot ]]
}
