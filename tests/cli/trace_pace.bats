#!/usr/bin/env bats
# However sampling is slowed down, the samples still add up to the kernel's account of the CPU time.

load common
load trace

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	gcc -O2 "$SOURCES/pace.c" -o pace
	export PACE=$PWD/pace
}

# accounts_for WORD LEAST MOST: the sampled time over the kernel's account is within these.
accounts_for() {
	needs_perf
	adapted -- "$PACE" "$1"
	equals "$traced_status" 0
	holds report.json ".metrics[1].total / (.trace | .user_ns + if .kernel_sampled then .system_ns else 0 end)
		| . > $2 and . < $3"
}

@test "a long run is sampled less often, and a program that it then starts is not counted twice" {
	accounts_for long 0.88 1.12
	holds report.json '.trace.low_frequency_hz == 357 and .quality.samples < 0.93 * .metrics[1].total / 1e6
		and all(.threads[]; .name != "hotseat")'
	contains "$(<traced.err)" "at 1,000 Hz and later 357 Hz"
}

@test "a program that switches often is sampled in bursts" {
	# Unweighted bursts would give under 0.5, and weights with no rests over 5.
	accounts_for turns 0.55 2
	holds report.json '.trace.burst_sampled_ns > 0'
	contains "$(<traced.err)" "sampled in bursts"
}
