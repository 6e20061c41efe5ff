#!/usr/bin/env bats
# hotseat report on recordings whose every figure is known.

load common
load report

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	seq -f 'line %g;' 40 >app.c
	touch -d '1 hour ago' app.c
	known_recording | write_profile --record app.hot ./app
}

# with_facts LINE...: the report of the known recording with more lines in its script.
with_facts() {
	{ known_recording && printf '%s\n' "$@"; } | write_profile --record more.hot ./app
	flowing "$(hotseat report more.hot)"
}

# rows JQ_LIST OPTION...: "name self total" of each row, in ms of CPU time.
rows() {
	hotseat report --json "${@:2}" |
		jq -r "[$1 | \"\(.name) \(.self.\"cpu-time\" / 1e6) \(.total.\"cpu-time\" / 1e6)\"] | join(\", \")"
}

@test "the table counts recursion once, and gives inlined functions a row" {
	run -0 hotseat report
	text=$(flowing "$output")
	contains "$text" "Recording of ./app: 1.00 s cpu-time Samples: 1,000 in 2 threads, by perf at 1,000 Hz"
	contains "$text" "400 ms 40.0% 400 ms 40.0% 400 dot (inlined) app.c:1 300 ms 30.0% 770 ms 77.0% 300 solve(int) app.c:5"
	contains "$text" "220 memcpy [libc.so.6]"
	contains "$(flowing "$(hotseat report --top 2)")" "4 more functions, with 30.0% of the time"
}

@test "JSON has the shared shape, with every metric" {
	hotseat report --json >out.json
	holds out.json '.kind == "record" and .ranks == [] and .record.sampler == "perf"'
	holds out.json '[.metrics[] | [.name, .basis, .total]] == [["cpu-time", "sampled", 1e9], ["off-cpu-time", "sampled", 3e9]]'
	holds out.json '.quality | [.samples, .lost, .cut_stacks, .cut_no_rule, .unresolved] == [4000, 0, 30, 30, 30]'
	holds out.json '.functions[1] | .symbol == "_Z5solvei" and .module == "app" and .calls == null and .line == 5'
	holds out.json '[.threads[].total."cpu-time"] == [820e6, 180e6]'
	holds out.json '.modules[1] | .unresolved == 30 and .shortfall == "install libc6-dbg"'
	equals "$(rows '.modules[]')" "app 750 970, libc.so.6 250 250"
}

@test "another metric is named, and shown on request" {
	contains "$(hotseat report)" "3.00 s off-cpu-time; see it with --metric off-cpu-time"
	run -0 hotseat report --metric off-cpu-time
	contains "$(flowing "$output")" "3.00 s 100% 3.00 s 100% 3,000 main"
	[[ $output != *solve* ]]
	run -2 hotseat report --metric cycles
	contains "$output" "it has cpu-time, off-cpu-time"
}

@test "a cut stack stands on [cut] in the tree and among callers" {
	equals "$(rows '.tree[]' --tree)" \
		"main 50 820, solve(int) 300 770, dot 400 400, memcpy 70 70, worker 0 150, memcpy 150 150, [cut] 0 30, libc.so.6+0x1234 30 30"
	contains "$(flowing "$(hotseat report --tree)")" "3.0% [cut] 30.0 ms 30.0 ms 3.0% libc.so.6+0x1234"
	equals "$(rows '.callers.rows[]' --callers '*@libc*')" "worker 150 150, solve(int) 70 70, [cut] 30 30"
}

@test "callers and callees divide a function's time" {
	equals "$(rows '.callers.rows[]' --callers solve)" "main 100 770, solve(int) 200 600"
	equals "$(rows '.callees.rows[]' --callees solve)" "solve(int) 200 600, dot 400 400, memcpy 70 70"
	contains "$(hotseat report --callers memcpy)" "Callers of memcpy: 220 ms (22.0%) in total"
	contains "$(hotseat report --callees dot)" "No callee was seen"
	run -1 hotseat report --callers absent
	contains "$output" "no stack has a function that matches 'absent'"
}

@test "lines and threads have their own figures" {
	hotseat report --lines --threads --json >out.json
	holds out.json '.lines[] | select(.line == 9) | .self."cpu-time" == 0 and .total."cpu-time" == 600e6'
	holds out.json '.threads[1].functions[0] | .name == "memcpy" and .self_samples."cpu-time" == 150'
	contains "$(flowing "$(hotseat report --lines)")" "300 solve(int) app.c:7"
	contains "$(hotseat report --threads)" "Thread 11 (helper) of process 10 (app): 180 samples, 180 ms, 18.0% of all"
}

@test "source is annotated, and said to be newer or missing" {
	run -0 hotseat report --source solve
	contains "$(flowing "$output")" "5 line 5; 6 line 6; 300 ms 30.0% 300 ms 30.0% 7 line 7; 400 ms 40.0% 8 line 8;"
	[[ $output != *"line 14;"* && $output != *newer* ]]
	touch -d '1 hour' app.c
	contains "$(hotseat report --source solve)" "warning: app.c: it is newer than the run"
	rm app.c
	run -0 hotseat report --source solve
	contains "$(flowing "$output")" "300 ms 30.0% 7 400 ms"
	contains "$output" "app.c: it cannot be read: No such file"
	mkfifo app.c
	contains "$(hotseat report --source solve)" "it is not a file"
	contains "$(hotseat report --source memcpy)" "22.0% of the whole is in code that has no source lines"
}

@test "filters say what they left out" {
	equals "$(rows '.functions[]' --focus solve --ignore dot)" "solve(int) 300 370, memcpy 70 70, main 0 370"
	run -0 hotseat report --focus solve --focus absent
	text=$(flowing "$output")
	contains "$text" "left out 230 ms (23.0%) and kept 770 ms"
	contains "$text" "no function matches 'absent'"
	contains "$text" "30 samples with a cut stack"
}

@test "the cut stacks that a filter cannot judge are those of the metric that is shown" {
	write_profile --record two.hot ./app <<-END
		metric|off-cpu-time|ns
		module|/opt/app|ab12
		function|main|app.c|1
		function|leaf|app.c|9
		thread|1|1|app
		sample|0|0|100|0 1
		sample|0|0|30|cut 1
		sample|0|1|7|cut 1
	END
	contains "$(hotseat report --focus main two.hot)" "30 samples with a cut stack"
	hotseat report --json --focus main --metric off-cpu-time two.hot >two.json
	holds two.json '.filter.doubtful_samples == 7'
}

@test "every gap is told with its next step" {
	text=$(with_facts 'run|lost_samples|250' 'run|throttles|2' 'run|deep_samples|40' 'run|deep_stops|4' \
		'run|sampler_note|perf events are denied' 'run|user_ns|1e9' 'run|system_ns|1e9')
	contains "$text" "warning: the stack is cut in 30 samples (3.0%)"
	contains "$text" "neither unwind tables nor a frame pointer that can be trusted hint:"
	contains "$text" "250 samples (20.0%) lost"
	contains "$text" "2 pauses in sampling"
	contains "$text" "40 samples too deep for the kernel's copy of the stack, placed by 4 stops"
	contains "$text" "30 samples (3.0%) in code without a name in libc.so.6 hint: install libc6-dbg"
	contains "$text" "note: perf events are denied"
	contains "$text" "1.00 s (50.0%) is in no sample; 1.00 s was in the kernel"
	[[ $(with_facts 'run|user_ns|1.01e9') != *"CPU time"* ]]
	contains "$(with_facts 'run|user_ns|2e9')" "try a higher -F"
	contains "$(with_facts cut 2>/dev/null)" "this recording is cut short"
}

@test "too few samples, and none, are warned of" {
	contains "$(hotseat report --focus worker)" "with only 150 samples, a share can be off by 8 points"
	write_profile --record empty.hot </dev/null
	run -0 hotseat report --tree --lines --modules --threads empty.hot
	contains "$output" "the recording has no samples"
	hotseat report --json --tree empty.hot >out.json
	holds out.json '.functions == [] and .tree == []'
}

@test "recordings add up, and stand beside traces" {
	equals "$(rows '.functions[0]' app.hot app.hot)" "dot 800 800"
	known_script | write_profile trace.hot
	hotseat report --json app.hot trace.hot >out.json
	holds out.json '[.profiles[].kind] == ["record", "trace"]'
	run -1 hotseat report <(cat app.hot) <(cat trace.hot)
	contains "$output" "is a trace, and cannot be added to a recording"
}

@test "a stack of 131,072 frames goes through every view" {
	{
		known_recording
		echo "sample|0|0|1000|0$(yes ' 1 3' | head -65536 | tr -d '\n')"
	} | write_profile --record deep.hot
	run -0 hotseat report --tree --lines --threads --modules --callers solve deep.hot
	contains "$output" "[190]"
	equals "$(rows '.functions[0]' deep.hot)" "worker 1000 1150"
	equals "$(hotseat export deep.hot --format folded -o - | awk -F';' 'NF > 9 { print NF }')" 131073
	hotseat export deep.hot --format svg -o deep.svg
	contains "$(grep 'id="summary"' deep.svg)" "too narrow or deep to draw"
	(($(stat -c %s deep.svg) < 500000))
}

@test "a trace has callers, callees and modules, and refuses what it cannot have" {
	known_script | write_profile trace.hot
	hotseat report --json --callers dot --modules trace.hot >out.json
	holds out.json '[.callers.rows[] | [.name, .total."wall-time"]] == [["[root]", 3e6], ["solve", 2e6]]'
	holds out.json '.modules[0].self."wall-time" == .metrics[0].total and (has("tree") | not)'
	contains "$(hotseat report --callees main trace.hot)" "Callees of main: 9.00 ms"
	run -2 hotseat report --lines trace.hot
	contains "$output" "hotseat record"
	run -2 hotseat report --focus main trace.hot
	run -2 hotseat report --sort calls app.hot
}

@test "a real recording has its time at the right caller and line" {
	needs_perf
	cat >real.c <<-'END'
		static volatile double sink;
		__attribute__((noinline)) void work(long steps)
		{
			while (steps--) sink = sink / 3 + 1;
		}
		__attribute__((noinline)) void often(void) { work(30000000); sink++; }
		__attribute__((noinline)) void seldom(void) { work(3000000); sink++; }
		int main(void) { often(); seldom(); return 0; }
	END
	gcc -O2 -g real.c -o real
	run -0 hotseat record -q -o real.hot --flame real.svg -- ./real
	equals "$output" ""
	contains "$(<real.svg)" 'data-label="often"'
	hotseat report --json --callers work --source work real.hot >out.json
	holds out.json '.functions[0].name == "work" and [.callers.rows[].name] == ["often", "seldom"]'
	holds out.json '.source.files[0].lines | max_by(.self."cpu-time") | .line == 4 and (.text | test("while"))'
}
