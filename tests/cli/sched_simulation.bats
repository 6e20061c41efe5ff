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
	one_cpu "$TOOLS/simulate_turns" \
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
		holds costs.json '.sum_list.overlap == "none"'
	done
}

@test "--simulate runs the program again on the same input, and adds its estimate to the report" {
	# shellcheck disable=SC2016 # the inner shell expands it
	run -0 --separate-stderr one_cpu hotseat sched --simulate -o out.hot -- \
		sh -c 'read -r word; echo "$word" | tee -a heard; exec "$0" threads' \
		"$BATS_FILE_TMPDIR/refills" <<<hello
	equals "$output" hello
	equals "$(cat heard)" $'hello\nhello'
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "Simulated: cold caches cost"
	hotseat report --json out.hot >out.json
	holds out.json '.sched.simulation | .instructions > 16 * 11 * 256 * 5 * 3 and .switches >= 160'
	holds out.json '.sched.simulation.indirect_s | .low <= .value and .value <= .high and .value > 0'
	holds out.json '.sched | .simulation.indirect_s.high <= .cpu_s'
}

@test "a simulation replaces a lower bound, and names the functions that pay" {
	gcc -O2 -pthread "$FIXTURES/sched/turns.c" -o turns
	# With one sample a second, sampling can say nothing.
	one_cpu hotseat sched -q -F 1 --simulate -o out.hot -- \
		./turns --threads 32 --turns 20 --bytes 131072 --work random
	hotseat report --json out.hot >out.json
	holds out.json '.sched | .indirect.method == "simulation" and .lower_bound == false'
	holds out.json '.sched | (.indirect_s.value - .simulation.indirect_s.value | fabs) < 1e-6'
	holds out.json '.sched | (.total_s.value - .direct_s.value - .indirect_s.value | fabs) < 1e-6'
	holds out.json '.sched.indirect.functions[0].name == "read_at_random"'
}

@test "a second run that fails keeps the first one's profile, and says why" {
	run -3 hotseat sched --simulate -o out.hot -- sh -c '! test -e ran || exit 3; touch ran'
	contains "$output" "the simulation gave no estimate: the program ended with status 3"
	hotseat report --json out.hot >out.json
	holds out.json '.sched | .switches > 0 and .simulation == null'
}

@test "--simulate needs a program to run again" {
	run -125 hotseat sched --simulate -p $$
	contains "$output" "hotseat sched --simulate -- ./program"
}
