#!/usr/bin/env bats
# Threads, child processes and libraries.

load common
load trace

setup_file() {
	gcc -O2 "$SOURCES/threads.c" -o "$BATS_FILE_TMPDIR/threads"
	gcc -O2 "$SOURCES/processes.c" -o "$BATS_FILE_TMPDIR/processes"
}

@test "each thread has its own calls" {
	traced_like_plain -f leaf -f worker -- "$BATS_FILE_TMPDIR/threads" together 8 200000
	calls_are worker=8 leaf=1600000
	holds report.json '[.threads[].calls] == [range(8) | 200001]'
	nothing_is_lost
}

@test "a thousand threads run at once, and more than there are rings run in turn" {
	traced_like_plain -f leaf -f worker -- "$BATS_FILE_TMPDIR/threads" together 1000 10
	calls_are worker=1000 leaf=10000
	nothing_is_lost
	traced_like_plain -f leaf -f worker -- "$BATS_FILE_TMPDIR/threads" in-turn 9000 3
	calls_are worker=9000 leaf=27000
	holds report.json '.threads | length == 9000'
	nothing_is_lost
}

@test "cancelled and exiting threads unwind, and a library's own thread is traced" {
	for flags in -O2 "-O2 -fexceptions"; do
		# shellcheck disable=SC2086 # two flags
		gcc $flags "$SOURCES/threads.c" -o threads
		traced_like_plain -f unwound -f block_or_exit -f leaf -- ./threads unwind
		calls_are unwound=2 block_or_exit=2 leaf=1
		holds report.json '.quality.unwound_calls == 4'
		nothing_is_lost
	done
}

@test "the function that a thread starts in ends at pthread_exit" {
	cat >exits.c <<-'EOF'
		#include <pthread.h>
		#include <unistd.h>
		void *work(void *result) { pthread_exit(result); }
		// Outlasts the thread, or exit would end the call.
		int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); usleep(400000); }
	EOF
	gcc exits.c -o exits
	traced -f work -- ./exits
	calls_are work=1
	holds report.json '.quality.unwound_calls == 1'
	nothing_is_lost
}

@test "fork, raw fork, vfork, posix_spawn and exec are followed" {
	traced_like_plain -f '*' -- "$BATS_FILE_TMPDIR/processes" family
	calls_are in_parent=200005 in_child=200000 after_exec=30 split=2 become=2 main=4
	holds report.json '([.threads[].pid] | unique | length == 5) and .quality.untraced_execs == 0'
	nothing_is_lost
}

@test "a daemon that closes every descriptor and forks is traced to its end" {
	traced -f in_child -- "$BATS_FILE_TMPDIR/processes" daemon
	calls_are in_child=200000
	contains "$(<traced.err)" "background processes"
	nothing_is_lost
}

@test "a program started with an empty environment runs untraced, and is counted" {
	traced -f '*' -- "$BATS_FILE_TMPDIR/processes" clean-exec
	equals "$traced_status" 5
	calls_are become=1 after_exec=0
	holds report.json '.quality.untraced_execs == 1'
	nothing_is_lost
}

@test "a thousand short children in turn are all traced" {
	traced -f after_exec --launcher -- sh -c 'for i in $(seq 1000); do "$0" executed; done' \
		"$BATS_FILE_TMPDIR/processes"
	calls_are after_exec=10000
	holds report.json '.quality.untraced_execs == 0'
	nothing_is_lost
}

build_libraries() {
	mkdir -p "plug ins"
	"$@" -O2 -fPIC -shared -DNAME=linked "$SOURCES/library.c" -o "plug ins/liblinked.so"
	"$@" -O2 -fPIC -shared -DNAME=plugin "$SOURCES/library.c" -o "plug ins/libplugin.so"
	"$@" -O2 "$SOURCES/loader.c" -o loader -L"plug ins" -llinked -Wl,-rpath,'$ORIGIN/plug ins'
}

@test "linked and late-loaded libraries are traced from their constructors on" {
	build_libraries gcc
	traced_like_plain -f '*_work' -f '*_leaf' -f load -- ./loader
	calls_are linked_work=2 linked_leaf=11 plugin_work=6 plugin_leaf=303 load=3
	row_holds plugin_leaf '.module == "libplugin.so"'
	nothing_is_lost
}

@test "libraries from hotseat build are predicted, and the time that takes is kept apart" {
	build_libraries hotseat cc gcc
	traced_like_plain --top 100% -- ./loader
	calls_are linked_leaf=11 plugin_leaf=303 main=1
	row_holds plugin_leaf '.predicted_share > 0'
	holds report.json '.trace.own_ns > 0 and .trace.setup_ns >= .trace.own_ns * 0.5'
	holds report.json '.metrics[0].total + .trace.own_ns <= .run.elapsed_ns'
	nothing_is_lost
}

@test "a library that only the launcher leads to is predicted with its program, as one whole" {
	build_libraries hotseat cc gcc
	mkdir elsewhere
	mv "plug ins/liblinked.so" elsewhere
	sums_to_one() {
		holds report.json '[.functions[] | select(.module != "libplugin.so") | .predicted_share]
			| add - 1 | fabs < 1e-6'
	}
	traced_like_plain --launcher --top 100% -- env LD_LIBRARY_PATH=elsewhere ./loader
	calls_are linked_leaf=11
	sums_to_one
	# One that the program finds by itself is not counted twice.
	mv elsewhere/liblinked.so "plug ins"
	traced_like_plain --launcher --top 100% -- env ./loader
	sums_to_one
}

@test "a system library is traced only when it is named" {
	traced_like_plain -f 'pthread_cre*' -- "$BATS_FILE_TMPDIR/threads" in-turn 3 1
	holds report.json '.trace.requested == 0'
	contains "$(<traced.err)" "NAME@MODULE"
	traced_like_plain -f 'pthread_create@libc.*' -- "$BATS_FILE_TMPDIR/threads" in-turn 3 1
	calls_are pthread_create=3
}

@test "stock programs run unchanged with all of their libraries' exports traced" {
	seq 20000 >numbers
	traced_like_plain -f '*@*' -- sort -r numbers
	holds report.json '.trace.patched > 1000 and .trace.hit > 10'
	traced_like_plain -f '*@*' -- perl -e 'eval { die "x\n" } for 1 .. 100; print $@; system "true"; exit 3'
	holds report.json '.trace.hit > 100'
}

@test "a sanitized program is traced" {
	gcc -O1 -fsanitize=address "$SOURCES/jumps.c" -o jumps
	traced_like_plain -f lander -f middle -f leaf -- ./jumps
	calls_are lander=300 middle=300 leaf=200
}
