#!/usr/bin/env bats
# The advice of hotseat sched, on programs whose trouble is known. How much it saves is a benchmark.

load common

setup_file() {
	gcc -O2 -g -pthread "$FIXTURES/sched/turns.c" -o "$BATS_FILE_TMPDIR/turns"
}

# watch PROGRAM...: on one CPU.
watch() {
	local cpu
	cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
	run -0 taskset -c "$cpu" hotseat sched -o out.hot -- "$@"
	hotseat report --json out.hot >out.json
}

@test "a pool of busy threads is cut to the usable cores" {
	watch "$BATS_FILE_TMPDIR/turns" --switch yield --threads 16 --spin 10000 --turns 500
	contains "$output" "Use 1 thread: 16 threads of turn-* compete for 1 core. Expected saving:"
	holds out.json '.advice[] | select(.kind == "smaller-pool") |
		.pool == "turn-*" and .threads_now == 16 and .threads == 1 and
		.saving_s.value > 0 and .saving_s.low <= .saving_s.value and .saving_share.high <= 1'
}

@test "an OpenMP team is cut by its own setting" {
	gcc -O2 -g -fopenmp "$PROJECT/bench/programs/stencil.c" -o stencil
	OMP_NUM_THREADS=8 watch ./stencil 64 3000
	contains "$output" "Use 1 thread (OMP_NUM_THREADS=1): 8 threads of stencil"
}

@test "threads that pass one token are told to batch, and where they wait" {
	needs_perf
	watch "$BATS_FILE_TMPDIR/turns" --switch futex --threads 64 --turns 600
	holds out.json '.advice[] | select(.kind == "larger-batches") |
		.function == "await_turn" and .switches >= 0.9 * 64 * 590'
}

@test "many threads that run one after another are not too many" {
	watch "$BATS_FILE_TMPDIR/turns" --alone --threads 16 --spin 10000 --turns 500
	holds out.json '.sched.peak_threads == 17, (.advice | all(.kind != "smaller-pool"))'
}
