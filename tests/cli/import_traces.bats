#!/usr/bin/env bats

load common
load job

SCRIPTS=$PROJECT/tests/tools

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$SCRIPTS/write_otf2.py" archive my.run 10
}

# span NAME TS DUR, begin NAME TS, end NAME TS: events of one thread.
span() {
	printf '{"ph":"X","pid":1,"tid":1,"name":"%s","ts":%s,"dur":%s},\n' "$@"
}

begin() {
	printf '{"ph":"B","pid":1,"tid":1,"name":"%s","ts":%s},\n' "$@"
}

end() {
	printf '{"ph":"E","pid":1,"tid":1,"name":"%s","ts":%s},\n' "$@"
}

# read_events: makes a trace of standard input. Leaves report.json, and prints the stacks.
read_events() {
	{ echo '[' && cat; } >trace.json
	hotseat report --json trace.json >report.json 2>/dev/null
	hotseat export trace.json --format folded -o - 2>/dev/null | LC_ALL=C sort | paste -sd '|'
}

@test "unsorted spans nest with equal starts, equal ends and identical times" {
	equals "$({ span last 7 3 && span first 0 2 && span outer 0 10 && span twin 3 2 &&
		span inner_twin 3 2 && span next 10 1; } | read_events)" \
		'next 1000|outer 3000|outer;first 2000|outer;last 3000|outer;twin;inner_twin 2000'
}

@test "beginnings and ends pair up out of order and at ties, and the unmatched are counted" {
	equals "$({ end a 9 && begin a 0 && begin c 5 && end b 5 && begin b 1 && end c 9 &&
		end stray 3 && end stray 4 && span x 2 1 && begin open 10 && span y 11 1; } | read_events)" \
		'a 1000|a;b 3000|a;b;x 1000|a;c 4000|open 1000|open;y 1000'
	holds report.json '.quality | .unmatched_returns == 2 and .abandoned_calls == 1'
}

@test "a span that crosses another keeps its time, unless rounding explains it" {
	equals "$({ span a 0 10 && span b 5 10 && span c 20 5 && span d 22 4; } | read_events)" \
		'a 10000|b 10000|c 2000|c;d 3000'
	holds report.json '[.threads[].name] | index("[overlap]")'
	contains "$(hotseat report trace.json)" "1 span is shortened"
}

@test "times since 1970 keep their nanoseconds, and names and ids of any kind are read" {
	cat >trace.json <<-'EOF'
		{"other": {"traceEvents": "]"}, "n": -1.5e3, "traceEvents": [
		{"args": {"name": "no", "x": [{"ph": "}"}]}, "ph": "X", "pid": "GPU", "tid": "stream 7",
		 "ts": 1707417525509335.001, "dur": 0.002, "name": "operator\"\"_k \u00e9\ud83d\ude00\\"},
		{"ph": "X", "pid": 5, "tid": 6, "ts": "1707417525509336", "dur": 1e-3, "name": "f"},
		{"ph": "M", "pid": 5, "tid": 6, "name": "thread_name", "args": {"name": "io"}},
		{"ph": "b", "pid": 5, "tid": 6, "ts": 0, "name": "Source", "id": 1}, {}], "tail": 1}
	EOF
	hotseat report --json trace.json >report.json
	holds report.json '[.functions[] | [.symbol, .self."wall-time"]] == [["operator\"\"_k é😀\\", 2], ["f", 1]]'
	holds report.json '[.threads[].name] | sort == ["io", "stream 7"]'
	holds report.json '.run.elapsed_ns == 1000 and .quality.warnings == []'
	contains "$(hotseat report trace.json)" "1 asynchronous"

	hotseat export trace.json --format chrome -o again.json
	holds again.json '[.traceEvents[] | select(.ph == "X") | .name] | index("operator\"\"_k é😀\\")'
}

@test "a cut or broken trace gives the rest and says where, and one without spans fails" {
	equals "$({ span a 0 1 && span 'bad"name' 1 1 && span c 2 1 && printf '{"ph":"X","ts'; } |
		read_events)" 'a 1000|c 1000'
	holds report.json '.quality.cut_short_reason | contains("at byte 171 is incomplete")'
	holds report.json '.quality.warnings[0] | contains("at byte 56")'

	{ echo '{"traceEvents":[' && span a 0 1; } >open.json
	hotseat report --json open.json >report.json 2>/dev/null
	holds report.json '.quality.cut_short'
	echo '[{"ph":"C","ts":1,"name":"memory"}]' >none.json
	run -1 hotseat report none.json
	contains "$output" "1 counter"
	echo '{"version": 1}' >other.json
	run -1 hotseat report other.json
	contains "$output" "no array 'traceEvents'"
}

@test "what follows the events is read too: more traces, samples, or a cut" {
	trace() {
		echo '{"traceEvents":[' && span "$1" "$2" 1 && echo '{}], "samples": [{"sf": 1}], "unit": "ns"}'
	}
	{ trace a 0 && trace b 5; } >joined.json
	hotseat report --json joined.json >report.json
	holds report.json '.metrics[0].total == 2000 and (.quality.cut_short | not)'
	holds report.json '.import.notes[0] | endswith("2 sample")'
	head -c -4 joined.json >cut.json
	hotseat report --json cut.json >report.json 2>/dev/null
	holds report.json '.metrics[0].total == 2000 and (.quality.cut_short_reason | contains("after the events"))'
}

@test "random trees of calls come back whatever the order and the kind of their events" {
	"$SCRIPTS/write_chrome.py" 1 trace.json >expected
	hotseat export trace.json --format folded -o - 2>/dev/null | LC_ALL=C sort >found
	diff expected found
	for format in chrome otf2; do
		hotseat export trace.json --format $format -o "out.$format" 2>/dev/null
		hotseat export "out.$format" --format folded -o - 2>/dev/null | LC_ALL=C sort >found
		diff expected found
	done
}

@test "clang's trace has the durations that jq finds in it" {
	echo 'int f(int x) { return x * x; }' >f.c
	clang-19 -O1 -ftime-trace -ftime-trace-granularity=0 -c f.c
	hotseat report --json f.json >report.json
	holds report.json "[.functions[] | select(.symbol == \"ExecuteCompiler\") | .total.\"wall-time\"] ==
		$(jq -c '[.traceEvents[] | select(.name == "ExecuteCompiler") | .dur * 1000]' f.json)"
	holds report.json '.quality.warnings[0] | contains("its own sums")'
	ld.lld-19 -r f.o -o linked.o --time-trace=link.json
	hotseat report --json link.json >report.json
	holds report.json '.quality.warnings[0] | contains("its own sums")'
}

@test "an archive of any name gives regions, ranks, messages and waits" {
	hotseat report --json "$BATS_FILE_TMPDIR/archive/my.run.otf2" >report.json
	holds report.json '.functions[0] | [.name, .symbol, .file, .line, .calls, .self."wall-time"] ==
		["compute(int)", "_Z7computei", "a.cc", 7, 20, 80e6]'
	holds report.json '[.ranks[] | [.rank, .host, .sent_bytes, .waiting_ns.late_sender]] ==
		[[0, "node", 8000, 0], [1, "node", 0, 40e6]]'
	holds report.json '.parallel.causes[0] | .name == "compute(int)" and .rank == 0'
	contains "$(hotseat report "$BATS_FILE_TMPDIR/archive")" "1 event of other kinds"
}

@test "a job has the same calls, messages and waits after a round trip through OTF2" {
	generate_job job 4 30 slow=2 jitter=5000 >/dev/null
	hotseat export job --format otf2 -o out 2>/dev/null
	local essence='[[.functions[] | [.name, .calls, .self."wall-time"]],
		[.ranks[] | [.sent_messages, .sent_bytes, .waiting_ns]]]'
	equals "$(hotseat report --json out/traces.otf2 | jq -c "$essence")" \
		"$(hotseat report --json job | jq -c "$essence")"
}

@test "a damaged archive gives its whole events, and says which file is at fault" {
	cp -r "$BATS_FILE_TMPDIR/archive" .
	local size_bytes
	size_bytes=$(stat -c %s archive/my.run/0.evt)
	for cut in 0 3 6; do
		truncate -s $((size_bytes / 2 - cut)) archive/my.run/0.evt
		hotseat report --json archive/my.run.otf2 >report.json 2>/dev/null
		holds report.json '.quality.cut_short_reason | contains("my.run/0.evt is cut")'
		holds report.json '[.threads[].total."wall-time"] | .[0] >= 40e6 and .[0] <= 56e6 and .[1] == 100e6'
	done
	rm archive/my.run/0.evt
	hotseat report --json archive/my.run.otf2 >report.json 2>/dev/null
	holds report.json '.quality.cut_short_reason | contains("0.evt is missing")'

	mv archive/my.run.otf2 archive/other.otf2
	run -1 hotseat report archive/other.otf2
	contains "$output" "other.def, are missing"
	run -1 hotseat report - <archive/other.otf2
	contains "$output" "must be a plain file"
}
