#!/usr/bin/env bats
# The simulation of threads that take turns on a CPU's caches.

load common

# Sixteen workers come back ten times to arrays of 256 lines.
RETURNS=160
REFILLS=$((RETURNS * 256))

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	gcc -O2 -pthread "$FIXTURES/sched/refills.c" -o refills
	gcc -O0 -pthread "$FIXTURES/sched/refills.c" -o refills-O0
}

one_cpu() {
	taskset -c "$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" "$@"
}

# simulate PROGRAM ARGUMENT: see tests/tools/simulate_turns.c.
simulate() {
	one_cpu "$(dirname "$(command -v hotseat)")/../tests/simulate_turns" \
		"$BATS_FILE_TMPDIR/$1" "$2" |
		jq -Rn '[inputs | split(" ") | {(.[0]): {cost: (.[1] | tonumber), overlap: .[2]}}] | add' \
			>costs.json
}

# costs FUNCTION LEAST MOST
costs() {
	holds costs.json ".$1.cost // 0 | . >= $2 and . <= $3"
}

@test "each line that a thread comes back to is fetched again, and streams are told apart" {
	simulate refills threads
	# A few steps of the random order happen to look like a stream.
	costs chase $((REFILLS * 970)) $((REFILLS * 1010))
	costs gather $((REFILLS * 970)) $((REFILLS * 1010))
	# The first line of each pass, and the return address, are not streamed.
	costs read_in_order $((REFILLS - RETURNS)) $((REFILLS + RETURNS * 3000))
}

@test "what all threads read stays warm, and threads that do not take turns lose nothing" {
	simulate refills threads
	costs read_table 0 $((REFILLS * 10))
	simulate refills alone
	costs chase 0 $((REFILLS * 10))
	costs gather 0 $((REFILLS * 10))
}

@test "processes take turns on the same caches" {
	simulate refills processes
	costs chase $((REFILLS * 970)) $((REFILLS * 1010))
}

@test "misses overlap unless an address or a branch waits for them, with or without optimisation" {
	for program in refills refills-O0; do
		simulate "$program" threads
		holds costs.json '[.gather, .chase, .test_each] | map(.overlap) == ["full", "none", "unknown"]'
	done
}
