#!/usr/bin/env bats
# The whole of a job, with the real BOLT.

load accel_command

QUICK=(--period 0.1 --measure 0.3)

setup_file() {
	build_server server -Wl,--emit-relocs
	build_server bare -Wl,--emit-relocs -DHOTSEAT_DISABLE
}

@test "start patches a server and its workers, measures the gain, and stop undoes it" {
	serve server faster 1
	before=$(text_checksum)
	run -0 hotseat accel start "$pid" --wait "${QUICK[@]}"
	contains "$output" "Finished: applied"
	contains "$output" "the rate of 'request'"
	# A request sleeps for 8 ms in the old code and 1 ms in the new, and for some more in both.
	status_holds '.state == "Finished" and .code == "optimised" and .processes == 2
		and .functions_replaced >= 3 and .pause_ms > 0 and .matched_share > 0.99
		and .gain_factor.value > 1 and .gain_factor.low < 8'
	runs_code new 0
	runs_code new 1
	[[ $(text_checksum) != "$before" ]]

	# Whoever lacks the journal must not be told that all is as it was.
	for verb in stop check start; do
		HOTSEAT_STATE_DIR=$PWD/other run -1 hotseat accel $verb "$pid"
		contains "$output" "HOTSEAT_STATE_DIR=$(realpath state)"
	done
	HOTSEAT_STATE_DIR=$PWD/other run -1 hotseat accel stop "$pid"
	run -1 hotseat accel stop "$(grep -ls "^PPid:.$pid$" /proc/[0-9]*/status | cut -d/ -f3)"
	contains "$output" "is accelerated as a worker of process $pid"
	hotseat accel check "$pid"

	run -1 hotseat accel start "$pid" --progress mistyped
	status_holds '.outcome == "applied"'
	hotseat accel --stop "$pid"
	equals "$(text_checksum)" "$before"
	runs_code old 0
	runs_code old 1
	status_holds '.state == "Finished" and .outcome == "stopped" and .functions_replaced == 0'
	HOTSEAT_STATE_DIR=$PWD/other hotseat accel stop "$pid"
}

@test "slower code is rolled back, by a function that is followed into the new code" {
	serve bare slower
	run hotseat accel start "$pid" --wait "${QUICK[@]}" --progress handle_request
	contains "$output" "Finished: rolled back, as the optimised code was slower"
	status_holds '.code == "original" and .functions_replaced == 0 and .gain_factor.high > 1 / 8
		and .gain_factor.value < 1 and .progress == "handle_request"'
	runs_code old
	run -0 hotseat accel snapshot "$pid"
	contains "$output" "was rolled back, as the optimised code was slower"
}

@test "a Fortran program's progress is counted by name, and its launcher points to it" {
	gfortran -Os -fno-inline -fno-ipa-pure-const -fno-ipa-modref "$PROJECT/include/hotseat.f90" \
		"$FIXTURES/accel/stepper.f90" -Wl,--emit-relocs -o stepper
	# shellcheck disable=SC2016
	serve sh -c './stepper & echo $! >child; wait'
	wait_until test -s child
	started+=("$(<child)")
	run -1 hotseat accel check "$pid"
	contains "$output" "it has started $(<child) (stepper)"

	turn_to "$(<child)"
	run -1 hotseat accel start "$pid" --progress mistyped
	contains "$output" "no progress point or function 'mistyped'"
	hotseat accel start "$pid" --wait "${QUICK[@]}" --progress step
	status_holds '.progress == "step" and .gain_factor.value > 0'
	contains "$(hotseat accel status "$pid")" "idling::rest, as it is shorter than a jump"
	hotseat accel start "$pid" --wait "${QUICK[@]}" --progress halt
	status_holds '.outcome == "applied" and .gain_factor == null'
	contains "$(hotseat accel status "$pid")" "no point named 'halt' was visited"
}

@test "the worker holds no pipe of its caller, says that the gain is unmeasured, and exits" {
	serve bare even
	# With a pipe held, this would wait for the whole period.
	hotseat accel --start "$pid" --period 600 2>&1 4>&1 | timeout 60 cat
	wait_until status_is '.phase == "collecting"'
	contains "$(hotseat accel status)" "Running: collecting"
	worker=$(worker_of_server)
	run -1 hotseat accel start "$pid"
	contains "$output" "already at work"
	hotseat accel stop "$pid"
	wait_until has_ended "$worker"
	runs_code old

	hotseat accel start "$pid" --period 0.1
	wait_until status_is '.state != "Running"'
	status_holds '.outcome == "applied" and .gain_factor == null'
	contains "$(hotseat accel --status "$pid")" "unmeasured: the program has no progress point"
	wait_until has_no_worker
	runs_code new

	rm ready
	kill -USR1 "$pid"
	wait_until test -e ready
	status_holds '.alive and .code == "original" and .functions_replaced == 0'
}

@test "a killed worker is a failure that stop mends, and an interrupted wait mends itself" {
	serve server even
	before=$(text_checksum)
	hotseat accel start "$pid" --period 600
	wait_until status_is '.phase == "collecting"'
	kill -KILL "$(worker_of_server)"
	wait_until status_is '.state == "Failed"'
	status_holds '.code == "instrumented" and (.cause | contains("killed while collecting"))'
	runs_code new
	hotseat accel stop "$pid"
	equals "$(text_checksum)" "$before"

	hotseat accel start "$pid" --period 600 --wait 3>&- &
	wait_until status_is '.phase == "collecting"'
	kill -TERM $!
	exits_with 143 wait $!
	status_holds '.outcome == "stopped"'
	equals "$(text_checksum)" "$before"
}

@test "a failure of BOLT, an idle program and one that ends each have their own cause" {
	serve server idle
	before=$(text_checksum)
	# shellcheck disable=SC2016
	printf '#!/bin/sh\n[ "$1" = --version ] && echo "LLVM version 19.1.7" && exit\n%s\n' \
		'echo "BOLT-ERROR: out of cheese" >&2; exit 1' >bolt
	chmod +x bolt
	HOTSEAT_BOLT=$PWD/bolt run -1 hotseat accel start "$pid" --wait
	contains "$output" "out of cheese"
	status_holds '.state == "Failed" and .pause_ms == 0'

	run -1 hotseat accel start "$pid" --wait --period 0.1
	status_holds '.state == "Failed" and .phase == "collecting" and .code == "original"'
	equals "$(text_checksum)" "$before"

	hotseat accel start "$pid" --period 600
	wait_until status_is '.phase == "collecting"'
	kill -KILL "$pid"
	wait_until status_is '.state == "Failed"'
	status_holds '.alive == false and .cause == "the process ended while hotseat was collecting"'
}

@test "the workflow of hce-wae: instrument, conf, start, snapshot" {
	cp "$BATS_FILE_TMPDIR/server" .
	hotseat accel instrument server
	mv server moved
	serve ./server.inst even
	run -1 hotseat accel start "$pid"
	contains "$output" "origin-exe"
	printf '[mission]\norigin-exe=moved\nsnapshot-path=new/folder\n[stop-strategy]\nperiod=600' >conf
	hotseat accel --conf "$pid" conf
	hotseat accel --start "$pid" --wait --period 0.1 --measure 0
	status_holds '.outcome == "applied" and .functions_replaced >= 3'
	hotseat accel --snapshot "$pid"
	hotseat accel --stop "$pid"
	runs_code new

	run -1 hotseat accel snapshot "$pid" -o moved
	contains "$output" "is the program itself"
	kill "$pid"
	wait_until has_ended "$pid"
	rm -r state moved
	serve new/folder/moved.dbo even
	wait_until has_served_more_than 0 2
	contains "$(readelf -SW new/folder/moved.dbo)" ".note.bolt_info"
}
