#!/usr/bin/env bats
# OpenMP's regions, barriers and imbalance, with libgomp and libomp.

load common
load trace

# Threads that spin would only slow these tests down on a busy machine.
export OMP_WAIT_POLICY=passive OMP_CANCELLATION=true
OPENMP=$FIXTURES/openmp

setup_file() {
	local compiler program
	for compiler in gcc clang-19; do
		for program in constructs imbalance; do
			$compiler -O2 -g -fopenmp "$OPENMP/$program.c" \
				-o "$BATS_FILE_TMPDIR/$program-$compiler"
		done
	done
}

# line_of FILE MARK
line_of() {
	grep -n "at: $2\$" "$OPENMP/$1" | cut -d : -f 1
}

# region_holds FILE FUNCTION MARK JQ_CONDITION: the condition may use $planted, the program's output.
region_holds() {
	jq --arg name "$2:$(line_of "$1" "$3") [omp parallel]" \
		'.openmp[] | select(.name == $name)' report.json >region.json
	holds region.json "def near(\$truth): (. / \$truth - 1 | fabs) < 0.1; ${planted:-null} as \$planted | $4"
}

every_construct_is_found() {
	region_holds constructs.c tail_called tail_called '.instances == 2 and .threads == 3'
	region_holds constructs.c many_variables many_variables '.instances == 1'
	region_holds constructs.c nested outer '.instances == 1 and .threads == 2'
	region_holds constructs.c nested inner '.instances == 2 and .threads == 3'
	region_holds constructs.c tasks task_reduction '.instances == 1'
	region_holds constructs.c cancelled cancelled '.instances == 1'
	calls_are "barriers:$(line_of constructs.c barrier) [omp barrier]=15"
	holds report.json '[.openmp[].timed_instances] | add == 14'
	holds report.json '.openmp[] | .unfinished_instances == 0 and .withheld_reason == null'
	nothing_is_lost
}

@test "every kind of region runs unharmed, and is named after its function and line" {
	local compiler
	for compiler in gcc clang-19; do
		traced_like_plain -f main -- "$BATS_FILE_TMPDIR/constructs-$compiler"
		every_construct_is_found
	done
}

@test "GCC's code is followed on libomp, and on a libgomp that is linked statically" {
	gcc -O2 -g -fopenmp -c "$OPENMP/constructs.c"
	clang-19 -fopenmp constructs.o -o on-libomp
	traced_like_plain -f main -- ./on-libomp
	every_construct_is_found
	gcc constructs.o "$(gcc -print-file-name=libgomp.a)" -o static
	traced_like_plain -f main -- ./static
	every_construct_is_found
}

@test "a stripped library that brings OpenMP in later is followed" {
	gcc -O2 -fopenmp -shared -fPIC -s -Dmain=run -Wl,-z,nodelete "$OPENMP/constructs.c" -o libwork.so
	gcc "$FIXTURES/annotations/loader.c" -o loader
	traced_like_plain -f main -- ./loader ./libwork.so
	holds report.json '[.openmp[].timed_instances] | add == 28'
	holds report.json '.openmp[].name | test("^libwork.so@0x[0-9a-f]+ \\[omp parallel]$")'
}

@test "regions in C++ and Fortran have their source's names" {
	local compiler
	for compiler in g++ clang++-19; do
		$compiler -O2 -g -fopenmp "$OPENMP/grid.cc" -o grid
		traced_like_plain -f main -- ./grid
		region_holds grid.cc 'Grid<long>::relax(int)' relax '.threads == 2'
	done
	for compiler in gfortran flang-new-19; do
		XDG_CACHE_HOME=$PWD hotseat cc $compiler -O2 -g -fopenmp \
			"$FIXTURES/annotations/phases.f90" -o phases
		traced_like_plain -f main -- ./phases
		region_holds ../annotations/phases.f90 MAIN loop '.threads == 2'
	done
}

@test "a planted imbalance is found, with the thread that was late at each barrier" {
	local compiler planted
	for compiler in gcc clang-19; do
		traced -f main -- "$BATS_FILE_TMPDIR/imbalance-$compiler"
		planted=$(cat traced.out)
		# shellcheck disable=SC2016 # jq's variables
		region_holds imbalance.c lopsided lopsided '.instances == 4 and .late_thread == 2
			and (.work_ns.greatest | near($planted.lopsided | max))
			and (.work_ns.greatest - .work_ns.mean | near($planted.lopsided | max - add / 4))
			and (.wait_ns | near($planted.wait))'
		region_holds imbalance.c phases phases \
			"[.barriers[] | [.closing, .line, .late_thread]] == [[true, .line, 3],
				[false, $(line_of imbalance.c first_phase), 1]]"
		# shellcheck disable=SC2016
		region_holds imbalance.c spawned spawned '.task_ns > 0
			and ([.by_thread[].work_ns] | add | near($planted.spawned | add))'
		contains "$(cat traced.err)" "2  end of lopsided:$(line_of imbalance.c lopsided) [omp parallel]"
	done
}

@test "a team of one thread never waits, and gets a line in place of the tables" {
	OMP_THREAD_LIMIT=1 traced -f main -- "$BATS_FILE_TMPDIR/imbalance-gcc"
	holds report.json '.openmp | length > 0
		and all(.threads == 1 and .wait_ns == 0 and all(.barriers[]; .wait_ns == 0))'
	contains "$(cat traced.err)" "no region had more than one thread"
	lacks "$(cat traced.err)" "OpenMP regions"
	contains "$(hotseat report --all trace.hot)" "OpenMP regions"
}

@test "the body of a region has the line of its directive in a count too" {
	hotseat count -q -o count.hot -- "$BATS_FILE_TMPDIR/constructs-gcc"
	hotseat report --json count.hot >report.json
	holds report.json "[.functions[] | select(.name == \"tail_called._omp_fn.0\") | .line]
		== [$(line_of constructs.c tail_called)]"
}

@test "a region that is open at exit is closed, and said to be unfinished" {
	local compiler
	for compiler in gcc clang-19; do
		traced_like_plain -f main -- "$BATS_FILE_TMPDIR/constructs-$compiler" exit
		equals "$traced_status" 3
		calls_are "main:$(line_of constructs.c exit) [omp parallel]=3"
		region_holds constructs.c main exit '.unfinished_instances == 1 and .work_ns == null'
		contains "$(hotseat report --all trace.hot)" "no run of it was seen to its end"
		nothing_is_lost
	done
}

@test "the function that a compiler makes of a region is named after its source too" {
	local compiler
	for compiler in gcc clang-19; do
		traced -f '*omp*' -- "$BATS_FILE_TMPDIR/constructs-$compiler"
		calls_are "tail_called:$(line_of constructs.c tail_called) [omp body]=6"
		holds report.json '.functions[].name | test("omp_") | not'
	done
}

@test "regions, barriers and annotations that are too frequent are only counted" {
	gcc -O2 -g -fopenmp -I "$PROJECT/include" "$PROJECT/bench/programs/regions.c" -o regions
	export OMP_NUM_THREADS=1
	adapted -- ./regions parallel 300000
	holds report.json '.openmp[] | .instances == 300000 and .timed_instances < 150000 and .work_ns'
	# Teams of one thread have their table only in the whole report.
	contains "$(hotseat report --all trace.hot)" "the rest were only counted, to keep within the budget"

	adapted -- ./regions barrier 300000
	holds report.json '.functions[] | select(.name | endswith("[omp barrier]"))
		| .calls == 300000 and .untimed_calls > 150000'
	holds report.json '.openmp[] | .work_ns == null'
	contains "$(hotseat report --all trace.hot)" "its barriers were too many to time within the budget"

	adapted -- ./regions annotation 1000000
	row_holds empty '.calls == 1000000 and .untimed_calls > 500000 and .unended + .stray_ends == 0'
	contains "$(hotseat report trace.hot)" "+ A time is only of the first calls"
}

@test "a barrier that GCC has copied is counted where each thread passes it" {
	cat >single.c <<-'END'
		#include <unistd.h>
		int main(void) {
			#pragma omp parallel num_threads(3)
			for (int i = 0; i < 10000; i++) {
				#pragma omp single
				getppid();
			}
		}
	END
	gcc -O2 -fopenmp single.c -o single
	OMP_WAIT_POLICY=passive adapted -- ./single
	holds report.json '[.functions[] | select(.name | endswith("[omp barrier]")).calls] | sort |
		. == [10000, 20000] or . == [30000]'
}

@test "a recursive region that the budget mutes still ends with its outermost call" {
	cat >walk.c <<-'END'
		#include <hotseat.h>
		#include <unistd.h>
		static void walk(int depth) {
			HOTSEAT_BEGIN("walk");
			for (int side = 0; side < 2 && depth > 0; side++)
				walk(depth - 1);
			if (depth == 21)
				usleep(200000);
			HOTSEAT_END("walk");
		}
		int main(void) { walk(21); }
	END
	gcc -O2 -I "$PROJECT/include" walk.c -o walk
	adapted -x walk -- ./walk
	holds report.json '.functions[] | select(.region) | .untimed_calls > 0 and .worst["wall-time"] > 200e6'
}

@test "a runtime that is linked statically and stripped is said not to be followed" {
	gcc -O2 -fopenmp -c "$OPENMP/constructs.c"
	gcc -s constructs.o "$(gcc -print-file-name=libgomp.a)" -o hidden
	traced_like_plain -f 'printf@libc*' -- ./hidden
	contains "$(cat traced.err)" "are not followed: its runtime is linked statically, and stripped"
}

@test "the program's own OMPT tool goes on working, and sees the same regions" {
	clang-19 -shared -fPIC "$OPENMP/tool.c" -o tool.so
	OMP_TOOL_LIBRARIES=./tool.so traced_like_plain -f main -- "$BATS_FILE_TMPDIR/constructs-clang-19"
	contains "$(cat traced.out)" "the tool saw $(jq '[.openmp[].instances] | add' report.json)"
}
