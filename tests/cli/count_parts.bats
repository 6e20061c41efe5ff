#!/usr/bin/env bats
# Counting only within functions and regions.

load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	local flags=(-O2 -pthread -I "$PROJECT/include" "$FIXTURES/count/parts.c")
	gcc "${flags[@]}" -o parts
	gcc "${flags[@]}" -static-pie -o static
}

# count MODE OPTION...: leaves the report in report.json.
count() {
	local mode=$1
	shift
	run --separate-stderr hotseat count -o out.hot "$@" -- "${program:-$BATS_FILE_TMPDIR/parts}" "$mode"
	((status != 125))
	hotseat report --json out.hot >report.json
}

# spun ROUNDS CALLS: exactly these were counted.
spun() {
	holds report.json ".functions[] | select(.name == \"spin\") |
		.self.instructions == 2 * $1 + $2 and .calls == $2"
}

@test "only a function and its callees are counted, and recursion does not switch it off" {
	count plain --toggle-collect recurse
	spun 30 3
	holds report.json '.metrics[0].total as $all | .functions[] | select(.name == "recurse") |
		.calls == 3 and .total.instructions == $all'
	holds report.json '.functions[] | select(.name == "main") | .self.instructions == 0'
	holds report.json '.count.parts == [{name: "recurse", entries: 3}]'
	contains "$stderr" "Counted only within 'recurse' (entered 3 times)"
}

@test "several names are counted together, also where one is inside another" {
	count plain --toggle-collect 'rec*@parts' --toggle-collect work --toggle-collect escape
	spun 40 4
}

@test "a part has the same costs as it has in a count of everything" {
	count plain --cache-sim --branch-sim
	local whole
	whole=$(jq -c '.functions[] | select(.name == "recurse") | .total' report.json)
	count plain --cache-sim --branch-sim --toggle-collect recurse
	holds report.json "(.metrics | map({key: .name, value: .total}) | from_entries) == $whole"
}

@test "a function is counted in every thread and child that calls it" {
	count others --toggle-collect work
	spun 110100 3
	holds report.json '[.threads[] | select(.total.instructions > 0)] | length == 3'
}

@test "threads and programs that start within a part are counted, unless that is turned off" {
	count others --toggle-collect start_others
	spun 1111100 5
	contains "$stderr" "the whole of the threads and programs that started there"
	count others --toggle-collect start_others --no-inherit
	spun 10000 1
}

@test "a coroutine is counted only while it runs" {
	count coroutine --toggle-collect coroutine
	spun 110 2
}

@test "a library's function is found by any of its names" {
	count others --toggle-collect __libc_fork
	holds report.json '.count.parts[0].entries == 1 and .metrics[0].total > 0'
}

@test "a function with a variant for each processor is counted in the one that runs" {
	count plain --toggle-collect strcmp@libc.so.6
	holds report.json '.count.parts[0].entries == 5 and .metrics[0].total > 50'
}

@test "a stripped program's function is found in its debug file, also when it is jumped to" {
	mkdir debug
	objcopy --only-keep-debug "$BATS_FILE_TMPDIR/parts" debug/parts.debug
	objcopy --strip-all --add-gnu-debuglink=debug/parts.debug "$BATS_FILE_TMPDIR/parts" stripped
	program=./stripped count plain --debug-dir debug --toggle-collect spin
	spun 1263 11
}

@test "a killed program leaves the counts of its part" {
	count crash --toggle-collect crash --branch-sim
	equals "$status" 137
	spun 10 1
	holds report.json '.functions[] | select(.name == "crash") | .total.branches >= 10'
}

@test "regions are counted by name, in dynamic and static programs" {
	count plain --region inner
	spun 200 2
	holds report.json '.count.parts == [{name: "inner", entries: 2}]'
	count plain --toggle-collect outer
	spun 220 4
	program=$BATS_FILE_TMPDIR/static count plain --region '*er'
	spun 220 4
	lacks "$stderr" "the region"
}

@test "a Fortran region is counted by the name that it has at run time" {
	cat >main.f90 <<-EOF
		use hotseat
		character(20) :: name = "second"
		call hotseat_begin("first"); call sleep(0); call hotseat_end("first")
		call hotseat_begin(name); call flush(6); call hotseat_end(name)
		end
	EOF
	gfortran "$PROJECT/include/hotseat.f90" main.f90 -o main
	program=./main count "" --region second
	holds report.json '[.functions[].name] | any(test("flush")) and (any(test("sleep")) | not)'
}

@test "a region that is not paired is told of" {
	count unpaired --region unpaired
	spun 2 1
	contains "$stderr" "had 1 beginning with no end"
	contains "$stderr" "had 1 end with no beginning"
}

@test "a name that counted nothing is told of, with the reason" {
	count plain -q --toggle-collect wrok --toggle-collect unused --region work --toggle-collect escape
	equals "$status" 0
	contains "$stderr" "no function or region matches 'wrok'"
	contains "$stderr" "the function 'unused' was never called"
	contains "$stderr" "no region that matches 'work' began"
	contains "$stderr" "'inner'"
	lacks "$stderr" "'escape'"
	holds report.json '.quality.warnings | length == 3'
	count plain --toggle-collect wrok
	holds report.json '.metrics[0].total == 0'
	contains "$(hotseat report out.hot)" "no function or region matches 'wrok'"
}

@test "a comparison says that other parts were counted" {
	count plain --toggle-collect work
	count plain --toggle-collect recurse
	run hotseat diff out.hot.old out.hot
	contains "$output" "counted part"
}
