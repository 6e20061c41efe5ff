#!/usr/bin/env bats
# hotseat accel under the hardships of stress.bash. The server checks its own answers.

load accel_command
load stress

setup_file() {
	build_server server -Wl,--emit-relocs
}

teardown() {
	end_what_is_left
	end_servers
}

JOB=(--period 0.1 --measure 0 --wait)

# start_server [PREFIX...]: sets $original, the checksum of its code.
start_server() {
	export HOTSEAT_STATE_DIR=$BATS_TEST_TMPDIR/state
	serve "$@" server even
	original=$(text_checksum)
}

stop_restores_it() {
	hotseat accel stop "$pid"
	wait_until nothing_runs
	runs_code old
	equals "$(text_checksum)" "$original"
	equals "$(find "$HOTSEAT_STATE_DIR" -mindepth 2 -type d)" ""
}

@test "after a signal at any moment, to the command or its worker, stop restores the program" {
	start_server
	for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
		for signal in TERM KILL; do
			launch accel start "$pid" "${JOB[@]}"
			signal_soon "$signal" 600 -
			await_hotseat
			ended_by "$signal"
			stop_restores_it

			launch accel start "$pid" "${JOB[@]}"
			sleep "$((RANDOM % 600))e-3"
			worker=$(worker_of_server 2>/dev/null)
			[[ -z $worker ]] || kill "-$signal" "$worker" || true
			await_hotseat
			stop_restores_it
		done
	done
}

@test "a full disk for the state is a clear failure that leaves the program alone" {
	unshare --map-root-user --mount true || skip "user namespaces are not allowed"
	start_server unshare --map-root-user
	mkdir -m 700 "$HOTSEAT_STATE_DIR"
	for free_kb in 0 4 16 20 24 64 128; do
		on_full_disk "$HOTSEAT_STATE_DIR" $free_kb
		# From a user namespace of its own, it would not be allowed to touch the server.
		prefix=(nsenter --user --preserve-credentials --target "$pid" unshare "${prefix[@]:2}")
		attempt accel start "$pid" "${JOB[@]}"
		fails_clearly 1 "No space left on device"
		contains "$(cat "$LOG.out" "$LOG.err")" "make room"
		runs_code old
		equals "$(text_checksum)" "$original"
	done
}

@test "instrument leaves the old file and nothing else, after a signal or without room" {
	mkdir place
	echo precious >place/out
	local instrument=(accel instrument "$BATS_FILE_TMPDIR/server" -o place/out)
	for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
		for signal in TERM KILL; do
			launch "${instrument[@]}"
			signal_soon "$signal" 150
			finish
			ended_by "$signal"
			left_no_files
			[[ $(head -c 8 place/out | tr -d '\0') == precious ]] || nm place/out >/dev/null
			echo precious >place/out
		done
	done
	on_full_disk place
	attempt "${instrument[@]}"
	fails_clearly 1 "No space left on device"
	diff -r place place.after
	on_full_disk "$BATS_TEST_TMPDIR/scratch"
	attempt "${instrument[@]}"
	fails_clearly 1 "No space left on device"
	equals "$(ls "$BATS_TEST_TMPDIR/scratch.after")" ""
}

@test "paths may have spaces, accents and any bytes" {
	in_odd_places
	unset HOTSEAT_STATE_DIR
	cp "$BATS_FILE_TMPDIR/server" "$ODD_NAME"
	serve "./$ODD_NAME" even
	attempt accel start "$pid" "${JOB[@]}" --json
	equals "$status" 0
	python3 -m json.tool "$LOG.out" >/dev/null
	runs_code new
	attempt accel snapshot "$pid"
	nm "./${ODD_NAME% *}"*.dbo >/dev/null
	attempt accel stop "$pid"
	runs_code old
}
