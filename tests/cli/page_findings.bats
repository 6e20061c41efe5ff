#!/usr/bin/env bats
# What a page says first, for profiles whose right answer is known.

load common
load report
load job
load page

# recorded <SCRIPT: the page of a recording with one thread.
recorded() {
	cat <(echo 'thread|1|1|app') - | write_profile --record app.hot ./app
	page app.hot
}

# traced MS: solve is traced for that long, and nearly all its 400 samples are in a callee.
traced() {
	write_profile app.hot ./app <<-END
		metric|cpu-time|ns
		module|/opt/app|ab12
		function|solve|app.c|1
		of-function|patched|1
		function|relax|app.c|20
		thread|1|1|app
		0|0|0
		0|${1}000000|leave
		sample|0|1|390|0:2 1:21
		sample|0|1|10|0:3
	END
	page app.hot "${@:2}"
}

@test "a trace does not blame a function for the callees that it did not trace" {
	traced 400
	contains "$findings" "fix: Start with relax (app.c:20): it has 97.5% of the CPU time"
	equals "$(of_profile '.metrics[.metric].name')" cpu-time
	lacks "$findings" "kept from a CPU"

	traced 700
	contains "$findings" "fix: Start with relax"
	contains "$findings" "Traced calls lasted 700 ms, against 400 ms of CPU time"

	for arguments in 4000 '400 --metric wall-time'; do
		# shellcheck disable=SC2086
		traced $arguments
		contains "$findings" "100% of the traced time, which includes its waiting and the callees"
		contains "$findings" "fix: By CPU time, the dearest is relax"
	done
}

@test "library code goes to the named function that calls it, and never to a stub" {
	recorded <<-END
		module|/opt/app|ab12
		function|load|app.c|1
		function|qsort@plt
		module|/lib/libc.so.6|cd34
		function|qsort
		function|msort
		module|/home/me/libmine.so|ef56
		function|mine|mine.c|1
		sample|0|0|500|0:2 1 2 3
		sample|0|0|100|0:3
		sample|0|0|400|0:4 4:2
	END
	contains "$findings" "Start with load (app.c:1): it has 60.0% of the CPU time (50.0% in the library and kernel code that it calls, mostly qsort)"
	contains "$findings" "Then mine (mine.c:1): it has 40.0%"
}

@test "a function whose cost is spread over small inlined ones is still found" {
	recorded < <(
		echo 'module|/opt/app|ab12'
		echo 'function|search|app.cc|1'
		for i in {1..25}; do echo "function|part$i|app.cc|$((10 + i))"; done
		for i in {1..10}; do echo "sample|0|0|40|0:2 $i:3i"; done
		for i in {11..25}; do echo "sample|0|0|40|0:2 $i:3"; done
	)
	contains "$findings" "Start with search (app.cc:1): it has 40.0% of the CPU time (40.0% in what is inlined into it"
}

@test "a stripped program's advice is of named functions, after a call for symbols" {
	recorded <<-END
		module|/opt/app|ab12
		function|app+0x10
		of-function|unresolved|1
		module|/lib/libdb.so|cd34
		function|db_step
		function|libdb.so+0x20
		of-function|unresolved|1
		sample|0|0|300|0 1
		sample|0|0|700|0 1 2
	END
	contains "$findings" "time: libdb.so+0x20 takes 70.0%"
	equals "$(grep -o '^fix: [^:]*' <<<"$findings")" "fix: Code without a name has 70.0% of the CPU time, so get its symbols first. 
fix: Of the named functions, the dearest is db_step (in libdb.so)"
}

@test "the cause of a job's waiting goes before its dearest code" {
	generate_job job 4 20 slow=2 >/dev/null
	page job
	contains "$(grep -m 1 ^fix <<<"$findings")" "The main cause is relax on rank 2"
	contains "$findings" "fix: By cost alone, the dearest is"
}

@test "in a job, a numerical library counts for its caller and MPI for nobody" {
	mkdir job
	for rank in 0 1; do
		write_profile --record job/rank-$rank.hot ./app <<-END
			run|rank|$rank
			run|rank_count|2
			run|job|one
			thread|1|1|app
			module|/opt/app|ab12
			function|multiply|app.f90|1
			function|exchange|app.f90|20
			module|/usr/lib/libblas.so.3|cd34
			function|dgemm_
			module|/usr/lib/libmpi.so.40|ef56
			function|PMPI_Wait
			module|/usr/lib/libopen-pal.so.40|ef57
			function|opal_progress
			sample|0|0|300|0:2 2
			sample|0|0|100|1:21
			sample|0|0|500|1:22 3 4
			sample|0|0|100|4
		END
	done
	page job
	contains "$findings" "multiply (app.f90:1): it has 30.0% of the CPU time (30.0% in the library and kernel code that it calls, mostly dgemm_)"
	contains "$findings" "Then exchange (app.f90:20): it has 10.0%"
	lacks "$(grep ^fix <<<"$findings")" opal_progress
}

@test "other tools' names and units read as words" {
	printf '%s\n' 'main;<[T] as Index<I>>::index 6' 'main;Step (3) 3' 'main;f<int>(int) 1' >app.folded
	page app.folded
	equals "$(of_profile '.functions.label[:3][]')" "<[T] as Index<I>>::index Step (3) f<...>"
	contains "$findings" "has a total of 10,"
	equals "$(grep -c '10 samples' <<<"$findings")" 1
}

@test "Coz's samples say where the time goes, and its experiments do not" {
	cat >app.coz <<-END
		experiment	selected=a.c:1	speedup=0.00	duration=1000	selected-samples=1
		throughput-point	name=p	delta=5
		samples	location=a.c:1	count=10
		samples	location=a.c:2	count=90
	END
	page app.coz
	contains "$findings" "time: a.c:2 takes 90.0%"
}

@test "clang's own sums are no functions to fix" {
	echo '[{"ph": "X", "name": "Total ExecuteCompiler", "ts": 0, "dur": 9, "pid": 1, "tid": 2,
		"args": {"count": 1, "avg ms": 0}},
		{"ph": "X", "name": "Frontend", "ts": 0, "dur": 8, "pid": 1, "tid": 1}]' >clang.json
	page clang.json
	equals "$(grep ^fix <<<"$findings")" \
		"fix: The shares do not tell, as the file counts time several times. "
}

@test "time in Go's runtime goes to the function that calls it, wherever Go is installed" {
	recorded <<-END
		module|/opt/app|ab12
		function|go.example.org/shop.lookUp|/src/shop/shop.go|1
		function|runtime.mapaccess2|/opt/go/src/runtime/map.go|1
		function|aeshashbody|/opt/go/src/runtime/asm_amd64.s|1
		sample|0|0|100|0:2 1:2
		sample|0|0|900|0:2 1:2 2:2
	END
	contains "$findings" "fix: Start with shop.lookUp (shop.go:1)"
}
