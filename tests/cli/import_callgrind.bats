#!/usr/bin/env bats
# Reading Callgrind's format.

load common
load import

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	command -v valgrind >/dev/null || return 0
	gcc -O1 -g -pthread -o calls "$FIXTURES/import/calls.c"
	valgrind -q --tool=callgrind --callgrind-out-file=plain.out ./calls
	valgrind -q --tool=callgrind --callgrind-out-file=parts.out --dump-instr=yes --collect-jumps=yes \
		--separate-threads=yes --combine-dumps=yes --dump-before=work --cache-sim=yes ./calls
}

needs_valgrind() {
	[[ -f $BATS_FILE_TMPDIR/plain.out ]] || skip "Valgrind is not installed"
}

@test "calls are unknown in a file that counts none" {
	printf 'events: Ir\nfl=a.c\nfn=main\n1 4\n' >file
	read_json file
	holds report.json '.count.calls == null and [.functions[].calls] == [null]'
	lacks "$(hotseat report file)" calls

	printf 'events: Ir\nfl=a.c\nfn=main\n1 4\ncfn=main\ncalls=7 1\n1 3\n' >calling
	read_json file calling
	holds report.json '[.functions[].calls] == [7]'
	hotseat diff --json file calling >diff.json
	holds diff.json '[.functions[] | .calls, .old_calls] == [null, null]'
}

@test "the empty files of a run are named, and the others read" {
	printf 'events: Ir\nfl=a.c\nfn=main\n1 4\n' >out-01
	printf 'version: 1\ncreator: callgrind\nevents: Ir\nsummary: 0\ntotals: 0\n' >out-02
	: >out
	read_json out*
	equals "$(values self Ir)" main=4
	holds report.json '.quality.warnings | sort ==
		["out has no measurements in it", "out-02 has no measurements in it"]'
	hotseat report out* --html page.html
	run -1 hotseat report out out-02
	contains "$output" "out is empty"
}

@test "a second position is no cost, and signs refer to the last line of costs" {
	cat >file <<-'END'
		positions: instr line
		events: Ir Dr
		fl=a.c
		fn=main
		0x100 20 5 1
		cfn=f
		calls=2 +256 +10
		+4 * 70
		+2 -3 6
		fn=f
		0x200 30 70
	END
	read_json file --lines
	equals "$(values self Ir) / $(values total Ir)" "f=70 main=11 / f=70 main=81"
	holds report.json '[.lines[] | [.line, .self.Ir, .total.Ir]] | sort == [[17, 6, 6], [20, 5, 75], [30, 70, 70]]'
	holds report.json '.functions[0] | .calls == 2 and .line == 30'
	contains "$(hotseat report --disassembly main file)" " 106 "
}

@test "a graph that is all cycles has its totals, and a flame graph" {
	printf '%s\n' 'events: T' fn=a '1 10' cfn=b 'calls=1 1' '1 25' fn=b '1 20' cfn=a 'calls=1 1' '1 5' >file
	read_json file
	equals "$(values self T)" "a=10 b=20"
	holds report.json 'all(.functions[]; .total.T >= .self.T and .total.T <= 30)'
	run -0 --separate-stderr hotseat export file --format folded -o -
	equals "$(awk '{ sum += $NF } END { print sum }' <<<"$output")" 30
}

@test "an id may be defined twice, kinds have ids of their own, and (below main) is a name" {
	printf '%s\n' 'events: T' 'fl=(1) a.c' 'fn=(1) f' '1 1' 'fl=(1) a.c' 'fn=(1) f' '1 2' \
		'fn=(below main)' '1 4' 'fi=(2) b.h' '9 8' 'fl=(2)' 'fn=(1)' '1 16' >file
	read_json file
	holds report.json '[.functions[] | [.name, .file, .self.T]] == [["f", "b.h", 16], ["(below main)", "a.c", 12], ["f", "a.c", 3]]'
}

@test "the cost after calls=0 is no own cost, and a callee is found without its object or file" {
	printf '%s\n' 'events: T' ob=app fl=a.c fn=main '1 1' cfn=f 'calls=0 1' '1 100' ob=lib.so fl=b.c fn=f '1 100' >file
	read_json file
	equals "$(values self T) / $(values total T)" "f=100 main=1 / f=100 main=101"
	holds report.json '.functions | length == 2'
}

@test "parts may have other events, in another order" {
	printf '%s\n' 'part: 1' 'events: A B' 'fn=(1) f' '1 1 2' 'part: 2' 'events: C A' 'fn=(1)' '1 4 8' >file
	read_json file
	holds report.json '[.metrics[] | [.name, .total]] == [["A", 9], ["B", 2], ["C", 4]]'
}

@test "memory that is given back is negative" {
	printf '%s\n' 'events: Time Memory' fn=main '1 1 96' cfn=free 'calls=1 0 0' '1 2 -32' fn=free '1 2 -32' >file
	read_json file
	equals "$(values self Memory) / $(values total Memory)" "free=-32 main=96 / free=-32 main=64"
}

@test "totals that disagree with the lines are a warning" {
	printf '%s\n' 'events: Ir' fn=f '1 5' 'totals: 7' >file
	contains "$(hotseat report file)" "says 7 Ir, but its lines add up to 5"
}

@test "stacks from calls are labelled approximate, and keep every own cost" {
	needs_valgrind
	run -0 --separate-stderr hotseat export "$BATS_FILE_TMPDIR/plain.out" --format folded -o stacks
	contains "$stderr" "approximate"
	read_json "$BATS_FILE_TMPDIR/plain.out"
	own() {
		jq -c --arg m "$1" '[.functions[] | select(.self[$m] > 0)] | group_by(.name) |
			map([.[0].name, (map(.self[$m]) | add)])' report.json
	}
	local before
	before=$(own Ir)
	read_json stacks
	equals "$(own value)" "$before"
}

@test "Valgrind's file, and its export, have callgrind_annotate's costs" {
	needs_valgrind
	annotate() {
		callgrind_annotate --auto=no --threshold=100 --show-percs=no "$@" |
			sed -nE 's/^ *([0-9,]+) .*calls\.c:([a-z]+)( .*)?$/\2=\1/p' | tr -d , | sort -u | paste -s -d ' '
	}
	ours() {
		jq -r --arg key "$1" '[.functions[] | select(.file // "" | endswith("calls.c")) |
			select(.name | test("^[a-z]+$")) | "\(.name)=\(.[$key].Ir)"] | sort | join(" ")' report.json
	}
	cp "$BATS_FILE_TMPDIR/plain.out" .
	read_json plain.out
	contains "$(ours self)" "leaf="
	equals "$(ours self)" "$(annotate plain.out)"
	equals "$(ours total)" "$(annotate --inclusive=yes plain.out)"
	hotseat export plain.out --format callgrind -o again.out
	equals "$(annotate again.out)" "$(ours self)"
}

@test "combined dumps of threads, by instruction and with jumps, add up to their totals" {
	needs_valgrind
	local file=$BATS_FILE_TMPDIR/parts.out
	(($(grep -c '^totals:' "$file") > 2))
	read_json "$file"
	holds report.json ".metrics[0].total == $(awk '/^totals:/ { sum += $2 } END { print sum }' "$file")"
	holds report.json '(.metrics | length) == 9 and (.threads | length) == 2'
	holds report.json '.quality | .unparsed == 0 and .warnings == [] and (.cut_short | not)'
	holds report.json '.functions[] | select(.name == "leaf").calls == 15'
}

@test "a long chain of small calls keeps its costs on short cut stacks" {
	{ printf 'events: Ir\nfn=heavy\n1 1000000\n' &&
		seq 500 | awk '{ printf "fn=f%d\n1 1\ncfn=f%d\ncalls=1 1\n1 %d\n", $1, $1 + 1, 500 - $1 }'; } >chain
	hotseat export chain --format folded -o folded 2>/dev/null
	equals "$(awk '{ sum += $NF } END { print sum }' folded)" 1000500
	equals "$(grep ';f500 ' folded)" '[cut];f493;f494;f495;f496;f497;f498;f499;f500 1'
	contains "$(grep ';f399 ' folded)" 'f1;f2;f3;'
}

@test "a file of any tool that ends within a name is cut short" {
	printf 'events: Ir\nfn=f\n1 4\nfn=ma' >cut.out
	read_json cut.out
	holds report.json '.metrics[0].total == 4 and (.quality.cut_short_reason | contains("line 4"))'
}

@test "a file without its last line of totals is cut short" {
	needs_valgrind
	head -n 2000 "$BATS_FILE_TMPDIR/plain.out" >cut.out
	read_json cut.out
	holds report.json '.metrics[0].total > 0 and (.quality.cut_short_reason | contains("line 2,000"))'
}
