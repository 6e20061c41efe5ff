#!/usr/bin/env bats
# Reading and writing pprof, and writing CSV.

load common
load import
load report

# pprof_top FILE OPTION...: "flat cum name" for each function, as `go tool pprof` has them.
pprof_top() {
	command -v go >/dev/null || skip "Go is not installed"
	go tool pprof -top -nodefraction=0 -nodecount=100000 -symbolize=none "${@:2}" "$1" |
		sed -nE '1,/flat%/d; s/ \((partial-)?inline\)$//; s/^ *(-?[0-9]+)[a-zA-Z]* +\S+ +\S+ +(-?[0-9]+)[a-zA-Z]* +\S+ +/\1 \2 /p' |
		sort
}

# our_top METRIC: the same from report.json.
our_top() {
	jq -r --arg m "$1" '.functions[] | select(.total[$m] != 0 or .self[$m] != 0) |
		"\(.self[$m]) \(.total[$m]) \(.name)"' report.json | sort
}

two_types() {
	printf '%s\n' 'type objects count' 'type space bytes' "$@" 'sample 1,100 leaf+middle main' \
		'sample 2,50 ? main' 'sample 4,7'
}

@test "the default type is found through the string table, and is the last if none is named" {
	two_types | write_pprof >last.pb
	read_json last.pb
	holds report.json '[.metrics[] | [.name, .unit, .total]] == [["space", "bytes", 157], ["objects", "count", 7]]'
	two_types 'default objects' | write_pprof --unpacked >named.pb
	read_json named.pb
	holds report.json '[.metrics[] | [.name, .total]] == [["objects", 7], ["space", 157]]'
}

@test "self goes to the innermost inlined function, and code without names to its module" {
	two_types | write_pprof >app.pb
	read_json app.pb
	equals "$(values self space)" "[app]=50 [unknown]=7 leaf=100"
	equals "$(jq -c '[.functions[] | select(.inlined).name]' report.json)" '["leaf"]'
	holds report.json '.metrics[0].unresolved == 57'
	contains "$(hotseat export app.pb --format folded -o -)" "main;middle;leaf 100"
}

@test "a profile that is cut before its names keeps its values, and says so" {
	two_types | write_pprof | head -c 70 >cut.pb
	read_json cut.pb
	holds report.json '.metrics[0].total == 157 and (.quality.cut_short_reason | contains("names"))'
}

@test "a sample with too few values is counted and left out" {
	two_types 'sample 5 main' | write_pprof >odd.pb
	read_json odd.pb
	holds report.json '.quality.unparsed == 1 and .metrics[0].total == 157'
}

@test "a heap profile from Go reads as it does in pprof, and so does its export" {
	command -v go >/dev/null || skip "Go is not installed"
	go run "$FIXTURES/import/heap.go" >heap.pb.gz
	read_json heap.pb.gz
	holds report.json '.functions[] | select(.name == "main.block") | .self.alloc_space == 4096000 and .inlined'
	equals "$(our_top alloc_space)" "$(pprof_top heap.pb.gz -unit=B)"
	hotseat export heap.pb.gz --format pprof -o again.pb.gz
	equals "$(pprof_top again.pb.gz -lines -unit=B)" "$(pprof_top heap.pb.gz -lines -unit=B)"
}

@test "a difference that pprof made reads as it does there" {
	command -v go >/dev/null || skip "Go is not installed"
	printf '%s\n' 'type cpu nanoseconds' 'sample 50 a main' 'sample 20 b main' | write_pprof >old.pb
	printf '%s\n' 'type cpu nanoseconds' 'sample 10 a main' 'sample 35 b main' | write_pprof >new.pb
	go tool pprof -proto -symbolize=none -diff_base old.pb new.pb >difference.pb.gz
	read_json difference.pb.gz
	equals "$(values self cpu) $(values total cpu)" "a=-40 b=15 a=-40 b=15 main=-25"
	contains "$(hotseat report difference.pb.gz)" "as shares of the base"
	hotseat export difference.pb.gz --format pprof -o again.pb.gz
	equals "$(pprof_top again.pb.gz -unit=ns)" "$(our_top cpu)"
}

@test "pprof reads the export of a recording, with its inlining and threads" {
	known_recording | write_profile --record app.hot ./app
	run -0 hotseat export app.hot --format pprof -o app.pb.gz
	contains "$output" "stay in the profile"
	read_json app.hot
	equals "$(pprof_top app.pb.gz -unit=ns | grep -v '\[cut\]')" "$(our_top cpu-time)"
	contains "$(go tool pprof -top app.pb.gz)" "(inline)"
	contains "$(go tool pprof -tags app.pb.gz)" "tid: Total"
}

@test "pprof reads the export of a trace and of a count" {
	known_script | write_profile app.hot ./app
	hotseat export app.hot --format pprof -o trace.pb.gz
	read_json app.hot
	equals "$(pprof_top trace.pb.gz -unit=ns)" "$(our_top wall-time)"

	printf 'events: Ir\nfn=main\n1 4\ncfn=f\ncalls=1 2\n1 3\nfn=f\n2 3\n' >count
	run -0 hotseat export count --format pprof -o count.pb.gz
	contains "$output" "approximate"
	equals "$(pprof_top count.pb.gz)" $'3 3 f\n4 7 main'
}

@test "CSV has the rows of the JSON report, for a recording, a trace and a count" {
	known_recording | write_profile --record recording.hot ./app
	known_script | write_profile trace.hot ./app
	printf 'events: Ir Dr\nfl=a.c\nfn=main\n1 4 1\ncfn=f\ncalls=2 2\n1 3\nfn=f\n2 3\n' >count.hot
	for kind in recording trace count; do
		run -0 hotseat export $kind.hot --format csv -o $kind.csv
		lacks "$output" "warning: no "
		hotseat report --json $kind.hot >$kind.json
	done
	python3 - <<-'END'
		import csv, json
		for kind in ("recording", "trace", "count"):
		    report = json.load(open(f"{kind}.json"))
		    ours = {(row["symbol"], row["file"]): row for row in csv.DictReader(open(f"{kind}.csv"))}
		    theirs = [row for row in report["functions"] if any(row["total"].values()) or row["calls"]]
		    assert len(ours) == len(theirs) > 1, kind
		    for function in theirs:
		        row = ours[function["symbol"], function["file"] or ""]
		        assert row["calls"] == ("" if function["calls"] is None else str(function["calls"]))
		        for key in ("self", "total"):
		            for metric, value in function[key].items():
		                assert int(row[f"{key}_{metric}"]) == value, (kind, row)
	END
}
