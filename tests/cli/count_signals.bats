#!/usr/bin/env bats
# Signals, faults and crashes under `hotseat count`.
# shellcheck disable=SC2154 # counted_status comes from engine.bash

load common
load engine

setup_file() {
	build signals -lm
	build faults
	ulimit -Sc 0
}

# A round of juggle() has 20 instructions, and 8 more rounds of its string instruction. The program
# asks for 1000 rounds at a time, and a handler for one.
juggling_is_exact() {
	instructions_are juggle "$(jq '.calls * (28 * 1000 + 3) + .signals * (28 + 3)' counted.out)"
}

@test "signals at any instruction change neither the registers nor the counts" {
	counted -- "$(program signals)" storm
	equals "$counted_status" 0
	juggling_is_exact
	signals=$(jq .signals counted.out)
	instructions_are spin $((signals * 21))
	holds report.json ".functions[] | select(.name == \"clobber\") | .calls == $signals"
}

@test "nor do several signals at once to each of several threads" {
	counted -- "$(program signals)" storm_among_threads
	equals "$counted_status" 0
	juggling_is_exact
}

@test "a system call that a signal overtakes is made and counted once" {
	counted -- "$(program signals)" storm_of_system_calls
	equals "$counted_status" 0
	instructions_are call_kernel $((3 * $(jq .calls counted.out)))
}

@test "interrupted system calls restart or fail as their handlers ask" {
	plays signals restart stop_and_continue
}

@test "masks, queues and the flags of actions work as the kernel's do" {
	plays signals waiting_masks queue flags_of_actions alternate_stack
}

@test "the signals of faults can be sent, blocked, awaited and ignored" {
	plays signals sent_fault_signals
}

@test "handlers can be left by a jump, and unwound through" {
	plays signals backtrace_from_handler cancellation jumps_from_handlers
	holds report.json '.metrics[0].total as $all | .functions | all(.total.instructions <= $all)'
}

@test "a fault's handler sees the program's own address and registers" {
	plays faults exact_state caught_overflow
}

@test "an instruction that faults and is tried again counts once" {
	plays faults retry
	instructions_are store $((100 * 5))
}

@test "a crash is passed on, with the counts up to the instruction" {
	for scene in crash crash_while_blocked crash_through_handler; do
		as_native "$(program faults)" $scene
		equals "$counted_status" 139
		contains "$(<counted.err)" "Segmentation fault"
		instructions_are spin "$SPIN"
		instructions_are store 2
	done
}

@test "the counts survive a full stack, abort and SIGKILL" {
	for scene in overflow aborted killed; do
		as_native "$(program faults)" $scene
		((counted_status > 128))
		instructions_are spin "$SPIN"
	done
}

@test "a core file shows the program's own stack" {
	[[ $(</proc/sys/kernel/core_pattern) == core ]] && ulimit -Sc unlimited ||
		skip "core files do not go to the current folder here"
	# A sanitized hotseat would forbid core files, for its children too.
	export ASAN_OPTIONS=disable_coredump=0
	for scene in crash aborted; do
		counted -- "$(program faults)" $scene
		run gdb -nx -batch -ex backtrace "$(program faults)" core*
		contains "$output" " in $scene ()"
		contains "$output" " main ("
		(($(stat -c %s core*) < 50000000))
		rm core*
	done
}

@test "a program that takes gs or steps itself is refused" {
	counted -- "$(program faults)" set_gs
	equals "$counted_status" 125
	contains "$(<counted.err)" "sets the gs segment"
	counted -- "$(program faults)" single_step
	equals "$counted_status" 125
	contains "$(<counted.err)" "single-steps itself"
}

@test "a handler on a stack above the thread's counts for the calls that it interrupts" {
	cat >above.c <<-'END'
		#include <signal.h>
		static void handle(int number) { for (volatile int i = 0; i < 100000; i++) {} }
		void solve(void) { raise(SIGUSR1); }
		void later(void) { for (volatile int i = 0; i < 100000; i++) {} }
		int main(void) {
			char stack[1 << 16];
			sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, 0);
			sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
			solve();
			later();
		}
	END
	gcc above.c -o above
	counted -- ./above
	holds report.json '(.functions | INDEX(.name)) as $all | $all.solve |
		.calls == 1 and (.total.instructions - $all.handle.self.instructions | . > 0 and . < 5000)'
}
