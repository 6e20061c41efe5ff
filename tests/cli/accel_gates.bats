#!/usr/bin/env bats
# Measuring by a function whose calls a breakpoint cannot count.

load accel_command

setup_file() {
	build_server bare -Wl,--emit-relocs -DHOTSEAT_DISABLE
	gcc -O2 -Wl,--emit-relocs "$FIXTURES/accel/stepped.c" -o "$BATS_FILE_TMPDIR/stepped"
	gcc -O2 "$FIXTURES/record/deny.c" -o "$BATS_FILE_TMPDIR/deny"
}

@test "the gain of a function that takes under a microsecond is measured" {
	serve bare brisk
	before=$(text_checksum)
	hotseat accel start "$pid" --wait --period 0.2 --measure 0.5 --progress handle_request
	# The new code does an eighth of the work. With breakpoints the figure would be under 2.
	status_holds '.outcome == "applied" and .cpu_gain_factor.high > 4 and .cpu_gain_factor.low < 12'
	runs_code new
	hotseat accel stop "$pid"
	equals "$(text_checksum)" "$before"
	runs_code old
}

@test "without perf events, slower code is rolled back in a server and its worker" {
	serve bare slower 1
	before=$(text_checksum)
	"$BATS_FILE_TMPDIR/deny" perf hotseat accel start "$pid" --wait --period 0.1 --measure 0.3 \
		--progress handle_request
	status_holds '.outcome == "rolled-back" and .gain_factor.high > 1 / 8 and .gain_factor.value < 1'
	equals "$(text_checksum)" "$before"
	runs_code old 0
	runs_code old 1
}

@test "answers and backtraces are right at every instruction of a gate" {
	serve stepped
	"$BATS_FILE_TMPDIR/deny" perf hotseat accel start "$pid" --wait --period 0.1 --measure 0.3 \
		--progress 'gated_*'
	status_holds '.alive and .gain_factor != null'
	image=$(echo state/*/stepped.optimised-*)
	read -r start size _ < <(nm -S "$image" | grep hotseat_count_progress)
	start=$((0x$start + 0x$(head -1 "/proc/$pid/maps" | cut -d- -f1)))
	visited=0
	while read -r place; do
		visited=$((visited + (place >= start && place < start + 0x$size)))
	done <places
	# Four gates count in 11 instructions, and end in a jump. Two have 3 displaced ones before it.
	equals "$visited" $((4 * 12 + 2 * 3))
}
