#!/usr/bin/env bats
# Regions from hotseat.h and the Fortran module.

load common
load trace

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
	ANNOTATED=$FIXTURES/annotations
	INCLUDE=$BUILD_TREE/include
}

STEP=$'step \033[31m'

@test "regions nest with calls, however the program is built" {
	local build
	for build in "gcc -std=c89 -pedantic -O0" "g++ -xc++ -std=c++20 -O2 -flto -no-pie" \
		"clang-19 -O2 -fuse-ld=lld -fdata-sections -Wl,--gc-sections"; do
		$build -Wall -Wextra -Werror -I "$INCLUDE" "$ANNOTATED/phases.c" -pthread -o phases
		traced_like_plain -f leaf -f main -- ./phases
		calls_are "$STEP=1000" timed=1 leaf=1001
		callers_are leaf "$STEP timed"
		row_holds timed '.region == "annotated" and .total["wall-time"] >= 20e6'
		holds report.json '.trace.requested == 2'
		lacks "$(cat traced.err)" $'\033'
		nothing_is_lost
	done
}

@test "regions need no symbols, weak or other, and can be compiled out" {
	gcc -O2 -c -I "$INCLUDE" "$ANNOTATED/phases.c"
	lacks "$(nm phases.o | grep -v ' [dD] ')" hotseat
	gcc -static phases.o -o static
	equals "$(./static)" 1002
	gcc -s phases.o -o stripped
	traced -f usleep -- ./stripped
	calls_are "$STEP=1000" timed=1

	gcc -O2 -DHOTSEAT_DISABLE -I "$INCLUDE" "$ANNOTATED/phases.c" -o phases
	traced -f leaf -- ./phases
	holds report.json '[.functions[].name] == ["leaf"]'
}

@test "regions are found in a library that is loaded later" {
	gcc -O2 -shared -fPIC -Dmain=run -I "$INCLUDE" "$ANNOTATED/phases.c" -o libphases.so
	gcc "$ANNOTATED/loader.c" -o loader
	traced_like_plain -f main -- ./loader ./libphases.so
	calls_are "$STEP=2000" timed=2
}

@test "a region may begin in one traced call and end in another" {
	hotseat cc gcc -O2 "$ANNOTATED/phases.c" -o phases
	traced_like_plain -f leaf -f '*_timer' -- ./phases
	calls_are timed=1 start_timer=1 stop_timer=1 leaf=1001
	callers_are leaf "$STEP timed"
	row_holds timed '.total["wall-time"] >= 20e6 and .unended == 0 and .overlaps == 0'
	lacks "$(cat traced.err)" "the region"
}

@test "regions that overlap, or end in another thread, are counted and named" {
	hotseat cc gcc -O2 "$ANNOTATED/phases.c" -o phases
	traced_like_plain -f main -- ./phases misbehave
	calls_are first=1 second=1 "handed over=1"
	row_holds first '.overlaps == 1'
	row_holds second '.overlaps == 0 and .total["wall-time"] >= 20e6'
	row_holds "handed over" '.unended == 1 and .stray_ends == 1'
	contains "$(cat traced.err)" "the region 'first' ended before a region that began inside it"
	contains "$(cat traced.err)" "the region 'handed over' began and did not end in that thread"
	contains "$(cat traced.err)" "the region 'handed over' ended without having begun"
}

@test "hotseat build offers the header to every step, behind the project's own" {
	hotseat build -- gcc -M "$ANNOTATED/phases.c" >dependencies
	contains "$(cat dependencies)" hotseat.h
	mkdir own
	echo '#error the copy of the project' >own/hotseat.h
	run ! hotseat build -- gcc -isystem own -c "$ANNOTATED/phases.c"
	contains "$output" "the copy of the project"
}

fortran_regions_are_found() {
	traced_like_plain -f main -- ./phases
	calls_are all=1 "part 0=10" "part 1=10" "part 2=10"
}

@test "the Fortran module needs no option under hotseat build, and one more file without" {
	local compiler
	for compiler in gfortran flang-new-19; do
		run -0 hotseat build -- \
			sh -c "$compiler -O2 -fopenmp -c $ANNOTATED/phases.f90 && ar rc phases.a phases.o &&
				$compiler -fopenmp phases.a -o phases"
		equals "$output" "hotseat: kept the IR of 1 of 1 source"
		[[ ! -e hotseat.mod ]]
		hotseat predict --json phases >p.json
		holds p.json '.quality.by_size == 0'
		fortran_regions_are_found

		$compiler -O2 -fopenmp "$INCLUDE/hotseat.f90" "$ANNOTATED/phases.f90" -o phases
		fortran_regions_are_found
		rm hotseat.mod phases.a
	done
}

@test "a module that uses the Fortran module can be used and extended by sources that do not" {
	printf '%s\n' 'module solver' 'use hotseat' private 'public solve, later' interface \
		'module subroutine later' 'end subroutine' 'end interface' contains 'subroutine solve' \
		'call hotseat_progress("step")' 'end subroutine' 'end module' >solver.f90
	printf '%s\n' 'submodule (solver) rest' contains 'module subroutine later' 'end subroutine' \
		'end submodule' >rest.f90
	printf '%s\n' 'use solver' 'call solve' 'call later' end >main.f90
	for compiler in gfortran flang-new-19; do
		run -0 hotseat build -- sh -c "for name in solver rest main; do
			$compiler -c \$name.f90 || exit; done; $compiler solver.o rest.o main.o"
		equals "$output" "hotseat: kept the IR of 3 of 3 sources"
		./a.out
		rm ./*mod
	done
}

@test "a project that compiles the Fortran module itself builds under hotseat as well" {
	cp "$INCLUDE/hotseat.f90" .
	hotseat build -- sh -c "gfortran -c hotseat.f90 && gfortran $ANNOTATED/phases.f90 hotseat.o -o phases"
	fortran_regions_are_found
}
