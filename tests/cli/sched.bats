#!/usr/bin/env bats
# hotseat sched: counts, states, cores and stacks. A busy machine only adds waiting and preemptions,
# so the checks are against the kernel's own account of the same run, or hold under any load.
# shellcheck disable=SC2016,SC2154 # jq's variables, and those that the helpers set

load common
load record
load sched

setup_file() {
	gcc -O2 -g -pthread "$FIXTURES/sched/states.c" -o "$(program states)"
	gcc -O2 -g -pthread "$FIXTURES/sched/turns.c" -o "$(program turns)"
	build deny
}

teardown() {
	[[ -z ${server:-} ]] || kill "$server"
}

@test "an ordinary user's count of switches is the kernel's" {
	needs_perf
	become_unprivileged
	watched -- "$(program states)" pairs 2 3000
	holds report.json '.kind == "sched" and .quality.lost == 0'
	holds report.json '.sched | .source == "records" and .switches == .voluntary + .involuntary and
		.getrusage.switches > 6000 and .in_threads.switches <= .getrusage.switches and
		.in_threads.switches > 0.99 * .getrusage.switches'
	contains "$(<watched.err)" "voluntary"
}

@test "sleepers switch voluntarily and hogs do not, and each thread's times add up" {
	needs_perf
	share_one_cpu
	watched -- "$(program states)" mixed
	# Ending may take a few switches more.
	accounts_hold 'length == 6 and (.[] | (.ours.voluntary - .kernel.voluntary | . >= 0 and . < 5) and
		(.ours.involuntary - .kernel.involuntary | . >= 0 and . < 8))'
	pool_holds 'napper-*' '.threads == 3 and .voluntary > 280 and .involuntary < 100 and .blocked_ns > 4e8'
	pool_holds 'hog-*' '.voluntary < 15 and .involuntary > 10 and .running_ns > 4.4e8 and
		.waiting_ns > 3e8 and .migrations == 0'

	times_add_up
	holds report.json '.sched | .elapsed_s as $all | .pools[] | select(.name == "asleep") |
		.whole_ns > 0.6e9 * $all and .blocked_ns > 0.5 * .whole_ns and .running_ns < 0.05 * .whole_ns'
	holds report.json '.sched | .elapsed_s as $all | .pools[] | select(.name == "brief") |
		.running_ns > 0 and .whole_ns < 0.6e9 * $all'

	holds report.json '.sched | .usable_cores == 1 and .contention == "own" and .runnable > 2'
	holds report.json '.sched | (.timeline | map(.runnable * .length_ns) | add) /
		(.running_ns + .waiting_ns) | . > 0.999 and . < 1.001'
	holds report.json '.sched.blocked_at[0].stack | map(.name) | index(["nap", "run_napper"])'
	holds report.json '.sched.blocked_at | any(.stack | any(.name == "sleep_for_ever"))'
	holds report.json '.sched.preempted_at[0].stack | map(.name) | index(["compute", "run_hog"])'

	run -0 hotseat report run.hot
	contains "$output" "compete"
	contains "$output" "for 1 usable core"
	contains "$output" "Runnable threads against usable cores"
	contains "$output" "usleep < nap (states.c:"
	run -0 hotseat report --threads run.hot
	contains "$output" "hog-2"
	run -0 hotseat report --metric voluntary-switches --tree run.hot
	contains "$output" "run_napper"
}

@test "a thread that was woken and has no CPU is waiting, not blocked" {
	needs_perf
	share_one_cpu
	watched -- "$(program states)" herd 20 40 200
	accounts_hold '(map(.ours.waiting_ns - .ours.estimated_waiting_ns) | add) /
		(map(.kernel.waiting_ns) | add) | . > 0.7 and . < 1.1'
	pool_holds 'herd-*' '.waiting_ns > 3 * .running_ns and .blocked_ns > 3e9 and .peak_threads == 20'
}

@test "two runs are compared by their exact counts" {
	needs_perf
	watched -q -- "$(program states)" pairs 1 2000
	mv run.hot old.hot
	before=$(jq .sched.switches report.json)
	watched -q -- "$(program states)" pairs 1 20
	hotseat diff --json old.hot run.hot >diff.json
	holds diff.json ".sched | .old.switches == $before and .new.switches == $(jq .sched.switches report.json)"
	run -0 hotseat diff old.hot run.hot
	contains "$output" "cost of switching"
	lacks "$output" "voluntary-switches"
}

@test "migrations are counted" {
	needs_perf
	(($(nproc) > 1)) || skip "there is only one CPU"
	watched -- "$(program states)" hop 20
	holds report.json '.sched.migrations | . >= 20 and . < 30'
}

@test "2,000 threads each get a row" {
	needs_perf
	become_unprivileged
	watched -- "$(program turns)" --switch yield --threads 2000 --turns 5
	holds report.json '.sched | .peak_threads == 2001 and (.threads | length) == 2001'
	pool_holds 'turn-*' '.threads == 2000'
	times_add_up
}

@test "the events need no room under the limit on descriptors, which the program inherits" {
	needs_perf
	runner="prlimit --nofile=20:"
	watched -- sh -c 'ulimit -n'
	equals "$(<watched.out)" 20
	holds report.json '.sched.source == "records"'
}

@test "children are followed, and the exit status is the program's" {
	needs_perf
	watched -- sh -c '"$0" pairs 1 500 >/dev/null; "$0" churn 5; exit 3' "$(program states)"
	equals "$watched_status" 3
	pool_holds brief '.threads == 5 and .program == "states"'
	holds report.json '.sched | .in_threads.switches > 900 and (.threads | map(.pid) | unique | length) == 3 and
		(.threads | length) == 10'
	watched -q -- sh -c 'kill -TERM $$'
	equals "$watched_status" 143
	equals "$(<watched.err)" ""
}

@test "attaching accounts for a thread that sleeps throughout, and leaves the process running" {
	needs_perf
	"$(program states)" serve ready 3>&- &
	server=$!
	wait_until test -e ready
	wait_until grep -q '(asleep) S' "/proc/$server"/task/*/stat
	watched -p "$server" --duration 400ms
	equals "$watched_status" 0
	kill -0 "$server"
	times_add_up
	holds report.json '.sched | .elapsed_s as $all | .getrusage == null and (.threads | length) == 4 and
		(.threads[] | (.whole_ns - $all * 1e9 | fabs) < 2)'
	pool_holds asleep '.switches < 5 and .blocked_ns > 0.5 * .whole_ns'
	pool_holds hog '.blocked_ns == 0 and .running_ns > 0'
	pool_holds napper '.voluntary > 0'

	hotseat sched -p "$server" -o ended.hot 2>ended.err 3>&- &
	wait_until grep -q "watching process" ended.err
	kill -TERM $!
	wait $!
	contains "$(<ended.err)" "4 threads"
}

@test "records that the kernel drops are counted, and the total is still right" {
	needs_perf
	share_one_cpu
	watched -- sh -c 'kill -STOP $PPID; "$0" pairs 1 25000; kill -CONT $PPID' "$(program states)"
	holds report.json '.quality.lost >= .sched.lost_records and (.sched | .lost_records > 10000 and
		.switches == .getrusage.switches and
		((.in_threads.switches + .lost_records / 2) / .switches | . > 0.99 and . < 1.01))'
	contains "$(<watched.err)" "records of switches"
	times_add_up
}

@test "where perf events are denied, counts and states come from /proc, and the answer says so" {
	# LeakSanitizer would need ptrace.
	export ASAN_OPTIONS=detect_leaks=0
	runner="$(program deny) both"
	share_one_cpu
	watched -- "$(program states)" mixed
	equals "$watched_status" 0
	contains "$(<watched.err)" "without perf events"
	contains "$(<watched.err)" "perf events are denied"
	holds report.json '.sched | .source == "proc" and .slices == null and .voluntary > 280 and
		.switches == .getrusage.switches and .cpu_s > 0.44'
	accounts_hold '.[] | .ours.voluntary <= .kernel.voluntary + 5 and .ours.running_ns <= .kernel.cpu_ns + 2e7'
	pool_holds 'hog-*' '.threads == 3 and .running_ns > 1e8 and .waiting_ns > .running_ns'
	times_add_up
}

@test "a thread's name stays text, and several files are not added up" {
	cp "$(command -v sleep)" $'a\e[31m\xff'
	watched -- ./$'a\e[31m\xff' 0.3
	contains "$(<watched.err)" 'a\x1b[31m\xff'
	lacks "$(<watched.err)" $'\e'
	cp run.hot other.hot
	run -0 hotseat report run.hot other.hot
	contains "$output" "==> other.hot <=="
	run -2 hotseat report --json run.hot other.hot
	contains "$output" "cannot be added together"

	head -c 300 other.hot >cut.hot
	run -0 hotseat report cut.hot
	contains "$output" "no figures"
	hotseat report --json cut.hot >report.json
	holds report.json '.sched == null'
}

@test "mistakes in the command line are explained, and nothing is started" {
	run -125 hotseat sched
	contains "$output" "hotseat sched -- ./program"
	run -125 hotseat sched -p 1 -- touch started
	run -125 hotseat sched --duration soon -- touch started
	run -125 hotseat sched -o missing/run.hot -- touch started
	run -127 hotseat sched -- ./missing
	run -125 hotseat sched -p 2147483647
	contains "$output" "there is no process"
	[[ ! -e started ]]
}
