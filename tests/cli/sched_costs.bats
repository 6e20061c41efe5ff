#!/usr/bin/env bats
# What switching costs. How near the figures are is a benchmark's business: these tests ask only
# for what holds on a machine of any speed and load.

load common
load sched

setup_file() {
	export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
	gcc -O2 -g -pthread "$FIXTURES/sched/turns.c" -o "$BATS_FILE_TMPDIR/turns"
}

# turns [OPTION... --] ARGUMENT...: watches 16 threads on one CPU.
turns() {
	local options=() cpu
	if [[ " $* " == *" -- "* ]]; then
		while [[ $1 != -- ]]; do
			options+=("$1")
			shift
		done
		shift
	fi
	cpu=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	watched "${options[@]}" -- taskset -c "$cpu" "$BATS_FILE_TMPDIR/turns" --threads 16 "$@"
	equals "$watched_status" 0
}

teardown() {
	[[ -z ${crowd:-} ]] || kill "$crowd"
}

@test "the direct cost, the indirect cost and our overhead are given apart, each with its method" {
	needs_perf
	turns --switch futex --turns 500
	[[ $(sed -z 's/\n  */ /g' watched.err | sed -n 2p) == "Switching cost "*" core-seconds "* ]]
	contains "$(cat watched.err)" "by switches times their calibrated cost"
	contains "$(cat watched.err)" "hotseat's own overhead, which is in neither"
	holds report.json '.sched | .direct_s, .indirect_s, .total_s, .overhead_s, .share |
		0 <= .low and .low <= .value and .value <= .high'
	holds report.json '.sched | .direct_s.value > 0 and .overhead_s.value > 0 and
		(.direct_s.value + .indirect_s.value - .total_s.value | fabs) < 1e-6 and
		.total_s.value + .overhead_s.value <= .cpu_s + 1e-6'
	holds report.json '.sched | .direct.preempted.switches == .involuntary and
		.direct.blocked.switches + .direct.to_idle.switches == .voluntary'
	holds report.json '.sched | (.direct | [.preempted, .blocked, .to_idle] |
		map(.switches * .each_ns.value) | add) * .direct.kernel_factor / 1e9 / .direct_s.value |
		. > 0.999 and . < 1.001'
	contains "$(hotseat report run.hot)" "Direct cost, as calibrated with 8 threads taking turns"
}

@test "the calibration is kept for the next run" {
	turns --turns 10
	local first
	first=$(jq -c '.sched.direct | map_values(.each_ns?)' report.json)
	turns --turns 20
	equals "$(jq -c '.sched.direct | map_values(.each_ns?)' report.json)" "$first"
}

@test "no crowd of threads is timed beside a program that goes on" {
	export XDG_CACHE_HOME=$PWD/cache
	"$BATS_FILE_TMPDIR/turns" --threads 100 --switch futex --turns 100000000 >/dev/null 3>&- &
	crowd=$!
	wait_until grep -q '^Threads:.101$' "/proc/$crowd/status"
	watched -p "$crowd" --duration 300ms
	holds report.json '.sched | .peak_threads > 100 and .direct.calibration_threads == 8'
}

@test "the loop that refills its cache pays" {
	needs_perf
	turns --switch yield --work random --bytes 262144 --passes 6 --turns 120
	holds report.json '.sched | .indirect_s.low > 0 and .indirect.method == "warmup"'
	holds report.json '.sched.indirect.functions[0].name == "read_at_random"'
	contains "$(cat watched.err)" "Functions that pay for cold caches"
	contains "$(hotseat report --metric cold-cache-time --lines run.hot)" "turns.c:"
}

@test "other code after each wake-up does not pay" {
	needs_perf
	turns --switch yield --work trap --bytes 64 --passes 5000 --spin 50000 --turns 60
	holds report.json '.sched.indirect | .samples > 0 and all(.functions[]; .name != "spin")'
	holds report.json '.sched | .indirect_s.value < 0.2 * .cpu_s'
}

@test "one pass a turn gives a lower bound, and says so" {
	needs_perf
	turns --switch yield --work random --bytes 262144 --turns 300
	holds report.json '.sched | .lower_bound and .indirect.never_warm_s > 0'
	contains "$(cat watched.err)" "Switching cost at least"
	contains "$(cat watched.err)" "never seen warm"
}

@test "an event can be sampled as a measure of work" {
	needs_perf
	turns --work-event page-faults:1 -- --bytes 65536 --turns 1
	holds report.json '.sched.indirect.work_samples >= 16 * 15'
	turns --work-event none -- --bytes 65536 --turns 1
	holds report.json '.sched.indirect.work_samples == 0'
}

@test "an event that is no measure of work is refused" {
	run -125 hotseat sched --work-event cpu-time -- touch started
	contains "$output" "no measure of a program's work"
	run -125 hotseat sched --work-event page-faults:0 -- touch started
	contains "$output" "must be a whole number from 1"
	run -125 hotseat sched --work-event loops -- touch started
	contains "$output" "unknown event 'loops'"
	[[ ! -e started ]]
}
