#!/usr/bin/env bats
# The engine of `hotseat causal` alone, driven by tests/tools/slow_lines.c. Ticks count CPU time, so
# none of this depends on the machine's load.

load common
load mpi

SOURCES=$FIXTURES/slowing
BUILT=$BATS_FILE_TMPDIR

# build NAME SOURCE [OPTION...]
build() {
	gcc -O2 -g -pthread -I"$PROJECT/include" "$SOURCES/$2.c" "${@:3}" -lm -o "$BUILT/$1"
}

setup_file() {
	export PATH=$TOOLS:$PATH
	# Binding a function late takes kilobytes of stack, which the coroutines do not have.
	build habits habits -DHAZARDS -Wl,-z,now
	build habits-static habits -static
	build places places
	build points points
}

setup() {
	needs_perf
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	touch "$BATS_TEST_TMPDIR/stop"
}

# slowed FACTOR SPARED COMMAND...: leaves the file `result`.
slowed() {
	timeout 120 slow_lines result "$@"
}

# fact NAME: its value in the result. A function's name gives its ticks.
fact() {
	awk -v name="$1" '$1 == name { sum += $2 } $1 == "line" && $4 == name { sum += $2 }
		END { print sum + 0 }' result
}

# within NUMBER LOW HIGH
within() {
	(($2 <= $1 && $1 <= $3)) && return
	echo "$1 is not from $2 to $3, in: $(cat result)" >&2
	return 1
}

# unharmed PROGRAM HABIT: the program passes its own checks, and has been slowed.
unharmed() {
	slowed 2 none "$BUILT/$1" "$2"
	within "$(fact delay)" 30 10000
}

@test "all but the spared function is slowed by the factor" {
	run -0 slowed 3 first "$BUILT/places" turns
	# Of two equal functions, the other then takes 75 % of the time. Without delays it is 50 %.
	within "$output" 68 80
	within "$(fact spared)" $(($(fact first) * 9 / 10)) "$(fact first)"
	# Time in the kernel is charged in arrears, and what is owed lapses when the window changes.
	local others=$(($(fact in_scope) + $(fact unresolved) - $(fact spared)))
	within "$(fact delay)" $((2 * others - 40)) $((2 * (others + $(fact in_kernel))))
}

@test "the program makes headway at the largest factor" {
	slowed 20 none "$BUILT/habits" computes
	within "$(fact computes)" 1 200
}

@test "a factor that is not whole holds on average" {
	slowed 1.25 none "$BUILT/places" executed
	local work=$(($(fact in_scope) + $(fact unresolved) + $(fact in_kernel)))
	within "$(fact delay)" $((work / 4 - 8)) $((work / 4 + 8))
}

@test "time in libraries without frame pointers goes to the calling line" {
	slowed 1 none "$BUILT/places" libraries
	equals "$(fact out_of_scope)" 0
	within "$(fact calls_libraries)" 100 1250
}

@test "time in the kernel is slowed, and is given to no line" {
	slowed 2 calls_kernel "$BUILT/places" kernel
	within "$(fact in_kernel)" $(($(fact in_scope) / 2)) 1000
	within "$(fact delay)" $(($(fact in_kernel) * 3 / 4)) 1000
}

@test "the line that enters the kernel is suspected of the time there" {
	slowed 1 none "$BUILT/places" calls
	within "$(awk '$4 == "calls_kernel_often" { sum += $5 } END { print sum }' result)" \
		$(($(fact in_kernel) / 2)) "$(fact in_kernel)"
}

@test "threads, forks and execs are followed, also where nothing is preloaded" {
	build places-static places -static-pie
	local command
	for command in "$BUILT/places" "$BUILT/places-static" "env -i $BUILT/places"; do
		# shellcheck disable=SC2086
		slowed 1 none $command spread
		within "$(fact in_thread)" 100 650
		within "$(fact in_child)" 100 650
		within "$(fact after_exec)" 100 650
	done
}

@test "visits and latencies are exact, in a static program and a library loaded late too" {
	build points-static points -static -DSTATIC
	build late.so points -shared -fPIC -DLIBRARY
	local program least most
	for program in points-static points; do
		read -r least most < <(slowed 1 none "$BUILT/$program" "$BUILT/late.so" | sort)
		contains "$(cat result)" "point step 1000 0 0 0"
		contains "$(cat result)" "point request 0 2 2 "
		within "$(awk '$2 == "request" { print $6 }' result)" $((least * 999 / 1000)) \
			$((most * 1001 / 1000))
	done
	contains "$(cat result)" "point late 7 0 0 0"
	within "$(fact in_library)" 100 650
}

@test "a Go program that takes every signal gives the same result, and its lines are found" {
	GOCACHE=$BUILT/cache go build -o channels "$SOURCES/channels.go"
	equals "$(slowed 2 none ./channels)" "$(./channels)"
	within "$(fact main.heavy)" $((2 * $(fact main.light))) $((8 * $(fact main.light)))
	within "$(fact main.light)" 10 10000
}

@test "an ordinary user can slow a static program" {
	((EUID == 0)) || skip "the other tests run as an ordinary user"
	mkdir -p lib tests
	cp -r "$BUILD_TREE/lib/hotseat" lib
	cp "$(command -v slow_lines)" "$BUILT/habits-static" tests
	chmod a+x "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR"/*/
	chmod -R a+rwX .
	setpriv --reuid 65534 --regid 65534 --clear-groups \
		tests/slow_lines result 2 none tests/habits-static keeps_registers
	within "$(fact delay)" 30 10000
}

@test "a program that is linked with musl runs and is slowed" {
	musl-gcc -O2 -g "$SOURCES/places.c" -o places
	slowed 2 none ./places executed
	within "$(fact after_exec)" 30 10000
}

ranks_share_a_profile() {
	"mpicc.$MPI" -O2 -g -I"$PROJECT/include" "$SOURCES/ranks.c" -o ranks
	launch 3 hotseat causal -q -- ./ranks
	equals "$(echo ./*.hot*)" ./ranks.causal.hot
	hotseat report ranks.causal.hot >answer
	contains "$(cat answer)" '"step": 60 visits'
	contains "$(cat answer)" in_last_rank
}

@test "under mpirun, the first rank experiments on all" {
	each_mpi ranks_share_a_profile
}

@test "no system call is interrupted or cut short" {
	unharmed habits never_retries
	build places-static places -static
	slowed 2 none sh -c "$BUILT/places-static kernel; exit"
	within "$(fact delay)" 30 10000
}

@test "errno and the floating-point state are kept" {
	unharmed habits keeps_registers
}

@test "a program that blocks, handles, ignores or resets every signal sees none and is slowed" {
	unharmed habits blocks_signals
	within "$(fact blocks_signals)" 30 500
	unharmed habits changes_handlers
	unharmed habits-static changes_handlers
}

@test "coroutines need no room for a signal's frame" {
	unharmed habits has_small_stacks
}

@test "the program's handlers have as much stack as they have alone" {
	unharmed habits handles_on_stack
}

@test "threads can be cancelled, and slowing goes on" {
	unharmed habits cancels_threads
	within "$(fact after_cancelling)" 100 500
	unharmed habits-static cancels_threads
}

@test "a program can exec and spawn at any moment" {
	slowed 2 none "$BUILT/habits" starts_programs
	slowed 2 none "$BUILT/habits-static" starts_programs
}

@test "jemalloc and tcmalloc work as they do alone" {
	local library
	for library in libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		run -0 env LD_PRELOAD=$library "$BUILT/habits" does_little
		equals "$output" ""
		# shellcheck disable=SC2016
		MALLOC_CONF=background_thread:true slowed 2 none \
			sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' $library "$BUILT/habits" allocates
		within "$(fact delay)" 30 10000
	done
}

@test "a process that a tick would harm is left out in time, with the reason" {
	unharmed habits resets_by_system_call
	contains "$(cat result)" "habits was left out of the experiments: it sets signals' actions"
	unharmed habits blocks_by_system_call
	contains "$(cat result)" "it blocks signals by raw system calls"
	unharmed habits limits_signals
	contains "$(cat result)" "it changes its limit on pending signals"
	unharmed habits has_small_signal_stack
	contains "$(cat result)" "it sets a stack for signals that is too small"
	unharmed habits confines_itself
	contains "$(cat result)" "it confines itself with seccomp"
	contains "$(cat result)" "it is under a seccomp filter"
	within "$(fact unslowed)" 400 10000
}

@test "a static program that could do so gets no ticks at all" {
	build hazards-static habits -static -DHAZARDS -s
	slowed 2 none "$BUILT/hazards-static" resets_by_system_call
	equals "$(fact delay)" 0
	contains "$(cat result)" "it has code that blocks signals"

	echo '#include <signal.h>
		int main(void) { return sigaltstack(0, 0); }' | gcc -xc -static - -o own-stack
	slowed 2 none ./own-stack
	contains "$(cat result)" "it has code that sets up stacks of its own"
}

@test "a thread that blocks the signal by force cannot overflow the queue of signals" {
	# The program would be sent SIGIO. The limit is on all of the user's processes together.
	ulimit -i 1000
	run -0 slowed 2 none "$BUILT/habits" blocks_unseen
	within "$output" 1 500
}

@test "the program goes on at full speed when hotseat is killed" {
	local program hotseat
	for program in habits habits-static; do
		rm -f stop
		slow_lines result 12 none "$BUILT/$program" outlives_hotseat >$program.out 3>&- &
		hotseat=$!
		wait_until test -s $program.out
		kill -9 $hotseat
		wait $hotseat || true
		touch stop
		wait_until grep -q delayed $program.out
		contains "$(cat $program.out)" "delayed 0"
	done
}
