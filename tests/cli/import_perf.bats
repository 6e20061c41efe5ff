#!/usr/bin/env bats

load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	# perf keeps copies of binaries in ~/.debug.
	export HOME=$BATS_FILE_TMPDIR
	gcc -O2 -g -fno-omit-frame-pointer "$FIXTURES/import/split.c" -o framed
	gcc -O2 -g -fomit-frame-pointer "$FIXTURES/import/split.c" -o frameless
	"$TOOLS/machine_allows" perf-events || return 0
	record chains.data -g -e cpu-clock:u,page-faults:u -- "$PWD/framed"
}

record() {
	perf record -q --no-bpf-event --no-buildid-cache --user-callchains -c 250000 -o "$@"
}

synthesise() {
	"$BATS_TEST_DIRNAME/../tools/write_perf_data.py" "$@" >made.data
}

stacks() {
	hotseat export "$@" --format folded -o - 2>/dev/null | LC_ALL=C sort
}

# agrees_with_perf FILE: on the samples and the periods of `heavy`, of `light` and of all.
agrees_with_perf() {
	hotseat report --json "$1" >report.json
	perf script -i "$1" -G -F event,period,ip,sym 2>/dev/null | awk '$2 ~ /^cpu-clock/ {
		count[$4]++; sum[$4] += $1; all++; total += $1 }
		END { printf "[[%d,%d],[%d,%d],[%d,%d]]", total, all, sum["heavy"], count["heavy"],
			sum["light"], count["light"] }' >expected.json
	equals "$(figures report.json)" "$(<expected.json)"
	holds expected.json '.[2][1] > 0'
}

figures() {
	jq -c '[.metrics[].name | select(startswith("page-faults") | not)] as $names |
		[[.metrics[] | select(.name | IN($names[])) | .total],
		(("heavy", "light") as $name | .functions[] | select(.symbol == $name) | [.self[$names[]]])]' "$1"
}

@test "samples and periods are perf's own, for each event" {
	needs_perf
	agrees_with_perf "$BATS_FILE_TMPDIR/chains.data"
	holds report.json '.metrics[0:2] | map([.name, .unit]) ==
		[["cpu-clock:u", "ns"], ["cpu-clock:u-samples", "count"]]'
	holds report.json '.functions[0] | .symbol == "heavy" and (.file | endswith("split.c"))'
	holds report.json '[.threads[].name] | index("a: [1] (b) 2")'
	contains "$(stacks "$BATS_FILE_TMPDIR/chains.data")" ";work;heavy "
}

@test "a pipe, compression and a folder all agree with perf" {
	needs_perf
	local program=$BATS_FILE_TMPDIR/framed
	record - -g -e cpu-clock:u,page-faults:u -- "$program" >pipe.data
	record packed.data -g -z -e cpu-clock:u,page-faults:u -- "$program"
	record folder.data -g -z --threads -e cpu-clock:u -- "$program"
	for file in pipe.data packed.data folder.data; do
		agrees_with_perf $file
	done
	gzip <pipe.data | hotseat report --json - >piped.json
	hotseat report --json pipe.data >report.json
	equals "$(figures piped.json)" "$(figures report.json)"
}

@test "copies of the stack are unwound without frame pointers, and a short one is counted" {
	needs_perf
	record whole.data --call-graph dwarf,4096 -e cpu-clock:u -- "$BATS_FILE_TMPDIR/frameless"
	stacks whole.data | grep -E ';(heavy|light) ' >found
	equals "$(grep -cE '^(_start;.*;main;light|[_a-z]*clone3?;.*;work;heavy|libc.*;work;heavy) ' found)" 2
	equals "$(wc -l <found)" 2

	record short.data --call-graph dwarf,64 -e cpu-clock:u -- "$BATS_FILE_TMPDIR/frameless"
	run -0 hotseat report short.data
	contains "$output" "where perf's copy of the stack ends"
	contains "$(stacks short.data)" "[cut];"
}

@test "a binary that was built again gives no names, unless perf has kept the old one" {
	needs_perf
	cp "$BATS_FILE_TMPDIR/framed" app
	perf record -q --no-bpf-event -e cpu-clock:u -o with-id.data -- ./app
	record without-id.data -B -e cpu-clock:u -- ./app
	contains "$(stacks without-id.data)" "heavy "
	# perf's copy is a hard link.
	cp --remove-destination "$BATS_FILE_TMPDIR/frameless" app

	contains "$(stacks with-id.data)" "heavy "
	HOME=$PWD run -0 hotseat report with-id.data
	contains "$output" "from another build"
	lacks "$output" "heavy"
	run -0 hotseat report without-id.data
	contains "$output" "--buildid-mmap"
	lacks "$output" "heavy"
}

@test "perf script gives the same with any choice of fields" {
	needs_perf
	local data=$BATS_FILE_TMPDIR/chains.data choice
	hotseat report --json "$data" >report.json
	local expected
	expected=$(figures report.json)
	for choice in "--header --ns -F +pid,+misc --show-task-events --show-mmap-events" \
		"-F comm,tid,period,event,ip,sym,dso" "-G" "-G -F event,period,ip,sym"; do
		# shellcheck disable=SC2086 # the words of the choice
		perf script -i "$data" $choice >script.txt 2>/dev/null
		hotseat report --json script.txt >text.json
		equals "$(figures text.json)" "$expected"
		holds text.json '.quality.warnings == []'
		[[ $choice == -G\ * ]] || holds text.json '[.threads[].name] | index("a: [1] (b) 2")'
	done
}

@test "records count by their times, in either byte order, in a pipe and in both compressed kinds" {
	for layout in "" big "pipe zstd" "big pipe zstd2"; do
		# shellcheck disable=SC2086 # the words of the layout
		synthesise shuffled $layout
		equals "$(stacks made.data)" $'[app];[a.so] 301\n[app];[c.so] 20\n[app];[kernel.kallsyms] 4000'
		equals "$(stacks made.data --metric faults)" '[unknown];[b.so] 7'
	done
	hotseat report --json made.data >report.json
	holds report.json '.quality.lost == 7 and (.quality.cut_short | not)'
	holds report.json '[.threads[] | [.pid, .name]] | sort == [[10, "app"], [11, "app"]]'
}

@test "the events of an old pipe get the names that perf gives them" {
	synthesise unnamed pipe
	hotseat report --json made.data >report.json
	holds report.json '[.metrics[].name | select(endswith("-samples") | not)] ==
		["cycles", "instructions:HG", "branches:ppH", "LLC-load-misses:u"]'
}

@test "generated code is the same function in two runs, whatever the ids of the processes" {
	script() {
		printf 'node %s 1.5: 1 cycles:\n\t1a JS:%s (/tmp/perf-%s.map)\n\n' "$1" f "$1" "$2" g "$2"
	}
	script 10 11 >old.txt
	script 20 21 >new.txt
	hotseat diff --json old.txt new.txt >diff.json
	holds diff.json '[.functions[] | [.name, .old, .new]] == [["JS:f", 1, 1], ["JS:g", 1, 1]]'
}

@test "a leader's readings become each event's gains" {
	synthesise group
	equals "$(stacks made.data)" $'[a.so] 150\n[app] 100\n[b.so] 50'
	equals "$(stacks made.data --metric misses)" $'[app] 5\n[b.so] 7'
}

@test "stacks come from the processor's calls and from deferred chains, and foreign copies are cut" {
	synthesise call_stack
	equals "$(stacks made.data)" $'[app];[a.so];[b.so] 1\n[app];[a.so];[b.so];[kernel.kallsyms] 2'
	synthesise deferred
	equals "$(stacks made.data)" $'[app];[a.so];bpf_prog_x 1\n[cut];bpf_prog_x 2'
	synthesise stack_copy
	equals "$(stacks made.data)" '[cut];[a.so] 1'
	contains "$(hotseat report made.data)" "only x86-64 is unwound"
}

@test "of too many events the rarest are left out, and counted" {
	synthesise many_events
	hotseat report --json made.data >report.json
	holds report.json '.metrics | length == 64 and .[0].name == "trace:e9"'
	holds report.json '.quality.warnings[0] | contains("of 40 events") and contains("8 samples")'
}

@test "a file that a stranger's recording names is neither shown nor waited for" {
	mkfifo fifo
	for path in "$BATS_FILE_TMPDIR/framed" "$PWD/fifo"; do
		synthesise mapped "path=$path"
		equals "$(stacks made.data | cut -d ' ' -f 1 | uniq)" "[${path##*/}]"
	done
}

@test "a cut perf.data gives its whole records and says where it ends, and an empty one fails" {
	synthesise shuffled pipe
	head -c -20 made.data >cut.data
	hotseat report --json cut.data >report.json 2>/dev/null
	holds report.json '.metrics[0].total == 4321'
	holds report.json ".quality.cut_short_reason | test(\"at byte 1,\\\\d{3}\")"

	synthesise shuffled
	head -c 500 made.data >cut.data
	hotseat report --json cut.data >report.json 2>/dev/null
	holds report.json '.metrics[0].total == 1 and (.quality.cut_short_reason | contains("at byte 456"))'
	head -c 100 made.data >cut.data
	run -1 hotseat report cut.data
	contains "$output" "header is cut short"
	synthesise begin
	run -1 hotseat report made.data
	contains "$output" "no measurements"
}

awkward_script() {
	printf '%s\n' \
		'V8 Worker [2] 25607/25608 [001] 10.000001:        300 cycles:u: ' \
		$'\t            1a2b std::map<int, void (*)(int)>::at(int const&) const+0x1f (/opt/my app (v2)/lib é.so)' \
		$'\t            2b3c inner(char) (inlined)' \
		$'\t            2b3c (anonymous namespace)::run() (/bin/app (deleted))' '' \
		'dd 7 [000] 10.000002:         20 cycles:u: ' \
		$'\t            3c4d JS:*f (/srv/a.js:1:2) (/tmp/perf-7.map)' '' \
		'Warning: this is no sample' \
		'             x:y -1 [000] 10.000003:          5 faults:              4d5e add (/bin/x)' \
		'# 9 [000] 10.000004: PERF_RECORD_LOST lost 11'
}

@test "names with spaces and brackets survive perf script, and other lines are counted" {
	awkward_script >plain.txt
	{ printf '\xef\xbb\xbf' && sed 's/$/\r\n\r/' plain.txt; } >windows.txt
	sed 's/^\t/        /' plain.txt >untabbed.txt
	for file in plain.txt windows.txt untabbed.txt; do
		equals "$(stacks $file)" '(anonymous namespace)::run();inner(char);std::map<int, void (*)(int)>::at(int const&) const 300
JS:*f (/srv/a.js:1:2) 20'
		hotseat report --json $file >report.json 2>/dev/null
		holds report.json '[.metrics[] | [.name, .total]] ==
			[["cycles:u", 320], ["cycles:u-samples", 2], ["faults", 5], ["faults-samples", 1]]'
		holds report.json '.functions[0].module == "lib é.so" and .quality.lost == 11'
		holds report.json '.functions[] | select(.symbol == "inner(char)") | .module == "app (deleted)"'
		holds report.json '[.threads[].name] | contains(["V8 Worker [2]", "dd"])'
		holds report.json '.quality.warnings | length == 1 and (.[0] | contains("this is no sample"))'
	done
}

@test "a thread that is named like a number hides no others, and a metric is no sample" {
	printf '%s cycles: \n\t              1a f (/app)\n\n' app 1234 app 'worker 2' app >names.txt
	equals "$(stacks names.txt)" 'f 5'
	printf 'app 7 1.5: 3 cycles: %16s f (/app)\napp 7 1.5: \tmetric: 0.5 insn per cycle\n' 1a >metric.txt
	hotseat report --json metric.txt >report.json
	holds report.json '[.metrics[].total] == [3, 1] and .quality.unparsed == 0'
}

@test "perf script with only frames, with source lines, or cut within a sample" {
	printf '\n\t%16s f\n  a.c:7\n\t%16s main\n  a.c:20\n\n' 1a 2b 1a 2b >frames.txt
	equals "$(stacks frames.txt)" 'main;f 2'
	contains "$(hotseat report --lines frames.txt)" "a.c:7"

	awkward_script | head -n 4 | head -c -20 >cut.txt
	hotseat report --json cut.txt >report.json 2>/dev/null
	holds report.json '.quality.cut_short_reason | contains("line 4")'
	contains "$(stacks cut.txt)" "[cut];inner(char);"
}
