#!/usr/bin/env bats
# Whatever goes wrong around a trace, the program is unharmed and the file says what it lacks.

load common
load trace

setup_file() {
	export STEPS=$BATS_FILE_TMPDIR/steps
	gcc -O2 "$SOURCES/steps.c" -o "$STEPS"
}

teardown() {
	touch go again
	[[ -z ${tracer:-} ]] || kill -CONT "$tracer" 2>/dev/null || true
}

# in_background OPTION... -- COMMAND...: sets $tracer.
in_background() {
	hotseat trace -o trace.hot "$@" >traced.out 2>traced.err 3>&- &
	tracer=$!
}

# Leaves the tracer's exit status in $traced_status.
await_tracer() {
	traced_status=0
	wait "$tracer" || traced_status=$?
	tracer=
	cat traced.err
	read_report
}

has_said() {
	grep -qx "$1" traced.out
}

has_flushed_calls() {
	read_report && holds report.json ".trace.calls >= $1" 2>/dev/null
}

is_stopped() {
	[[ $(<"/proc/$1/status") == *"T (stopped)"* ]]
}

@test "kill -9 of the program keeps every call, and the file says that it is cut short" {
	traced -f leaf -f main -- "$STEPS" calls 1000 raise 9
	equals "$traced_status" 137
	calls_are leaf=1000 main=1
	holds report.json '.quality.cut_short and .run.signal == 9 and .quality.abandoned_calls == 1'
	contains "$(<report.err)" "cut short"
}

@test "kill -9 of hotseat leaves the program running, the flushed calls, and no shared memory" {
	in_background -f leaf -f main -- "$STEPS" calls 1000 await go calls 3000000 say finished
	wait_until has_flushed_calls 1001
	creator=$tracer
	equals "$(awk -v pid="$creator" '$5 == pid { found = 1 } END { print found }' /proc/sysvipc/shm)" 1
	kill -9 "$tracer"
	await_tracer
	calls_are leaf=1000 main=1
	holds report.json '.quality.cut_short and .quality.open_calls == 1'

	touch go
	wait_until has_said finished
	wait_until awk -v pid="$creator" '$5 == pid { exit 1 }' /proc/sysvipc/shm
}

@test "a file that cannot grow is cut short, while the program and the closing table are whole" {
	limited() {
		ulimit -f 64
		hotseat trace -o trace.hot -f leaf -- "$STEPS" calls 2000000 say finished
	}
	run -125 limited
	contains "$output" finished
	contains "$output" "2,000,000"
	contains "$output" "File too large"
	read_report
	holds report.json '.quality.cut_short'
	row_holds leaf '.calls > 0 and .calls < 2000000 and (.calls_complete | not)'
}

@test "a full disk is reported" {
	run -125 hotseat trace -o /dev/full -f leaf -- "$STEPS" calls 10
	contains "$output" "No space left"
}

@test "an output that cannot be written is found before the program starts" {
	run -125 hotseat trace -o missing/trace.hot -f leaf -- "$STEPS" pid started
	contains "$output" "missing/trace.hot"
	[[ ! -e started ]]
}

@test "with a tiny buffer and a stopped collector, losses are counted and nesting stays valid" {
	in_background -f leaf -f burst -f main --buffer 1K --max-wait 0.05 -- "$STEPS" \
		calls 10 say ready await go calls 100000 say through await again calls 10
	wait_until has_said ready
	kill -STOP "$tracer"
	wait_until is_stopped "$tracer"
	touch go
	wait_until has_said through
	kill -CONT "$tracer"
	wait_until has_flushed_calls 100000
	touch again
	await_tracer

	equals "$traced_status" 0
	calls_are leaf=100020 burst=3 main=1
	holds report.json '.quality | .lost > 99000 and .untimed_calls > 99000 and .open_calls == 0'
	holds report.json '.quality | (.cut_short | not) and .unreliable_threads == 0'
	callers_are leaf burst
	contains "$(<traced.err)" "lost"
}

@test "SIGTERM to hotseat reaches the program, and the trace is finished" {
	in_background -f leaf -- "$STEPS" calls 1000 say ready await never
	wait_until has_said ready
	kill -TERM "$tracer"
	await_tracer
	equals "$traced_status" 143
	calls_are leaf=1000
	holds report.json '.run.signal == 15 and .quality.unread_bytes == 0'
}

@test "a signal ends the wait for background processes, and leaves them running" {
	in_background -f leaf --launcher -- sh -c '"$0" calls 5 pid pid await go calls 3000000 say finished &
		until [ -s pid ]; do sleep 0.01; done' "$STEPS"
	wait_until grep -q "background processes" traced.err
	kill -TERM "$tracer"
	await_tracer
	equals "$traced_status" 0
	calls_are leaf=5
	holds report.json '.quality.cut_short_reason | contains("background")'
	touch go
	wait_until has_said finished
}

@test "a call of six seconds is six seconds long, on either clock" {
	hotseat trace -q -o system.hot --clock system -f nap -- "$STEPS" sleep 6000 >system.out &
	traced -f nap -f main -- "$STEPS" sleep 6000
	wait $!
	hotseat report --json system.hot >system.json
	# The call holds the program's own measurement, and the run holds the call.
	for pair in report.json:traced.out system.json:system.out; do
		holds "${pair%:*}" ".run.elapsed_ns as \$run | .functions[] | select(.name == \"nap\")
			| .worst.\"wall-time\" | . >= $(<"${pair#*:}") * 0.999 and . <= \$run"
	done
	holds report.json ".run.elapsed_ns <= ($SECONDS + 1) * 1e9"
}

@test "the program's streams, signal mask and descriptors are its own" {
	look='grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd; cat; echo oops >&2'
	echo input | sh -c "$look" >plain.out 2>plain.err
	echo input | hotseat trace -q --launcher -o trace.hot -- sh -c "$look" >traced.out 2>traced.err
	cmp plain.out traced.out
	cmp plain.err traced.err
}

@test "a program that is started with SIGCHLD ignored still finds it so" {
	look=(grep ^SigIgn /proc/self/status)
	equals "$(env --ignore-signal=CHLD hotseat trace -q --launcher -- "${look[@]}")" \
		"$(env --ignore-signal=CHLD "${look[@]}")"
}

@test "hotseat works from a folder with a space in its name" {
	mkdir -p "my tööls/bin" "my tööls/lib"
	cp "$BUILD_TREE/bin/hotseat" "my tööls/bin"
	ln -s "$BUILD_TREE/lib/hotseat" "my tööls/lib"
	PATH="$PWD/my tööls/bin:$PATH" traced -f leaf -- "$STEPS" calls 10
	calls_are leaf=10
}
