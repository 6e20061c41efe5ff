#!/usr/bin/env bats
# The command line of `hotseat causal`, its progress points, its scope, and its empty profiles.

load common
load causal_command

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile plain -g
	compile marked -g -DWITH_HOTSEAT
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_perf
	cp "$BATS_FILE_TMPDIR"/{plain,marked} .
}

@test "points of hotseat.h are counted, and the answer has visits, samples and experiments" {
	once_ready -- ./marked
	equals "$(<program.out)" "done"
	visits_are 'item\u001b[31m\t' throughput 100
	visits_are request latency 100
	holds report.json '.kind == "causal" and .quality.samples_in_scope > 0'
	[[ $(tr -s ' \n' ' ' <answer.txt) =~ 200\ visits,\ [0-9,]+\ samples\ in\ scope,\ [0-9]+\ experiment ]]
	contains "$answer" 'item\x1b[31m\x09'
	[[ -f marked.causal.hot ]]
}

@test "a program built with coz.h works with the flags of coz run" {
	needs_coz
	compile with_coz -g -DWITH_COZ
	experimented run -b MAIN -s '%/items.c' --fixed-speedup 100 -o out.hot --- ./with_coz 20
	visits_are 'item\u001b[31m\t' throughput 20
	visits_are request latency 20
	contains "$answer" "trying a cut of 90%"
}

@test "an ordinary user gets points, lines and waits of a static program" {
	((EUID == 0)) || skip "all the other tests have run without privilege"
	compile static -g -DWITH_HOTSEAT -static
	chmod a+x "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR"/*/
	chmod a+rwx .
	mkdir -p bin lib/hotseat
	cp "$BIN/hotseat" bin
	cp "$BUILD_TREE"/lib/hotseat/*causal* lib/hotseat
	runner="setpriv --reuid 65534 --regid 65534 --clear-groups env PATH=$PWD/bin:/usr/bin:/bin"
	once_ready -- ./static
	visits_are request latency 100
	has_line busy "calls the library" items.c
	has_line blocked "waits for the file" items.c
}

@test "points of the Fortran module are counted" {
	gfortran -O2 -g "$PROJECT/include/hotseat.f90" "$SOURCES/steps.f90" -o steps
	experimented -- ./steps
	visits_are step throughput 40
	holds report.json '.busy[].file | endswith("/steps.f90")'
}

@test "the lines of a template count for the instance that ran" {
	gfortran -O2 -g -cpp "$PROJECT/include/hotseat.f90" "$SOURCES/instances.F90" -o instances
	for ran in first last; do
		experimented --fresh -- ./instances $ran
		holds report.json "[.busy[] | select(.file | endswith(\"/instance.inc\")) | .function]
			| unique == [\"kernels::sum_$ran\"]"
	done
	experimented --fresh --fixed-line sum_first -- ./instances last
	holds report.json '.quality.empty == "fixed-line-never-ran"'
	experimented --fresh --fixed-line sum_last -- ./instances first
	holds report.json '.quality.empty == "fixed-line-never-ran"'
}

@test "a function, an inlined function and a line serve as points in an unchanged program" {
	local line
	line=items.c:$(line_of "once for each item" items.c)
	once_ready -p work_on_item -p note_item --progress "$line" -p never_called -p nowhere -- ./plain
	visits_are work_on_item throughput 100
	visits_are note_item throughput 100
	visits_are "$line" throughput 100
	contains "$answer" "--progress nowhere was not found"
}

@test "a point that is not found is named while the program still runs" {
	hotseat causal -p nowhere -p work_on_item -- ./plain 1 0 go 2>answer.txt 3>&- &
	wait_until grep -q -e "--progress nowhere is not being counted" answer.txt
	touch go
	wait $!
	equals "$(grep -c -e "nowhere is not being counted" answer.txt)" 1
}

@test "a named point inside a hot loop is given up, and the program runs on" {
	once_ready -p "stir.h:$(line_of "in the header" stir.h)" -- ./plain
	equals "$(<program.out)" "done"
	contains "$answer" "name a place outside the loop"
	holds report.json '.quality.empty == "point-not-counted"'
}

@test "a breakpoint is moved away from a busy loop, or else given up" {
	gcc -O2 -g -falign-functions=64 "$SOURCES/small_loop.c" -o small_loop
	once_ready -p called_directly -- ./small_loop
	visits_are called_directly throughput 100
	lacks "$answer" "warning"
	once_ready --fresh -p called_by_pointer -- ./small_loop
	is_empty_for point-not-counted "slows the busy code right beside it"
}

@test "a line that only calls an inlined function is a point under clang too" {
	local line
	line=items.c:$(line_of "only an inlined call" items.c)
	CC=clang-19 compile by_clang -g
	once_ready -p "$line" -- ./by_clang
	visits_are "$line" throughput 100
}

@test "a process that is left out or left running is named as the cause" {
	compile static -g -DWITH_HOTSEAT -static
	gcc "$FIXTURES/record/deny.c" -o deny
	# The leak checker of a sanitized build needs ptrace itself.
	ASAN_OPTIONS=detect_leaks=0 runner="./deny ptrace" experimented -- ./static 300
	is_empty_for left-out "ptrace is denied"
	experimented -- sh -c './marked 0 0 go >/dev/null 2>&1 & sleep 0.1' 3>&-
	touch go
	is_empty_for left-running "the command left"
	experimented --fresh -- sh -c './marked 0 0 end >/dev/null 2>&1 & ./marked 100' 3>&-
	touch end
	holds report.json '.quality.empty != "left-running"'
	contains "$answer" "the command left"
}

@test "time in libraries and in headers outside the scope goes to the calling line" {
	once_ready -- ./marked
	has_line busy "in the header" stir.h
	has_line busy "calls the library" items.c
	holds report.json '.busy[].file | test("/(items.c|stir.h)$")'

	once_ready -s items.c -- ./marked
	contains "$answer" "they had another scope"
	has_line busy "calls the header" items.c
	holds report.json '.busy[].file | endswith("/items.c")'
}

@test "lines are read from clang's DWARF 5, and from a separate debug file" {
	CC=clang-19 compile by_clang -gdwarf-5 -DWITH_HOTSEAT
	objcopy --only-keep-debug --compress-debug-sections by_clang by_clang.debug
	objcopy --strip-all --add-gnu-debuglink by_clang.debug by_clang
	once_ready -- ./by_clang
	has_line busy "in the header" stir.h
}

@test "the program's lines and points are read before it starts, and once for all runs" {
	echo 'int unlink(const char *);
		__attribute__((constructor)) static void forget(void) { unlink("hasty.debug"); }' >forget.c
	compile hasty -g forget.c
	objcopy --only-keep-debug hasty hasty.debug
	objcopy --strip-all --add-gnu-debuglink hasty.debug hasty
	experimented --runs 2 -p note_item -- ./hasty 0 50
	[[ ! -e hasty.debug ]]
	lacks "$answer" "no debug information"
	lacks "$answer" "was not found"
}

@test "a unit whose lines cannot be read is skipped and named" {
	echo 'int other(int x) { return x + 1; }' >other.c
	gcc -g -c other.c
	objcopy --dump-section .debug_line=lines other.o
	# The version follows the length.
	printf '\x63' | dd of=lines bs=1 seek=4 conv=notrunc status=none
	gcc -O2 -g -c -DWITH_HOTSEAT -I "$PROJECT/include" "$SOURCES/items.c"
	gcc other.o items.o -o mixed
	objcopy --dump-section .debug_line=all_lines mixed
	dd if=lines of=all_lines bs=6 count=1 conv=notrunc status=none
	objcopy --update-section .debug_line=all_lines mixed
	once_ready -- ./mixed
	contains "$answer" "skipped in mixed: the lines of other.c cannot be read"
	has_line busy "in the header" stir.h
}

@test "without debug information, functions stand in for lines" {
	compile symbols_only -DWITH_HOTSEAT
	once_ready -- ./symbols_only
	holds report.json '.busy[0] | .function == "work_on_item" and .line == null'
	contains "$answer" "build it with -g"
}

@test "so they do where only an object that was linked in has lines" {
	echo 'int unused(int n) { return n + 1; }' >unused.c
	gcc -g -c unused.c
	compile mixed -DWITH_HOTSEAT unused.o
	once_ready -- ./mixed
	holds report.json '.busy[0] | .function == "work_on_item" and .line == null'
	contains "$answer" "build all of it with -g"
}

@test "time asleep is shown by line" {
	compile unoptimised -g -O0
	once_ready -- ./unoptimised
	has_line blocked "waits for the file" items.c
	holds report.json '.blocked[0].time_ns <= .run.elapsed_ns'
	contains "$answer" "items.c:$(line_of "waits for the file" items.c)"
}

@test "a profile without visits says why" {
	experimented -- ./plain 10
	is_empty_for no-point "the program has no progress point"
	experimented -- ./marked 0 50
	is_empty_for never-visited "has progress points, but never came to one"
	experimented -p never_called -- ./plain 0 50
	is_empty_for never-visited "never came to never_called"
}

@test "a static program with coz.h is told why it is not counted" {
	needs_coz
	compile static_coz -g -DWITH_COZ -static 2>/dev/null
	experimented -- ./static_coz 10 50
	is_empty_for not-connected "the program is linked statically"
}

@test "a profile without lines says why" {
	strip -o stripped marked
	gcc -shared -s -x c /dev/null -o libbare.so
	experimented -- ./stripped 10 50
	is_empty_for no-debug-info "stripped has no debug information"
	experimented -b libbare.so -- env LD_PRELOAD="$PWD/libbare.so" ./marked 10 50
	is_empty_for no-debug-info "libbare.so has no debug information"
	experimented -s 'nothing%' -- ./marked 10 50
	is_empty_for empty-scope "no line with code matches -s nothing%"
	experimented --fixed-line items.c:1 -- ./marked 10 50
	is_empty_for fixed-line-not-found "items.c:1 has no code in scope"
	experimented --fixed-line "items.c:$(line_of "never runs" items.c)" -- ./marked 10 50
	is_empty_for fixed-line-never-ran "never had a sample"
}

@test "runs add up until the command or the build changes" {
	experimented -- ./marked 20
	experimented --runs 2 -- ./marked 20
	visits_are request latency 60
	holds report.json '.quality.run_count == 3'
	hotseat report --json marked.causal.hot marked.causal.hot.old >report.json
	visits_are request latency 80

	experimented -- ./marked 21
	contains "$answer" "they are of another command line"
	visits_are request latency 21
	contains "$(hotseat report marked.causal.hot marked.causal.hot.old)" "different arguments"
	compile marked -g -DWITH_HOTSEAT -O1
	experimented -- ./marked 21
	contains "$answer" "the program has been rebuilt"
	run -1 hotseat report marked.causal.hot marked.causal.hot.old
	contains "$output" "of another program, build or scope"
	experimented --fresh -- ./marked 21
	visits_are request latency 21
}

@test "whole runs are timed, and a failing one ends them" {
	experimented --end-to-end --runs 3 -- ./marked 10 50
	# A run does not count if it ends while its libraries are being read.
	holds report.json '.quality.run_count == 3 and (.points[] | .kind == "end-to-end" and .visits > 0)'
	run -7 experimented --end-to-end --runs 3 -- sh -c './marked 1 50; exit 7'
	holds report.json '.quality | .run_count == 1 and .empty == "run-failed"'
}

@test "--terminate ends the program with the experiments" {
	experimented --duration 100ms --terminate -- ./marked 0 0 never
	equals "$(<program.out)" ""
	holds report.json '.quality.cut_short == false'
	local failing='rm -f go; trap "touch go; wait; exit 42" TERM; ./marked 0 0 go & wait'
	run -42 experimented --fresh --duration 500ms --terminate -- sh -c "$failing"
	# A launcher always fails then.
	cp /bin/sh mpirun
	experimented --fresh --duration 500ms --terminate -- ./mpirun -c "$failing"
}

@test "bad options are refused before anything runs" {
	local options
	for options in "--fixed-speedup 101" "--fixed-line a.c:x" "-p a.c:0" "--terminate" "--runs 0" \
		"--end-to-end -p main" "-d soon" "--bogus" "-o marked"; do
		# shellcheck disable=SC2086 # several words
		run -125 hotseat causal $options -- ./marked 1
		lacks "$output" "done"
	done
	run -125 hotseat causal run ---
	run -127 hotseat causal -- ./missing
	[[ ! -e marked.causal.hot ]]
}

@test "other views and formats refuse a causal profile, and coz refuses other profiles" {
	experimented -- ./marked 1
	run -2 hotseat report --tree
	run -1 hotseat export marked.causal.hot --format folded -o -
	contains "$output" "--format coz"
	hotseat record -q -o other.hot -- true
	run -1 hotseat export other.hot --format coz -o -
	contains "$output" "has no experiments"
}
