#!/usr/bin/env bats
# hotseat sched --compare: which runs it makes, what they are given, and what it says of them.
# The programs are shell scripts that log what they find, so nothing here depends on timing.

load common

setup_file() {
	gcc -O2 -g -pthread "$FIXTURES/sched/turns.c" -o "$BATS_FILE_TMPDIR/turns"
}

# compare OPTION... -- PROGRAM...: with a side that any machine has.
compare() {
	hotseat sched -o out.hot --compare --setting SIDE=other "$@"
}

read_report() {
	hotseat report --json out.hot >out.json
}

side_count() {
	jq '.compare.sides | length' out.json
}

@test "the first run has the streams, and each side is repeated silently in each round" {
	run -0 --separate-stderr compare --rounds 2 -- \
		sh -c 'echo out; echo err >&2; echo "${SIDE:-usual}" >>log' </dev/null
	equals "$output" out
	equals "$(grep -cx err <<<"$stderr")" 1
	contains "$stderr" "Comparison: means of 2 interleaved rounds"
	read_report
	equals "$(grep -cx other log)" 2
	equals "$(wc -l <log)" $((1 + 2 * $(side_count)))
	holds out.json '.compare.rounds == 2, .sched.switches >= 0, .compare.sides[0].change == null'
	holds out.json '.compare.sides[] | (.runs | length) == 2 and .user_s.low <= .user_s.high'
	run -0 hotseat report out.hot
	contains "$output" "SIDE=other"
}

@test "--cpus confines its side and no other" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	compare --cpus 1 --rounds 2 -- sh -c 'nproc >>log' </dev/null
	equals "$(grep -cx 1 log)" 2
	equals "$(sort -nu log | xargs)" "1 $(nproc)"
	read_report
	holds out.json "[.compare.sides[:2][].cpus] == [$(nproc), 1]"
}

@test "one side has long slices, and the others have those that hotseat was given" {
	chrt --other 0 grep -qs '^se.slice' /proc/self/sched || skip "the kernel does not show time slices"
	local log='sed -n "s/^se.slice.* //p" /proc/self/sched >>log'
	chrt --other 0 sh -c "$log"
	chrt --other 0 hotseat sched -o out.hot --compare --setting A=b --rounds 2 -- sh -c "$log" </dev/null
	read_report
	grep -q 'need Linux 6.12' out.json && skip "the kernel has no long slices"
	equals "$(grep -cx 100000000 log)" 2
	equals "$(grep -vx 100000000 log | sort -u)" "$(head -1 log)"
}

@test "where slices cannot be lengthened, it says so and has no such side" {
	run -0 chrt --idle 0 hotseat sched -o out.hot --compare --setting A=b --rounds 2 -- true </dev/null
	contains "$output" "long time slices were not tried"
	read_report
	holds out.json '.compare.sides[].slice_ns == null'
}

@test "a side without switches is told from one that switches alike" {
	# shellcheck disable=SC2016
	run -0 hotseat sched -o out.hot --compare --setting HOW=--alone --setting IDLE=1 --rounds 3 -- \
		sh -c 'exec taskset -c "$1" "$0" --threads 4 --turns 1000 $HOW' "$BATS_FILE_TMPDIR/turns" \
		"$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" </dev/null
	read_report
	holds out.json '.compare.sides[0].switches.value >= 3996'
	holds out.json '.compare.sides[] | select(.setting == "HOW=--alone") | .switches.value < 1000'
	holds out.json '.compare.sides[] | select(.setting == "IDLE=1") | .change.switches_alike'
	holds out.json '.compare.warnings | any(test("IDLE=1.*switch alike"))'
	contains "$output" "both sides switch alike"
}

@test "every run reads the same input from a file, from where it stood" {
	printf 'skipped\nwanted\n' >input
	{
		read -r _
		compare --rounds 2 -- sh -c 'cat >>log'
	} <input
	read_report
	equals "$(uniq -c log | xargs)" "$((1 + 2 * $(side_count))) wanted"
}

@test "every run reads the same input from a pipe" {
	seq 100000 | compare --rounds 2 -- sh -c 'cksum >>log'
	read_report
	equals "$(uniq -c log | xargs)" "$((1 + 2 * $(side_count))) $(seq 100000 | cksum)"
}

@test "a pipe may be endless, and a repeat may read more of it than the first run" {
	seq inf | compare --rounds 2 -- sh -c 'head -n ${SIDE:+9999}9 | tail -1 >>log'
	equals "$(sort -nu log | xargs)" "9 99999"
}

@test "a pipe that stays open and silent holds nothing up" {
	mkfifo silent
	compare --rounds 2 -- true <>silent
	read_report
	holds out.json '.compare.rounds == 2'
}

@test "input that cannot be kept still reaches the first run, and ends the comparison" {
	run -125 bash -c 'ulimit -f 200; seq 200000 | hotseat sched -o out.hot --compare --setting A=b -- wc -l'
	contains "$output" 200000
	contains "$output" "cannot keep the program's input"
	read_report
	holds out.json '.compare == null'
}

@test "a repeat that fails ends the comparison, and the whole rounds are kept" {
	run -7 compare --rounds 5 -- sh -c '[ -z "$SIDE" ] && exit; echo >>log
		[ $(wc -l <log) -lt 3 ] || { printf "first\nout of \033[1mluck\n" >&2; exit 7; }' </dev/null
	contains "$output" "stopped in round 3 of 5"
	contains "$output" 'status 7, not 0 as at first, after printing: out of \x1b[1mluck'
	read_report
	holds out.json '.compare.rounds == 2'
}

@test "a program that always has the same failing status is compared" {
	run -1 compare --rounds 2 -- false </dev/null
	read_report
	holds out.json '.compare.rounds == 2'
}

@test "a program that crashes is not repeated" {
	run -137 compare -- sh -c 'echo >>log; kill -KILL $$' </dev/null
	contains "$output" "the first run was killed by signal 9"
	equals "$(wc -l <log)" 1
}

@test "--prepare runs before every run, and its failure is reported" {
	run -1 compare --rounds 2 -- mkdir made </dev/null
	contains "$output" "undo that with --prepare"
	run -0 compare --rounds 2 --prepare 'rmdir made' -- mkdir made </dev/null
	run -125 compare --prepare 'echo no luck >&2; exit 3' -- touch ran </dev/null
	contains "$output" "--prepare ended with status 3, after printing: no luck"
	[[ ! -e ran ]]
}

@test "repeats that skip the work of the first run are pointed out" {
	run -0 compare --rounds 2 -- sh -c '[ -e done ] || "$0" --threads 1 --spin 150000 >done' \
		"$BATS_FILE_TMPDIR/turns" </dev/null
	contains "$output" "did not do the same work"
}

@test "processes that outlive the program are said to be left out" {
	needs_perf
	run -0 compare --rounds 2 -- sh -c '[ -e pid ] || { sleep 60 >&- 2>&- 3>&- & echo $! >pid; }' </dev/null
	kill "$(cat pid)"
	contains "$output" "the comparison leaves out the processes that outlive the program"
}

@test "a terminal is the input of the first run alone" {
	echo 'test -t 0; echo $? >>log' >program
	script -qec 'hotseat sched -o out.hot --setting A=b --rounds 2 -- sh program' /dev/null </dev/null
	equals "$(head -1 log) $(tail -n +2 log | sort -u)" "0 1"
}

@test "a signal ends the repeat that is running, and the whole rounds are kept" {
	hotseat sched -o out.hot --compare --setting SIDE=other --rounds 5 -- sh -c '[ -z "$SIDE" ] && exit
		echo >>log; [ $(wc -l <log) -lt 3 ] || { touch ready; exec sleep 60; }' </dev/null 2>err &
	wait_until test -e ready
	kill -TERM $!
	local status=0
	wait $! || status=$?
	equals "$status" 143
	contains "$(cat err)" "hotseat was interrupted"
	read_report
	holds out.json '.compare.rounds == 2'
}

@test "requests that cannot be met are refused before the program runs" {
	refused() {
		run -125 hotseat sched "${@:2}"
		contains "$output" "$1"
	}
	refused "how many CPUs" --compare --cpus 0 -- touch ran
	refused "how many CPUs" --compare --cpus 0-1 -- touch ran
	refused "the program may use" --compare --cpus 1000 -- touch ran
	refused "from 2 to 1,000" --compare --rounds 1 -- touch ran
	refused "NAME=VALUE" --compare --setting THREADS -- touch ran
	refused "cannot be repeated" --compare -p $$
	refused "whole runs" --compare --duration 1 -- touch ran
	[[ ! -e ran && ! -e touch.sched.hot ]]
}
