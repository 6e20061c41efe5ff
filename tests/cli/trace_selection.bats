#!/usr/bin/env bats
# Which functions are traced, and what is said when none can be.

load common
load trace

setup_file() {
	export BUILT=$BATS_FILE_TMPDIR/calls
	hotseat cc gcc -O2 "$SOURCES/calls.c" -o "$BUILT"
}

names_in() {
	jq -c "[.functions[] | select($2) | .name] | sort" "$1"
}

@test "exactly the functions that predict selects are traced, with no rebuild" {
	for top in 1 3 50%; do
		hotseat predict --json --top $top "$BUILT" >predicted.json
		traced_like_plain --top $top -- "$BUILT"
		equals "$(names_in report.json true)" "$(names_in predicted.json .selected)"
		holds report.json '.trace | .requested > 0 and .patched == .requested'
		holds report.json 'all(.functions[]; .predicted_share > 0 and .line > 0)'
	done
}

@test "the closing table has calls and times, and how many were asked for, patched and hit" {
	run -7 --separate-stderr hotseat trace --fixed -f leaf -f never_called -- "$BUILT"
	equals "$output" "$("$BUILT")"
	for part in "2 asked for" "2 patched" "1 hit" calls self total mean worst 2,000 calls.c:4; do
		contains "$stderr" "$part"
	done
	[[ -s calls.trace.hot ]]
}

@test "debug information, CET marks and link-time optimisation change no count" {
	for flags in -g -g0 -fcf-protection=full -flto; do
		hotseat cc gcc -O2 $flags "$SOURCES/calls.c" -o calls
		traced_like_plain --top 100% -- ./calls
		holds report.json '.trace | .patched == .requested and .hit == 7'
		calls_are leaf=2000 fibonacci=21891
	done
}

@test "-f adds to --top, and -x takes away" {
	traced --top 100% -x 'p?ng' -x main -- "$BUILT"
	equals "$(names_in report.json true)" '["descend","fibonacci","forward","leaf","never_called"]'
	traced --top 1 -f never_called -- "$BUILT"
	calls_are never_called=0
	holds report.json '.trace.requested == 2'
}

@test "a list of functions reads the same as Windows saves it" {
	printf '\xef\xbb\xbf# hot\r\n\r\n  leaf \r\nfib*' >list
	traced --functions-from list -- "$BUILT"
	equals "$(names_in report.json true)" '["fibonacci","leaf"]'
	printf '# nothing\n' >list
	run -125 hotseat trace --functions-from list -- "$BUILT"
	contains "$output" "list names no function"
}

@test "static functions of one name in files of one name stay apart, or a warning says why not" {
	mkdir a b
	for part in a:3 b:5; do
		echo "static __attribute__((noipa)) int step(int x) { return x * 1000 + 1; }
			int run_${part%:*}(void) { int s = 0; for (int i = 0; i < ${part#*:}; i++) s += step(i); return s; }" \
			>"${part%:*}/util.c"
	done
	echo 'int run_a(void), run_b(void); int main(void) { return run_a() == run_b(); }' >main.c
	gcc -O1 a/util.c b/util.c main.c -o program
	traced -f step -- ./program
	holds report.json '[.functions[].calls] | sort == [3, 5]'
	nothing_is_lost

	gcc -O1 -flto a/util.c b/util.c main.c -o program
	traced -f step -- ./program
	calls_are step=8
	contains "$(jq -r '.quality.warnings[]' report.json)" "several static functions named step"
}

@test "an empty trace is valid, and explained" {
	traced -f no_such_function -- "$BUILT"
	equals "$traced_status" 7
	holds report.json '.trace | .requested == 0 and .patched == 0 and .hit == 0'
	contains "$(<traced.err)" "no function matches 'no_such_function'"
	contains "$(hotseat report trace.hot 2>&1)" "no function matches 'no_such_function'"
}

@test "a pattern that matches nothing leaves the other counts complete" {
	traced -f leaf -f no_such_function -- "$BUILT"
	row_holds leaf '.calls == 2000 and .calls_complete'
}

@test "a copy of the program that cannot be patched makes the counts incomplete" {
	cp "$BUILT" copy
	# shellcheck disable=SC2016 # for the inner shell
	traced -f leaf --launcher -- sh -c '"$0"; exec 7<copy; rm copy; /proc/self/fd/7' "$BUILT"
	contains "$(<traced.err)" "is not traced"
	row_holds leaf '.calls == 2000 and (.calls_complete | not)'
}

@test "with a fixed selection, a binary with no IR is not run, and the message says what to do" {
	gcc -O2 "$SOURCES/steps.c" -o steps
	run -125 hotseat trace --fixed -- ./steps pid started
	contains "$output" "no IR"
	contains "$output" "hotseat build"
	[[ ! -e started && ! -e steps.trace.hot ]]
}

@test "a script is refused, unless it is said to be a launcher" {
	printf '#!/bin/sh\n"%s"\n' "$BUILT" >start
	chmod +x start
	run -125 hotseat trace -- ./start
	contains "$output" "is a script"
	contains "$output" "--launcher"
	traced_like_plain --launcher --top 100% -- ./start
	calls_are leaf=2000
}

@test "a static program is refused with the reason" {
	gcc -O2 -static "$SOURCES/calls.c" -o calls
	run -125 hotseat trace -f leaf -- ./calls
	contains "$output" "linked statically"
}

@test "a program that is missing or cannot be run gives env's statuses" {
	run -127 hotseat trace -- ./missing
	touch not-executable
	run -126 hotseat trace -- ./not-executable
	cp "$BUILT" here
	run -127 hotseat trace -- here
	contains "$output" "./here"
}

@test "mistakes in the options are named" {
	run -125 hotseat trace --buffer 3 -- "$BUILT"
	contains "$output" "--buffer takes a size"
	run -125 hotseat trace --top 0 -- "$BUILT"
	contains "$output" "--top"
	run -125 hotseat trace --max-wait soon -- "$BUILT"
	contains "$output" "not 'soon'"
	run -125 hotseat trace --bogus -- "$BUILT"
	contains "$output" "trace has no option --bogus"
	run -125 hotseat trace
	contains "$output" "no program"
}

@test "the trace never takes the program's place" {
	cp "$BUILT" calls
	run -125 hotseat trace -o calls -- ./calls
	contains "$output" "calls is the program itself"
	cmp calls "$BUILT"
}

@test "with standard streams closed, the program's output and the trace hold nothing else" {
	exits_with 7 hotseat trace -o trace.hot -- "$BUILT" >traced.out <&- 2>&-
	equals "$(<traced.out)" "$("$BUILT")"
	exits_with 7 hotseat trace -f leaf -o trace.hot -- "$BUILT" >traced.out 2>&-
	read_report
	holds report.json '.quality | .unread_bytes == 0 and (.cut_short | not)'
}

@test "the previous trace is kept" {
	traced -f leaf -- "$BUILT"
	traced -f forward -- "$BUILT"
	calls_are forward=1000
	read_report trace.hot.old
	calls_are leaf=2000
}

@test "a function that was folded into another is said to count for that" {
	cat >folded.c <<-'END'
		volatile int sum;
		static __attribute__((noinline)) void on_read(int n) { while (n--) sum += n; }
		static __attribute__((noinline)) void on_write(int n) { while (n--) sum += n; }
		int main(int count, char **words) { on_write(count); if (count > 5) on_read(count); }
	END
	gcc -O2 folded.c -o folded
	traced -f on_write -- ./folded
	contains "$(<traced.err)" "the calls of on_write count for on_read"
}

@test "diff and a sum of traces say which function only one of them traced" {
	hotseat trace -q --fixed -f main -f leaf -o both.hot -- "$BUILT" || true
	hotseat trace -q --fixed -f main -o one.hot -- "$BUILT" || true
	hotseat diff --json both.hot one.hot >diff.json
	holds diff.json 'any(.differing_conditions[]; .old == "leaf" and .new == null)'
	text=$(hotseat report both.hot one.hot)
	[[ $text =~ [0-9]\+[^$'\n']*leaf ]]
	lacks "$text" "while it ran"
}
