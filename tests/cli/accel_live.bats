#!/usr/bin/env bats
# Changing a running program does it no harm. BOLT runs once, for all of these.

load common
load live

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	g++ -O2 -pthread -Wl,-q "$FIXTURES"/live/*.cc -o checker
	start_checker headers
	change "make:$PWD/image" >make.json 2>make.err || {
		teardown
		cat make.err
		return 1
	}
	finish
}

@test "rounds leave exceptions, signals, forks, sleeps and transfers as they were" {
	start_checker busy=2 sleepers transfers signals noise forks race
	before=$(fingerprint)
	change "redirect:$COUNTING" >steps.json
	advances new
	[[ $(fingerprint) != "$before" ]]
	change "redirect:$FAST" >>steps.json
	advances new
	change restore repeat:3 "redirect:$COUNTING" "redirect:$FAST" restore >>steps.json
	equals "$(fingerprint)" "$before"
	advances old
	advances signals
	wait_until exceeds forks 0
	wait_until exceeds transfers 0
	jq -s . steps.json >all.json
	holds all.json '.[] | .entries > 10 and .left == 0 and .pause_ms > 0'
	holds all.json '.[1].slots >= 3 and .[1].slots == .[2].slots'
	finish
}

@test "a thread that stays in a loop of the new code calls the old code again" {
	start_checker busy=0 forks
	change "redirect:$COUNTING"
	advances new
	change restore
	advances old
	settled=$(board new)
	advances old
	(($(board new) <= settled + 1))
	finish
}

@test "a process whose threads all sleep is loaded without their noticing" {
	start_checker busy=0 sleepers
	before=$(belongings)
	change "load:$COUNTING" "load:$FAST"
	grep -q 'r-xp.*optimised' "/proc/$pid/maps"
	wait_until has_belongings "$before"
	finish
}

@test "an entry is left alone while a signal handler will return into it" {
	for kind in trapped trapped=2 "trapped moved-code"; do
		# shellcheck disable=SC2086 # options
		start_checker busy=0 $kind
		change "redirect:$COUNTING" >report.json
		holds report.json '.busy >= 1 and .entries > 10'
		finish
	done
}

@test "a write that nobody reads yet is not cut short, and holds nothing up" {
	start_checker stalled
	before=$(fingerprint)
	change "redirect:$FAST"
	advances new
	change restore
	equals "$(fingerprint)" "$before"
	finish
}

@test "a thread that waits for a disk holds nothing up" {
	start_checker
	change "load:$FAST"
	kill -HUP "$pid"
	wait_until has_detained_thread
	change "redirect:$FAST"
	advances new
	finish
}

@test "the timer of an event loop fires however often it is paused" {
	start_checker busy=0 timer
	"$CHANGE_LIVE" "$pid" "$PWD/state" repeat:1000000 "redirect:$FAST" restore >steps.json 3>&- &
	other=$!
	wait_until test -s steps.json
	wait_until exceeds timeouts $(($(board timeouts) + 1))
	kill "$other"
	change restore
	finish
}

@test "unwinders that go through all modules find the new code" {
	start_checker headers
	change "redirect:$COUNTING"
	advances new
	change "redirect:$FAST"
	advances new
	finish
}

@test "an unwinder that is loaded later finds it too, in a program at a fixed address" {
	gcc -O2 -no-pie -Wl,-q "$FIXTURES/live/late_unwinder.c" -o late
	launch ./late board
	change instrument:image redirect:image.counting
	run ! grep -q libgcc_s "/proc/$pid/maps"
	finish
}

@test "pre-forked workers are changed and restored, and a stopped one stays stopped" {
	start_checker workers=2 busy=0
	mapfile -t family < <(change list)
	equals "${#family[@]}" 3
	before=$(fingerprint "${family[1]}")

	kill -STOP "${family[2]}"
	wait_until state_is T "${family[2]}"
	change "redirect:$FAST" >report.json 2>errors
	holds report.json '.processes == 2 and .left == 1'
	contains "$(<errors)" "process ${family[2]} is left alone, as it is stopped"
	advances new_worker
	state_is T "${family[2]}"
	kill -CONT "${family[2]}"

	change "redirect:$FAST" >report.json
	holds report.json '.processes == 3 and .left == 0'
	[[ $(fingerprint "${family[2]}") != "$before" ]]
	change restore
	equals "$(fingerprint "${family[1]}") $(fingerprint "${family[2]}")" "$before $before"
	finish
}

@test "a child that was forked while redirected is restored, also as an orphan" {
	start_checker busy=0
	before=$(fingerprint)
	change "redirect:$FAST"
	kill -USR1 "$pid"
	wait_until test -s board.orphan
	other=$(<board.orphan)
	[[ $(fingerprint "$other") != "$before" ]]
	mkdir own_state
	run -1 "$CHANGE_LIVE" "$other" "$PWD/own_state" "redirect:$COUNTING"
	contains "$output" "is not that of its executable"
	change restore
	equals "$(fingerprint "$other")" "$before"
	finish
}

@test "a stopped process is not loaded, but is restored, and stays stopped" {
	start_checker
	before=$(fingerprint)
	change "redirect:$FAST"
	kill -STOP "$pid"
	wait_until state_is T
	contains "$(change check)" "running: it is stopped; \`kill -CONT $pid\`"
	change restore
	equals "$(fingerprint)" "$before"
	run -1 change "redirect:$COUNTING"
	contains "$output" "as it is stopped"
	wait_until state_is T
	kill -CONT "$pid"
	advances old
	finish
}

@test "the program is sound, and can be restored, wherever the helper is killed" {
	# ./scripts/bench accel_safety tries every step.
	for ((step = 1; ; step += 23)); do
		start_checker busy=1 idle=1
		before=$(fingerprint) owned=$(belongings)
		run change "die:$step" "redirect:$FAST"
		((status == 0)) && break
		contains "$output" "was killed"
		wait_until has_belongings "$owned"
		change restore
		equals "$(fingerprint)" "$before"
		change "redirect:$FAST"
		advances new
		finish
	done
	((step > 60))

	for ((step = 1; ; step += 3)); do
		run change "redirect:$FAST" "die:$step" restore
		((status == 0)) && break
		change restore
		equals "$(fingerprint)" "$before"
	done
	((step > 6))
	advances old
	finish
}

@test "killing hotseat itself causes no EINTR and no short count" {
	start_checker sleepers transfers signals
	before=$(fingerprint)
	for lines in 1 2 3; do
		rm -f steps.json
		"$CHANGE_LIVE" "$pid" "$PWD/state" repeat:1000 "redirect:$FAST" restore >steps.json 3>&- &
		other=$!
		wait_until awk "END { exit NR < $lines }" steps.json
		kill -KILL "$other"
		change restore
		equals "$(fingerprint)" "$before"
	done
	advances transfers
	finish
}

@test "an exec ends a change or a job, and the new program is left alone" {
	start_checker idle=20
	"$CHANGE_LIVE" "$pid" "$PWD/state" repeat:1000000 "redirect:$FAST" restore >steps.json \
		2>errors 3>&- &
	other=$!
	wait_until test -s steps.json
	kill -QUIT "$pid"
	exits_with 1 wait "$other"
	contains "$(<errors)" "has become another program"
	wait_until grep -qx sleep "/proc/$pid/comm"
	wait_until state_is S
	is_untraced
	change restore >report.json
	holds report.json '.pauses == 0'
	kill -KILL "$pid"

	start_checker
	export HOTSEAT_STATE_DIR=$PWD/state
	hotseat accel start "$pid" --period 600
	wait_until job_is '.phase == "collecting"'
	kill -QUIT "$pid"
	wait_until job_is '.state == "Failed"'
	holds status.json '.code == "original" and (.cause | contains("another program"))'
	hotseat accel stop "$pid"
}

@test "a process under seccomp or another tracer is told apart, and not touched" {
	start_checker seccomp
	contains "$(change check)" "seccomp: it has a seccomp filter"
	run -1 change "redirect:$FAST"
	contains "$output" "seccomp filter"
	lacks "$(<"/proc/$pid/maps")" "$BATS_FILE_TMPDIR/state"
	finish

	start_checker busy=0
	equals "$(change check)" ""
	strace -o /dev/null -p "$pid" 3>&- &
	other=$!
	wait_until is_traced
	contains "$(change check)" "tracer: process $other (strace) is tracing it already"
	run -1 change "redirect:$FAST"
	contains "$output" "(strace) is tracing it"
	lacks "$(<"/proc/$pid/maps")" "$BATS_FILE_TMPDIR/state"
	finish
}

@test "a replaced executable is named as an obstacle" {
	cp "$CHECKER" program
	launch ./program board busy=0
	cp "$CHECKER" newer
	mv newer program
	contains "$(change check)" "binary: $PWD/program was replaced or deleted"
	finish
}

@test "a damaged journal is reported, and nothing is written" {
	start_checker
	change "redirect:$FAST"
	redirected=$(fingerprint)
	cp state/patches whole
	printf x | dd of=state/patches bs=1 seek=100 conv=notrunc status=none
	run -1 change restore
	contains "$output" "patches is damaged"
	equals "$(fingerprint)" "$redirected"
	finish

	# Nor is that of another process acted on.
	start_checker
	cp whole state/patches
	change restore >report.json
	holds report.json '.pauses == 0'
	finish
}

@test "a process whose main thread has ended is changed like any other" {
	start_checker headless
	change "redirect:$FAST"
	advances new
	change restore
	advances old
	finish
}

# The innermost frames of the busy thread are in the image, and the outermost are not.
new_code_is_recorded() {
	hotseat record -q -o run.hot -p "$pid" --duration 0.3
	hotseat report --json run.hot >report.json
	holds report.json '.quality | .samples > 0 and .cut_stacks <= .samples / 20'
	holds report.json '[.functions[] | select(.module | test("optimised")) | .name] |
		any(test("compute|choose|work"))'
}

@test "record and gdb name and unwind the new code" {
	start_checker
	change "redirect:$FAST"
	advances new
	new_code_is_recorded

	getconf GNU_LIBC_VERSION | awk -F '[ .]' '{ exit $3 < 35 }' || skip "glibc has no namespaces"
	gdb -nx -batch -p "$pid" -ex 'break getppid' -ex continue -ex bt -ex 'info sharedlibrary' \
		>gdb.txt 2>&1
	cat gdb.txt
	grep -q '^#.* in work(unsigned int) .*from .*optimised' gdb.txt
	grep -q '^#.* in .*work_for_ever' gdb.txt
	grep -q '^#.* in .*clone' gdb.txt
	finish
}

@test "a process that cannot see hotseat's files gets a copy, which record names too" {
	unshare -rm true || skip "namespaces are denied here"
	cp "$CHECKER" program
	# shellcheck disable=SC2016 # for the inner shell
	launch unshare -rm sh -c 'mount -t tmpfs none "$0" && mount -t tmpfs none state &&
		exec ./program board' "$BATS_FILE_TMPDIR"
	change "redirect:$COUNTING" "redirect:$FAST"
	grep -q 'r-xp.*/memfd:hotseat:.*optimised' "/proc/$pid/maps"
	advances new
	new_code_is_recorded
	finish
}
