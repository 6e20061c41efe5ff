#!/usr/bin/env bats

load common
load report

# known_with LINE...: writes the known profile, with more lines of script, to a.hot.
known_with() {
	{ known_script && printf '%s\n' "$@"; } | sed '/^$/d' | write_profile a.hot ./app -x
}

# says TEXT [OPTION...]: the text report of a.hot has TEXT, wherever its lines break.
says() {
	contains "$(flowing "$(hotseat report a.hot "${@:2}")")" "$1"
}

@test "the flat table has calls, times, shares and sources" {
	known_with
	run -0 hotseat report a.hot
	equals "$output" "$(
		cat <<-END
			Trace of ./app -x: 5 calls in 2 threads, 12.0 ms traced, 12.0 ms elapsed
			Functions: 5 asked for (top 5 of the prediction), 4 patched, 3 hit

			calls    total     mean    worst     self  share  pred.  function  source
			    2  5.00 ms  2.50 ms  3.00 ms  5.00 ms  41.7%  10.0%  dot       /lib/dot.c:7
			    2  6.50 ms  5.50 ms  6.50 ms  4.50 ms  37.5%  50.0%  solve     src/solve.c:40
			    1  9.00 ms  9.00 ms  9.00 ms  2.50 ms  20.8%  30.0%  main      src/main.c:3

			Self time includes the callees that were not traced.
			Prediction: its top 2 took 58.3% of the traced time, and has 1 of the measured top 2
			Overhead: an estimated 0.1% of the run, at 1.20 us a call
			note: skipped tiny: too small to patch
		END
	)"
}

@test "JSON has a row for every function that was asked for" {
	known_with
	hotseat report --json --top 1 a.hot >out.json
	holds out.json '.version == 1 and .kind == "trace" and .ranks == [] and (has("tree") | not)'
	holds out.json '.metrics == [{name: "wall-time", unit: "ns", basis: "exact", total: 12000000}]'
	holds out.json '.quality | [.samples, .lost, .cut_stacks, .unresolved, .cut_short] ==
		[0, 0, 0, 0, false]'
	holds out.json '.trace | [.requested, .patched, .hit, .overhead, .own_ns] ==
		[5, 4, 3, 0.0005, 1000000]'
	holds out.json '[.functions[] | [.name, .calls, .measured, .calls_complete, .skipped]] == [
		["dot", 2, "traced", true, null], ["solve", 2, "traced", true, null],
		["main", 1, "traced", true, null], ["idle", 0, "traced", true, null],
		["tiny", null, null, false, "too small to patch"]]'
	holds out.json '.functions[1] | [.self, .total, .mean, .worst | .["wall-time"]] ==
		[4500000, 6500000, 5500000, 6500000] and .module == "app" and .line == 40'
	holds out.json '[.threads[] | [.tid, .name, .calls, .total["wall-time"]]] ==
		[[10, "app", 4, 9000000], [11, "worker", 1, 3000000]]'
}

@test "the tree folds recursion and keeps callers apart" {
	known_with
	hotseat report --json --tree a.hot >out.json
	holds out.json '[.tree[] | [.name, .parent, .calls, .total["wall-time"] / 1e6]] ==
		[["main", null, 1, 9], ["solve", 0, 2, 6.5], ["dot", 1, 1, 2], ["dot", null, 1, 3]]'
	run -0 hotseat report --tree --top 3 a.hot
	contains "$output" "54.2%    solve"
	contains "$output" "25.0%  dot"
	contains "$output" "1 more path, with 16.7% of the time"
}

@test "a tree that is too deep says how much was cut" {
	{
		printf '%s\n' 'module|m' 'function|even' 'function|odd' 'thread|1|1'
		for ((i = 0; i < 200; i++)); do echo "0|$i|$((i % 2))"; done
	} | write_profile a.hot
	says "72 calls cut from the tree" --tree --all
	says "[127] odd [cut]" --tree --all
}

@test "each thread has a table of its own" {
	known_with
	says "Thread 11 (worker) of process 10 (app): 1 call, 3.00 ms" --threads
	says "3.00 ms 100% 10.0% dot" --threads
	says "1 more thread, with 25.0% of the time" --threads --top 1
}

@test "rows can be sorted and limited" {
	known_with
	for expected in self:dot total:main calls:solve mean:main worst:main predicted:solve name:dot; do
		says "${expected#*:} " --sort "${expected%:*}" --top 1
		equals "$(hotseat report --json --sort "${expected%:*}" | jq -r '.functions[0].name')" \
			"${expected#*:}"
	done
	says "2 more functions, with 58.3% of the time" --top 1 --metric wall-time
	says "0 - - - - - 5.0% idle [app]" --all
}

@test "long names and paths fit 100 columns, unless --wide is given" {
	local name="solver::detail::Preconditioner<std::vector<double>, 3>::apply(double const*) const"
	known_with "function|$name|/a/very/long/path/to/the/sources/of/the/solver/precondition.cc|1234" \
		"of-function|skipped|$(printf 'a long reason, %.0s' {1..20})" \
		'0|11000000|5' '0|999000000000|leave'
	for view in --all --tree --threads; do
		equals "$(hotseat report "$view" a.hot | awk 'length > 100')" ""
		says "::apply precondition.cc:1234" "$view"
		says "solve src/solve.c:40" "$view"
	done
	says "$name /a/very/long/path" --wide
}

@test "names cannot act on the terminal" {
	local odd=$'\033[2Jx\xff'
	known_with "function|$odd|$odd|1" "of-function|skipped|$odd" "of-thread|name|$odd" \
		"of-thread|unreliable|$odd" "run|warnings|$odd" "run|stopped_early|$odd" \
		'1|9000000|5' '1|9000001|leave'
	run -0 hotseat report --tree --threads a.hot
	contains "$output" '\x1b[2Jx\xff'
	[[ $output != *$'\033'* && $output != *$'\xff'* ]]
	hotseat report --json a.hot | python3 -c 'import json, sys; json.loads(sys.stdin.buffer.read())'
}

@test "every way of being cut short gives a warning and the figures so far" {
	known_script | sed 's/^flush$/cut/' | write_profile unfinished.hot
	known_with 'run|signal|9' && mv a.hot killed.hot
	known_with 'run|stopped_early|the disk is full' && mv a.hot stopped.hot
	known_with && head -c -20 a.hot >truncated.hot
	for case in unfinished:"no end marker" killed:"signal 9" stopped:"disk is full" truncated:unread; do
		run -0 --separate-stderr hotseat report "${case%:*}.hot"
		contains "$(flowing "$output")" "this trace is cut short"
		contains "$(flowing "$output")" "${case#*:}"
		hotseat report --json "${case%:*}.hot" >out.json 2>messages
		contains "$(<messages)" "cut short"
		holds out.json '.quality.cut_short and .trace.calls == 5 and all(.functions[]; .calls_complete | not)'
	done
	hotseat report --json unfinished.hot >out.json
	holds out.json '.quality.open_calls == 3 and .metrics[0].total == 6000000'
}

@test "every loss is counted and explained" {
	known_with 'run|lost_events|1200' 'run|unmatched_returns|3' 'run|untraced_execs|2' \
		'run|stall_ns|5000000' 'run|warnings|something odd' 'of-function|untimed_calls|7' \
		'of-thread|unreliable|it switched stacks' \
		'1|6000000|2' '1|6000001|abandon' '1|6000002|2' '1|6000003|unwind'
	for text in "1,200 events lost" "3 returns ignored" "2 programs started by exec" "waited 5.00 ms" \
		"warning: something odd" "7 calls counted but not timed" "1 call whose end was not seen" \
		"1 call ended by an exception" "unreliable in thread 11 (worker): it switched stacks" \
		"patched elsewhere"; do
		says "$text"
	done
	hotseat report --json a.hot >out.json
	holds out.json '.quality | [.lost, .unmatched_returns, .untraced_execs, .untimed_calls,
		.abandoned_calls, .unwound_calls, .unreliable_threads, .warnings] ==
		[1200, 3, 2, 7, 1, 1, 1, ["something odd"]]'
	holds out.json '.functions[] | select(.name == "tiny") | .calls == 7 and .mean == null'
}

@test "calls too short to time are pointed out" {
	known_with 'run|call_cost_ns|600000'
	says "tracing adds about 600 us a call, which distorts the times of solve hint"
	hotseat report --json a.hot >out.json
	holds out.json '[.functions[] | select(.distorted) | .name] == ["solve"]'
}

@test "an empty trace is explained" {
	write_profile a.hot </dev/null
	says "no function was asked for"
	printf '%s\n' 'module|m' 'function|f' 'of-function|skipped|no room' | write_profile a.hot
	says "no function was patched" --tree
	printf '%s\n' 'module|m' 'function|f' 'of-function|patched|1' | write_profile a.hot
	says "no patched function was called" --threads
	hotseat report --json a.hot >out.json
	holds out.json '.trace | [.requested, .patched, .hit, .overhead] == [1, 1, 0, null]'
}

@test "several files are added together" {
	known_with
	printf '%s\n' 'module|/copy/app|ab12' 'function|extra|x.c|1' 'function|dot|/lib/dot.c|9' \
		'of-function|patched|1' 'thread|10|10' '0|0|1' '0|4000000|leave' |
		write_profile b.hot
	hotseat report --json a.hot b.hot >out.json
	holds out.json '.functions[0] | .name == "dot" and .calls == 3 and .calls_complete and
		.self["wall-time"] == 9000000 and .worst["wall-time"] == 4000000'
	holds out.json '.functions[1] | .name == "solve" and (.calls_complete | not)'
	holds out.json '.trace.requested == 6 and (.threads | length) == 3'
	says "2 traces together: 6 calls in 3 threads" b.hot
}

@test "the warnings of several files are all kept, each once" {
	echo 'run|warnings|first' | write_profile a.hot
	echo 'run|warnings|second' | write_profile b.hot
	hotseat report --json a.hot b.hot a.hot >out.json
	holds out.json '.quality.warnings == ["first", "second"]'
}

@test "with no file the newest is opened" {
	run -1 hotseat report
	contains "$output" "no *.hot file"
	write_profile z.hot older </dev/null
	write_profile a.hot newer </dev/null
	touch -d '1 hour ago' z.hot
	run -0 hotseat report
	contains "$output" "Trace of newer"
}

@test "bad files and bad options are explained" {
	echo "#!/bin/sh -eu" >script.hot
	run -1 hotseat report script.hot
	contains "$output" "script.hot is not a hotseat profile"
	run -1 hotseat report missing.hot
	contains "$output" "No such file"
	write_profile app.hot </dev/null
	for options in "--top 0" "--top x" "--sort size" "--metric cycles" --top --nonsense; do
		# shellcheck disable=SC2086 # the words are meant to split
		run -2 hotseat report $options
		contains "$output" "hint:"
	done
}

# regions_profile COUNT: twelve sampled functions of 10 ms, and so many regions of 1 us.
regions_profile() {
	local i
	{
		printf '%s\n' 'metric|cpu-time|ns' 'module|/opt/app|ab12' 'thread|10|10|app'
		for ((i = 0; i < 12 + $1; i++)); do
			if ((i < 12)); then
				printf '%s\n' "function|work$i" 'of-function|patched|1' "sample|0|1|10|$i" \
					"0|$((i * 10000000))|$i" "0|$((i * 10000000 + 10000000))|leave"
			else
				printf '%s\n' "function|phase$i" 'of-function|region|annotated' \
					"0|$((i * 10000000))|$i" "0|$((i * 10000000 + 1000))|leave"
			fi
		done
	} | write_profile regions.hot ./app
}

@test "a few small regions keep their rows in a short table, and many are said to be left out" {
	regions_profile 2
	run -0 hotseat report --top 10 regions.hot
	contains "$output" phase12
	contains "$output" phase13
	lacks "$output" "That includes"
	regions_profile 6
	run -0 hotseat report --top 10 regions.hot
	contains "$output" "That includes 6 annotated regions, with a total of up to 1.00 us"
}

@test "a short table has the hot function and the waiting one, before one that only calls" {
	{
		printf '%s\n' 'metric|cpu-time|ns' 'module|/opt/app|ab12' 'thread|10|10|app'
		printf 'function|%s|app.c|1\nof-function|patched|1\n' sleeper driver
		printf 'function|%s|app.c|1\n' hot warm{3..7}
		printf '%s\n' '0|0|0' '0|300000000|leave' '0|300000000|1' '0|1000000000|leave'
		echo 'sample|0|1|175|1 2'
		printf 'sample|0|1|105|1 %d\n' {3..7}
	} | write_profile app.hot ./app
	equals "$(hotseat report --top 2 app.hot | awk '/app.c:1/ { print $(NF - 1) }' | xargs)" "hot sleeper"
}

@test "the prediction is credited with the libraries that its functions call" {
	write_profile app.hot ./app <<-END
		metric|cpu-time|ns
		run|sampler|perf
		module|/opt/app|ab12
		function|multiply|app.f90|1
		of-function|predicted_share|0.6
		of-function|predicted_hot|1
		function|check|app.f90|20
		of-function|predicted_share|0.4
		module|/usr/lib/libblas.so.3|cd34
		function|dgemm_
		thread|1|1|app
		sample|0|1|100|0:2
		sample|0|1|600|0:3 2
		sample|0|1|300|0:4 1:21 2
	END
	contains "$(hotseat report app.hot)" "chose took 70.0% of the CPU time, 60.0% in libraries"
	run -1 hotseat report --metric cpu-time --callers DGEMM app.hot
	contains "$output" "the profile has 'dgemm_'"
}
