#!/usr/bin/env bats
# hotseat build and hotseat cc under the hardships of stress.bash. Whatever happens, the next make
# must give a program that runs and has all its IR.

load stress

write_project() {
	echo 'int twice(int x) { return 2 * x; }' >twice.c
	echo 'int twice(int); int main(void) { return twice(21) - 42; }' >main.c
	# shellcheck disable=SC2016 # for make
	printf '%s\n' 'CC = gcc' 'program: main.o twice.o ; $(CC) $^ -o $@' >Makefile
}

# has_ir FILE FUNCTION_COUNT
has_ir() {
	hotseat predict --json "$1" >"$LOG.json"
	holds "$LOG.json" "[.functions[] | select(.source == \"model\")] | length == $2"
}

next_make_mends_it() {
	hotseat build -q -- make -s -j2
	./program
	has_ir program 2
}

@test "after a signal at any moment, make trusts no unfinished file" {
	write_project
	local signals=("INT -" "KILL -")
	! is_deep || signals+=(TERM "TERM -" "HUP -" KILL)
	for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
		for signal in "${signals[@]}"; do
			rm -f ./*.o program
			launch build -- make -j2
			# shellcheck disable=SC2086 # one or two words
			set -- $signal
			signal_soon "$1" 150 "${2:-}"
			finish
			ended_by "$1"
			left_no_files
			next_make_mends_it
		done
	done
}

@test "an object whose IR is still being made goes with the compiler call" {
	# Only clang opens the pipe, and waits there.
	mkfifo gate.h
	printf '%s\n' '#if __has_builtin(__builtin_readcyclecounter)' '#include "gate.h"' '#endif' \
		'int f(void) { return 1; }' >held.c
	for how in "KILL " "KILL -" "INT -"; do
		launch cc gcc -c held.c
		wait_until nm held.o
		kill "-${how% *}" -- "${how#* }$hotseat_pid"
		finish
		equals "$status" $((128 + $(kill -l "${how% *}")))
		[[ ! -e held.o ]]
		left_no_files
	done
}

@test "so do all objects of a call with many sources" {
	mkfifo gate.h
	echo '#include "gate.h"' >held.c
	for number in {01..20}; do
		echo "int f$number;" >"f$number.c"
	done
	launch cc gcc -c f*.c held.c
	exec 8>gate.h
	kill -TERM -- "-$hotseat_pid"
	finish
	exec 8>&-
	equals "$(find . -name '*.o')" ""
}

@test "a killed compiler call removes no file that it has not written" {
	mkfifo gate.h
	echo '#include "gate.h"' >held.c
	echo precious >held.o
	launch cc gcc -c held.c
	exec 8>gate.h
	kill -KILL -- "-$hotseat_pid"
	finish
	exec 8>&-
	equals "$(<held.o)" precious
}

@test "on a disk with room for the object alone, that is sound, and the loss is told" {
	write_project
	seq -f 'int f%g(int x) { return x; }' 3 >>twice.c
	mkdir disk
	on_full_disk disk 4
	attempt cc gcc -g -c twice.c -o disk/twice.o
	equals "$status" 0
	contains "$(<"$LOG.err")" "the IR was not stored"
	gcc main.c disk.after/twice.o -o program
	./program
}

@test "a compiler that fails for lack of memory runs once" {
	! grep -q __asan_init "$HOTSEAT_BIN/hotseat" || skip "AddressSanitizer needs more addresses"
	write_project
	under_limit --as=30000000
	run "${prefix[@]}" gcc -c twice.c
	((status != 0))
	local plain_status=$status plain_lines=${#lines[@]}
	attempt cc gcc -c twice.c
	equals "$status $(grep -c . "$LOG.err")" "$plain_status $plain_lines"
	left_no_files
}

@test "a read-only folder is for the compiler to report" {
	write_project
	mkdir -m 555 closed
	without_privileges
	attempt cc gcc -c twice.c -o closed/twice.o
	equals "$status" 1
	contains "$(<"$LOG.err")" "Permission denied"
	left_no_files
}

@test "without a TMPDIR, cc keeps the IR and build says what to do" {
	write_project
	prefix=(env TMPDIR=/no/such/folder)
	attempt cc gcc -c twice.c
	has_ir twice.o 1
	printf '#!/bin/sh\nexec gcc "$@"\n' >wrapper
	chmod +x wrapper
	attempt cc ./wrapper -c main.c
	has_ir main.o 1
	attempt build -- make
	fails_clearly 125 "set TMPDIR"
}

@test "paths may have spaces, accents and any bytes" {
	in_odd_places
	write_project
	mv twice.c "$ODD_NAME.c"
	attempt build -- gcc -g main.c "$ODD_NAME.c" -o "$ODD_NAME"
	equals "$status" 0
	"./$ODD_NAME"
	has_ir "$ODD_NAME" 2
}

@test "a closed pipe for hotseat's messages does not fail the build" {
	write_project
	with_unread 2
	attempt build -- make
	equals "$status" 0
	has_ir program 2
}

@test "two builds may run at once, and one inside another" {
	mkdir other
	write_project
	(cd other && write_project)
	hotseat build -- make -s -C other 2>other/log 3>&- &
	local other=$!
	attempt build -- hotseat build -- make
	wait "$other"
	equals "$status" 0
	contains "$(<other/log)" "2 of 2 sources"
	has_ir program 2
	has_ir other/program 2
}
