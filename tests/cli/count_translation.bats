#!/usr/bin/env bats
# The translator, on programs whose counts are known by construction.

load common

SOURCES=$FIXTURES/count/translation

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	gcc -nostdlib -static "$SOURCES/instructions.S" -o low
	gcc -nostdlib -static-pie "$SOURCES/instructions.S" -o high
	gcc "$SOURCES/control.c" -o control
}

# count COMMAND...: leaves counts.json, counts.callgrind, and what the program printed in out.
count() {
	local status=0
	hotseat count -q -o counts.hot -- "$@" >out || status=$?
	hotseat report --all --json counts.hot >counts.json
	hotseat export --format callgrind -o counts.callgrind counts.hot
	return "$status"
}

# has FUNCTION CONDITION, in which self, total and calls are the function's. Here the total is what
# the translator charged to its calls, since the report's can also be worked out from its callees.
has() {
	local total
	total=$(awk -v name="$1" '
		/^c?fn=/ { id = substr($1, index($1, "(")); if (NF > 1) names[id] = $2 }
		/^calls=/ { getline; if (names[id] == name) sum += $3 }
		END { printf "%d", sum }' counts.callgrind)
	holds counts.json "def self: .self.instructions; def total: $total; def calls: .calls;
		.functions[] | select(.name == \"$1\") | $2"
}

# Prints "ADDRESS instructions|calls COUNT" for each address of a Callgrind file.
by_address() {
	awk '/^calls=/ { split($1, parts, "="); calls = parts[2]; is_call = 1; next }
		/^0x/ { sums[$1 (is_call ? " calls" : " instructions")] += is_call ? calls : $3; is_call = 0 }
		END { for (key in sums) print key, sums[key] }' "$1" | sort
}

@test "hard instructions keep their meaning and count exactly, near the cache or far from it" {
	for program in low high; do
		count "$BATS_FILE_TMPDIR/$program"
		has loops 'self == 3 * 461'
		has repeats 'self == 3 * 37'
		has flags_across_calls 'self == 3 * 18 and total == 3 * 20'
		has flags_across_jumps 'self == 3 * 20'
		has far_operands 'self == 3 * 20 and total == 3 * 21'
		has by_pointer 'self == 3 * 74 and total == 3 * (74 + 7 + 3 * 2)'
		has first_target 'calls == 3 * 7'
		has second_target 'calls == 3 * 3'
		has tail_caller 'self == 3 * 2 and total == 3 * 5'
		has tail_callee 'calls == 3'
		has pops_argument 'calls == 3 and total == 3'
		has recursive 'calls == 3 * 5 and self == 3 * 19 and total == 3 * 19'
	done
}

@test "hard instructions have Callgrind's counts and calls at every address" {
	count "$BATS_FILE_TMPDIR/low"
	mv counts.callgrind ours
	valgrind -q --tool=callgrind --dump-instr=yes --compress-pos=no --callgrind-out-file=theirs \
		"$BATS_FILE_TMPDIR/low"
	contains "$(by_address theirs)" ' calls 30'
	equals "$(comm -13 <(by_address ours) <(by_address theirs))" ''
	# Callgrind leaves out the three instructions with which the program exits.
	equals "$(comm -23 <(by_address ours) <(by_address theirs) | wc -l)" 3
}

@test "longjmp ends the calls that it leaves" {
	count "$BATS_FILE_TMPDIR/control" longjmp
	has descend 'calls == 33 and total > 3 * 200002 and total < 3 * 200002 + 5000'
	has run_longjmp 'total > 3 * 2200004'
}

@test "an exception ends the calls that it leaves" {
	g++ "$SOURCES/exceptions.cc" -o exceptions
	count ./exceptions
	has thrower 'calls == 12 and total > 3 * 2000002 and total < 3 * 2000002 + 500000'
	has catcher 'calls == 3 and total > 3 * 22000004'
}

@test "the unwinder's jump to a cold part of a function is no call" {
	g++ -O2 "$SOURCES/exceptions.cc" -o exceptions
	contains "$(nm exceptions)" guarded.cold
	count ./exceptions guarded
	holds counts.json '.functions[] | select(.name == "guarded") | .calls == 4'
}

@test "a coroutine's functions are charged for what it runs, each time it is resumed" {
	count "$BATS_FILE_TMPDIR/control" coroutines
	has inside 'self == 6 * 200002'
	has step 'calls == 8 and total > 6 * 200002 and total < 6 * 200002 + 5000'
	has run_coroutines 'total > 8 * 2000002'
}

@test "a goroutine's calls stay open while it yields and while its stack moves" {
	export GOCACHE=${GOCACHE:-$PROJECT/build/go-cache}
	go build -o stacks "$SOURCES/stacks.go"
	GODEBUG=asyncpreemptoff=1 GOMAXPROCS=2 GOGC=off count ./stacks
	local spin
	spin=$(jq '.functions[] | select(.name == "main.spin") | .self.instructions' counts.json)
	has main.work "total > $spin"
	has main.deep "total > $spin / 2 and total < $spin"
}

@test "signals at any moment neither lose nor add an instruction" {
	count "$BATS_FILE_TMPDIR/control" interrupted
	read -r passes signals <out
	has fill "calls == $passes and self == $passes * 65540"
	has outside "calls == $passes * 100 and self == $passes * 100 * 8"
	has inside "calls == $signals and self == $signals * 22"
}

@test "an instruction that faults and runs again counts once" {
	count "$BATS_FILE_TMPDIR/control" faults
	equals "$(<out)" 20
	has touch 'self == 10 * 5'
	has fill 'self == 10 * 65540'
}

@test "a handler on a higher stack leaves the interrupted calls open" {
	count "$BATS_FILE_TMPDIR/control" signal-stack
	has signalled 'total > 200002'
	has on_signal 'calls == 1 and total == self + 22'
}

@test "threads that translate and run the same code at once count exactly" {
	count "$BATS_FILE_TMPDIR/control" threads
	has inside 'calls == 20 * 10000 and self == 20 * 10000 * 10'
	has outside 'calls == 20 * 10000 and total == 20 * 10000 * 10'
	has worker 'calls == 20 and total == self + 20 * 20000 * 10'
}

@test "calls that are open when the program is killed keep their cost" {
	run -137 count "$BATS_FILE_TMPDIR/control" killed
	has run_killed 'total > 200002'
}

@test "code that is rewritten runs and counts in its new form" {
	gcc "$SOURCES/generated.c" -o generated
	count ./generated
	# Four threads have three ways to run 50 versions three times each, of 2 to 51 instructions.
	has run 'calls == 4 * 150 and total == self + 4 * 3 * 3 * 1325'
}

@test "a library that takes another's place, and a redirected PLT, are counted as themselves" {
	gcc -shared -fPIC -DNAME=first -DROUNDS=10 "$SOURCES/library.c" -o first.so
	gcc -shared -fPIC -DNAME=other -DROUNDS=20 "$SOURCES/library.c" -o other.so
	gcc "$SOURCES/libraries.c" -Wl,-z,lazy -o libraries
	count ./libraries ./first.so ./other.so
	equals "$(<out)" '450 4'
	has entry 'calls == 15'
	has first 'calls == 15 and total == 15 * 22'
	has other 'calls == 15 and total == 15 * 42'
	has first@plt 'calls == 15 and total == 15 * 23'
	# The first of these comes by way of the loader's resolver.
	has rand 'calls == 6'
	has replacement 'calls == 4'
}

# refused ASSEMBLY: counts a program that has this five bytes into its code.
refused() {
	printf '.globl _start\n_start: .nops 5\n%s\n' "$1" >refused.s
	gcc -nostdlib -static refused.s -o refused
	run -125 hotseat count -q -o counts.hot -- ./refused
}

@test "what cannot be translated is named, with its place" {
	refused 'mov %gs:16, %rax'
	contains "$output" 'cannot count `mov %gs:0x'
	contains "$output" 'at 0x401005 ('
	contains "$output" '/refused+0x1005)'
	refused "int \$0x80"
	contains "$output" '32-bit system call'
	refused 'lretq'
	contains "$output" 'it may leave 64-bit code'
	refused '.byte 0xd5, 0x18, 0x01, 0xc0'
	contains "$output" 'unknown instruction that starts the bytes d5 18 01 c0'
	contains "$output" '-march=x86-64-v3'
}

@test "a folder that fills up is named, and the program is not blamed" {
	unshare -rm true || skip "this system allows no mount namespace"
	run -125 unshare -rm sh -c 'mount -t tmpfs -o size=256k none /dev/shm &&
		TMPDIR=/dev/shm hotseat count -o counts.hot -- bash -c "for i in {1..9}; do :; done"'
	contains "$output" 'no room left for the counts in /dev/shm'
}
