#!/usr/bin/env bats
# What cannot be done is said before the program starts, and what is lost is counted.

load common
load record

setup_file() {
	build shapes
	build deny
}

@test "if nothing works, the cause is given and the program is not started" {
	# In a sanitizer build, the search for leaks needs ptrace too.
	export ASAN_OPTIONS=detect_leaks=0
	run -125 "$(program deny)" both hotseat record -- touch started
	contains "$output" "perf events are denied"
	contains "$output" "ptrace is denied"
	[[ ! -e started && ! -e touch.record.hot ]]
}

@test "with no locked memory to spare, the buffers shrink" {
	needs_perf
	become_unprivileged
	runner="prlimit --memlock=0:0 ${runner:-}"
	recorded -- "$(program shapes)" shares 300
	share_is 90 100 ';main;shares'
}

@test "an event that cannot be sampled is named, and the program is not started" {
	needs_perf
	run -125 hotseat record -e cycels -- touch started
	contains "$output" "unknown event 'cycels'"
	contains "$output" "cycles"
	if ! compgen -G '/sys/bus/event_source/devices/cpu*' >/dev/null; then
		run -125 hotseat record -e cycles -- touch started
		contains "$output" "no hardware counter for cycles"
	fi
	run -125 hotseat record --no-kernel -e context-switches -- touch started
	contains "$output" "perf_event_paranoid=1"
	run -125 "$(program deny)" perf hotseat record -e page-faults -- touch started
	contains "$output" "perf events are denied"
	[[ ! -e started ]]
}

@test "while hotseat is paused, the samples that the kernel drops are counted" {
	needs_perf
	become_unprivileged
	recorded -- sh -c 'kill -STOP $PPID; "$0" shares 1000; kill -CONT $PPID' "$(program shapes)"
	holds report.json '.quality | .lost > 500 and .lost + .samples > 950 and .lost + .samples < 1100'
	contains "$(<recorded.err)" "lost"
}

@test "the file follows distinct stacks, not stack bytes" {
	become_unprivileged
	recorded -- "$(program shapes)" deep 1500
	(($(stat -c %s run.hot) < 20000))
}

@test "a duration ends the sampling, not the program" {
	recorded --duration 200ms -- "$(program shapes)" shares 800
	equals "$recorded_status $(<recorded.out)" "0 done"
	share_is 0 0 light
}

@test "a crash is passed on, with the samples so far" {
	recorded -- sh -c '"$0" shares 200; kill -9 $$' "$(program shapes)"
	equals "$recorded_status" 137
	holds report.json '.quality.cut_short and .quality.samples > 20'
}

@test "a program that exits at once gives a valid profile" {
	run -0 hotseat record -- true
	hotseat report --json true.record.hot >report.json
	holds report.json '.kind == "record" and .quality.samples < 20'
}

@test "a flame graph takes one step" {
	needs_perf
	run -0 hotseat record -q --flame flame.svg -- "$(program shapes)" shares 100
	equals "$output" "done"
	python3 -c 'import sys, xml.dom.minidom as m; m.parse(sys.argv[1])' flame.svg
	grep -q heavy flame.svg
}

@test "mistakes are named" {
	run -127 hotseat record -- ./missing
	run -125 hotseat record -p 2147483647
	contains "$output" "no process 2147483647"
	run -125 hotseat record -p $$ -- true
	contains "$output" "cannot be given together"
	run -125 hotseat record -F 0 -- true
	contains "$output" "-F takes a whole number"
	run -125 hotseat record --duration soon -- true
	contains "$output" "not 'soon'"
	cp "$(program shapes)" .
	run -125 hotseat record -o shapes -- ./shapes shares 1
	contains "$output" "the program itself"
	run -125 hotseat record -o same --flame same -- touch started
	contains "$output" "would replace the recording"
	run -125 hotseat record -o missing/run.hot -- touch started
	run -125 hotseat record --flame missing/flame.svg -- touch started
	[[ ! -e started ]]
}

@test "a program that is overwritten in place gets none of its successor's names" {
	echo 'volatile long sum; void NAME(void) { while (sum < COUNT) sum++; }
		int main(void) { NAME(); }' >program.c
	gcc -DNAME=early -DCOUNT=30000000 program.c -o early
	gcc -DNAME=later -DCOUNT=30000001 program.c -o later
	for method in "" --ptrace; do
		recorded $method -F 2000 -- sh -c 'cp early app; ./app; cp later app; ./app'
		share_is 10 90 ';later$' ';(early|later|\\[app\\])$'
		# The shell and cp are stripped, and may have a sample.
		lacks "$(grep -A 1 'without a name in app' recorded.err)" stripped
	done
}
