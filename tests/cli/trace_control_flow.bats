#!/usr/bin/env bats
# However a program leaves its functions, it behaves as it does untraced, and is counted exactly.

load common
load trace

@test "calls, recursion and tail calls are counted exactly" {
	check() {
		"$@" -g "$SOURCES/calls.c" -o calls
		traced_like_plain -f '*' -- ./calls
		calls_are main=1 leaf=2000 forward=1000 fibonacci=21891 descend=50000 ping=500 \
			pong=500 never_called=0
		callers_are leaf "forward main"
		nothing_is_lost
		holds report.json '.metrics[0].total as $all | all(.functions[]; .total."wall-time" <= $all)'
		row_holds fibonacci '(.file | endswith("calls.c")) and .line == 7 and .calls_complete'
	}
	each_build C check
}

@test "an endless chain of tail calls needs no stack and no memory" {
	gcc -O2 "$SOURCES/calls.c" -o calls
	traced_like_plain -f ping -f pong -- ./calls 2999999
	calls_are ping=1500000 pong=1500000
	nothing_is_lost
	holds report.json '.tree | length <= 3'
}

check_exceptions() {
	"$@" "$SOURCES/exceptions.cc" -o exceptions
	traced_like_plain -f leaf -f '*thrower' -f with_cleanup -f catcher -- ./exceptions
	calls_are catcher=100 rethrower=101 with_cleanup=101 tail_to_thrower=101 thrower=102 leaf=202
	callers_are leaf "- catcher with_cleanup"
	nothing_is_lost
}

@test "exceptions pass through traced calls, and end them" {
	each_build C++ check_exceptions
}

@test "exceptions work with a static unwinder, with CET marks and without PIE" {
	check_exceptions g++ -O2 -static-libgcc -static-libstdc++
	check_exceptions g++ -O2 -fcf-protection=full -no-pie -fno-pie
	check_exceptions hotseat cc g++ -O0 -fcf-protection=full
}

@test "exceptions work with LLVM's unwinder" {
	check_exceptions g++ -O2 -Wl,--no-as-needed -l:libunwind.so.1
	contains "$(LD_DEBUG=bindings ./exceptions 2>&1 | grep _Unwind_RaiseException)" libunwind.so.1
}

@test "a call that throws ends at the throw, not at the next call" {
	g++ -O2 "$SOURCES/exceptions.cc" -o exceptions
	traced -f rethrower -f leaf -f main -- ./exceptions and-sleep-after-the-catch
	row_holds main '.self."wall-time" >= 499e6'
}

@test "longjmp and exit end the calls that they leave" {
	check() {
		"$@" "$SOURCES/jumps.c" -o jumps
		traced_like_plain -f '*' -x untraced_deep -- ./jumps
		calls_are lander=300 middle=300 jumper=300 leaf=200 quitter=1
		callers_are leaf lander
		nothing_is_lost
		holds report.json '.quality.unwound_calls == 2 * 200 + 2'
	}
	each_build C check
	check gcc -O2 -D_FORTIFY_SOURCE=2
}

@test "every register and errno survive, also on the calls that wait for a full buffer" {
	check() {
		"$@" "$SOURCES/registers.c" -o registers -lm
		traced_like_plain -f '*' --buffer 1K -- ./registers
		calls_are eight_doubles=20000 eight_longs=20000 extended=20000 in_memory=20000 \
			in_two_registers=20000 variadic=20000 spares_all=20000
		nothing_is_lost
	}
	each_build C check
}

@test "Fortran results are bit-identical, from gfortran and from flang" {
	for build in gfortran flang-new-19 "hotseat cc gfortran" "hotseat cc flang-new-19"; do
		rm -f series.mod
		$build -O1 -g "$SOURCES/term.f90" "$SOURCES/series.f90" -o series
		traced_like_plain -f term -f series::halving -- ./series
		calls_are term=1100
		row_holds series::halving '.calls >= 100'
		callers_are term series::halving
		nothing_is_lost
	done
}

@test "handlers that interrupt traced calls and the hooks themselves lose nothing" {
	gcc -O2 "$SOURCES/signals.c" -o signals
	for stack in same-stack own-stack; do
		traced -f '*' --buffer 64K -- ./signals $stack
		equals "$traced_status" 0
		read -r handled interrupted <traced.out
		calls_are handler="$handled" in_handler="$handled" interrupted="$interrupted"
		callers_are interrupted storm
		callers_are in_handler handler
		nothing_is_lost
	done
}

@test "a handler may jump out of the middle of a hook" {
	gcc -O2 "$SOURCES/signals.c" -o signals
	traced -f '*' -- ./signals jump-out
	equals "$traced_status" 0
	read -r handled completed <traced.out
	calls_are handler="$handled" in_handler="$handled"
	# Each jump may cut one call short before the program has counted it.
	row_holds interrupted ".calls >= $completed and .calls <= $completed + $handled"
	callers_are interrupted storm
	nothing_is_lost
}

@test "coroutines run unchanged and are counted, and their times are marked unreliable" {
	gcc -O2 "$SOURCES/coroutines.c" -o coroutines
	traced_like_plain -f step -f body -- ./coroutines
	calls_are body=2 step=200
	holds report.json '.quality.unreliable_threads == 2'
	contains "$(<traced.err)" "switches between stacks"
}

@test "a program that looks at its own callers sees the real ones" {
	check() {
		"$@" -rdynamic "$SOURCES/introspection.c" -o introspection
		traced_like_plain -f '*' -- ./introspection
		calls_are nest=5 name_stack=2
		row_holds name_caller '.skipped == "it reads its own return address"'
	}
	each_build C check
	traced_like_plain -f '*' -f 'backtrace@libc.so*' -- ./introspection
	calls_are nest=5 backtrace=2
}

@test "awkward prologues are moved, or refused with the reason" {
	for linker in bfd gold lld-19 mold; do
		clang-19 -O2 -fuse-ld=$linker "$SOURCES/prologues.c" "$SOURCES/prologues.S" -o prologues
		traced_like_plain -f '*' -- ./prologues
		calls_are starts_rip_relative=10 starts_with_branch=20 starts_with_call=10 \
			starts_with_endbr=10 only_jumps=10 short_with_padding=20 enters_sideways=10
		row_holds short_and_packed '.skipped | contains("within five bytes")'
		row_holds loops_to_start '.skipped | contains("a loop starts")'
		row_holds loops_into_start '.skipped | contains("a jump leads into")'
		row_holds entered_sideways '.skipped | contains("a jump leads into")'
		row_holds _start '.skipped | contains("no return address")'
		nothing_is_lost
	done
}

@test "clones and split-off parts count as their original, once a call" {
	gcc -O2 "$SOURCES/clones.c" -o clones
	contains "$(nm clones)" guarded.part.0
	contains "$(nm clones)" scaled.constprop.0
	traced_like_plain -f '*' -- ./clones
	calls_are guarded=42 scaled=40
	callers_are guarded main
}

@test "counts equal Callgrind's" {
	gcc -O2 "$SOURCES/jumps.c" -o jumps
	traced -f '*' -- ./jumps
	run valgrind --tool=callgrind --compress-strings=no --separate-recs=1 \
		--callgrind-out-file=callgrind.out ./jumps
	for name in lander middle jumper untraced_deep leaf quitter; do
		calls_are "$name=$(awk -F '[= ]' -v name=$name \
			'$1 == "cfn" { callee = $2 } $1 == "calls" && callee == name { sum += $2 }
			END { print sum }' callgrind.out)"
	done
}
