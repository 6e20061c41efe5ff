#!/usr/bin/env bats
# Stacks are whole and right, or marked cut.

load common
load record

setup_file() {
	build shapes
	build deny
	build awkward -fno-omit-frame-pointer
}

check_shares() {
	recorded -- "$(program shapes)" shares 600
	equals "$recorded_status $(<recorded.out)" "0 done"
	stacks_are_whole
	share_is 68 82 '^_start;.*;main;shares;heavy'
	share_is 18 32 '^_start;.*;main;shares;light'
}

@test "time is shared out as it was spent, on stacks that reach the entry point" {
	check_shares
	holds report.json '.record | (.user_ns + .system_ns) / 600e6 > 0.95 and .system_ns != null'
	holds report.json '.kind == "record" and .metrics[0].name == "cpu-time"'
	holds report.json '.functions[] | select(.name == "heavy") | (.file | endswith("shapes.c")) and .line == 8'
	contains "$(<recorded.err)" spin_ms
}

@test "an ordinary user gets the same" {
	become_unprivileged
	check_shares
}

@test "where perf events are denied, ptrace gives the same, and the faster way is named" {
	become_unprivileged
	runner="${runner:-} $(program deny) perf"
	check_shares
	contains "$(<recorded.err)" "under ptrace"
	contains "$(<recorded.err)" "perf events are denied"
}

@test "every linker's layout gives the same stacks, as a PIE and not" {
	become_unprivileged
	for linker in bfd gold lld-19 mold; do
		for layout in -pie -no-pie -static; do
			clang-19 -O2 -fuse-ld=$linker $layout "$SOURCES/shapes.c" -o shapes
			recorded -- ./shapes shares 120
			share_is 85 100 '^_start;.*main;shares;(heavy|light)'
		done
	done
}

@test "the vDSO, a signal handler and recursion all unwind" {
	become_unprivileged
	recorded -- "$(program shapes)" clock 300
	stacks_are_whole
	share_is 95 100 '^_start;.*;main;read_clock'
	recorded -- "$(program shapes)" handler 300
	stacks_are_whole
	share_is 95 100 '^_start;.*;main;.*raise;.*busy_handler'
	recorded -- "$(program shapes)" fibonacci 300
	stacks_are_whole
	share_is 95 100 '^_start;.*;main;fibonacci;fibonacci'
	holds report.json '.metrics[0].total as $all | all(.functions[]; .total."cpu-time" <= $all)'
}

@test "a stack of twice the kernel's copy is whole, to the frame" {
	become_unprivileged
	recorded -- "$(program shapes)" deep 600
	stacks_are_whole
	share_is 95 100 '^_start;.*;main;descend;.*;bottom'
	equals "$(grep '^_start.*;bottom' stacks.txt | awk '{ print gsub(/;descend/, "") }' | sort -u)" 1000
}

@test "an untouched buffer on the stack hides no caller" {
	become_unprivileged
	recorded -- "$(program shapes)" untouched 400
	stacks_are_whole
	share_is 95 100 '^_start;.*;main;untouched;bottom'
}

@test "of two look-alike deep paths, no sample has the other's caller" {
	become_unprivileged
	recorded -- "$(program shapes)" look-alike 1500
	share_is 0 0 'second_path' 'leaf_of_first'
	share_is 0 0 'first_path' 'leaf_of_second'
	# The program has a period of 12 ms, with which the stops must not fall in step.
	share_is 35 65 'first_path' 'leaf_of'
	# The stops must not take time from the shallow code, nor give it any.
	share_is 40 60 ';look_alike;shallow'
	share_is 90 100 '^_start'
}

@test "where threads cannot be stopped, deep stacks are marked cut and counted" {
	needs_perf
	runner="env ASAN_OPTIONS=detect_leaks=0 $(program deny) ptrace"
	recorded -- "$(program shapes)" deep 300
	share_is 90 100 '^\\[cut\\];descend'
	share_is 0 0 '^descend'
	holds report.json '.quality | .cut_stacks > .samples * 0.9'
	contains "$(<recorded.err)" "cut"
}

@test "code without unwinding rules is never given a wrong caller" {
	gcc -O2 -fno-asynchronous-unwind-tables -fomit-frame-pointer "$SOURCES/shapes.c" -o shapes
	recorded -- ./shapes shares 200
	share_is 100 100 '^\\[cut\\];heavy|;main;shares;heavy' 'heavy'
}

@test "generated code is followed by its frame pointer, and only if that is its own" {
	become_unprivileged
	recorded -- "$(program awkward)" framed 200
	share_is 95 100 '^_start;.*;main;outer;inner;.generated[^;]*;leaf'
	recorded -- "$(program awkward)" frameless 200
	share_is 100 100 '^\\[cut\\];.generated[^;]*;leaf' 'leaf'
}

@test "a frame whose address is kept below the stack pointer is whole" {
	become_unprivileged
	recorded -- "$(program awkward)" below 400
	share_is 95 100 '^_start;.*;main;outer;inner;hide_frame_address' 'hide_frame_address'
}

@test "a thread that is deep only now and then has whole stacks, and the right shares" {
	needs_perf
	become_unprivileged
	share_one_cpu
	recorded -- "$(program awkward)" bursts 1000
	share_is 0.5 8 'burst'
	share_is 70 100 '^_start;.*;main;outer;inner;burst' 'burst'
	# One lucky stop would serve a second's samples. Only stops that follow them are this many.
	holds report.json '.quality | .deep_stops > 2 and .deep_stops >= .deep_samples / 4'
}

@test "a Go program unwinds to its goroutines' entries, stripped too" {
	export GOCACHE=${GOCACHE:-$PROJECT/build/go-cache}
	for flags in "" "-s -w"; do
		go build -ldflags "$flags" -o pool "$SOURCES/pool.go"
		recorded -- ./pool 10
		stacks_are_whole
		share_is 98 100 '^runtime.goexit;.*main.work;main.fibonacci' 'main.fibonacci'
	done
}

@test "a stock program's stacks are whole, and its nameless code is counted" {
	recorded -- perl -e 'my %h; $h{$_ % 5000} .= "x" for 1 .. 3000000; print scalar(keys %h)'
	equals "$(<recorded.out)" 5000
	stacks_are_whole
	share_is 90 100 'perl_run'

	strip "$(program shapes)" -o stripped
	recorded -- ./stripped shares 200
	stacks_are_whole
	holds report.json '.quality | .unresolved > .samples * 0.8'
	contains "$(<recorded.err)" "stripped"
}

@test "many samples get their inlined frames while recording, and need no file afterwards" {
	needs_perf
	become_unprivileged
	gcc -O2 -g "$SOURCES/inlined.c" -o inlined
	recorded -F 10000 -- ./inlined 2000
	rm inlined
	read_recording
	holds report.json '.quality | .samples + .lost > 19000'
	share_is 90 100 ';main;churn;stir[^;]*;mix'
	holds report.json '.functions[] | select(.name == "mix") | (.file | endswith("inlined.c")) and .line == 4'
}

@test "a blocked thread's frame pointer is worked out where the frame's size is fixed" {
	for flags in "gcc -O0" "gcc -O2" "clang-19 -O2"; do
		$flags -fno-omit-frame-pointer "$SOURCES/awkward.c" -o awkward
		recorded --off-cpu -- ./awkward waits 200
		read_recording --metric off-cpu-time
		share_is 90 100 '^_start;.*;main;outer;inner;wait_in_fixed_frame' 'wait_in_fixed_frame'
		share_is 90 100 '^\\[cut\\];wait_in_varying_frame' 'wait_in_varying_frame'
	done
}

@test "waits that are too brief to look at still count" {
	build naps
	share_one_cpu
	recorded --off-cpu -- "$(program naps)"
	read_recording --metric off-cpu-time
	# The naps take at least 0.6 s, and 1.6 s if none ends before its timer's slack does.
	share_is 5 65 'sleep_long'
	share_is 35 95 '^\\[brief waits\\]$|nap_briefly'
}

@test "under ptrace, exec from a second thread is followed, and its time counts once" {
	recorded --ptrace -- "$(program awkward)" thread-exec 300
	share_is 35 65 'replace_program'
	holds report.json '.metrics[0].total | . > 450e6 and . < 700e6'
}

@test "under ptrace, a thread that is asked to stop in the middle of its exec is sampled afterwards" {
	recorded --ptrace -F 5000 -- "$(program awkward)" thread-execs 400
	holds report.json '.functions[] | select(.name == "leaf") | .total["cpu-time"] > 100e6'
}
