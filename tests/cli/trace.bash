# shellcheck shell=bash
# What the tests of `hotseat trace` share. They leave the last trace's report in report.json.

export SOURCES=$FIXTURES/trace

# each_build C|C++ FUNCTION: calls FUNCTION with each way to compile as its arguments.
# A stock build has no patch points, so its prologues have to be moved.
each_build() {
	local gnu=gcc llvm=clang-19
	[[ $1 == C ]] || gnu=g++ llvm=clang++-19
	local build
	for build in "$gnu -O0" "$gnu -O2" "$llvm -O0" "$llvm -O2" \
		"hotseat cc $gnu -O2" "hotseat cc $llvm -O2"; do
		echo "with $build"
		# shellcheck disable=SC2086 # the words of the command
		"$2" $build
	done
}

read_report() {
	hotseat report --json --tree "${1:-trace.hot}" >report.json 2>report.err
}

# adapted OPTION... -- COMMAND...: leaves traced.out, traced.err and $traced_status.
adapted() {
	traced_status=0
	hotseat trace -o trace.hot "$@" >traced.out 2>traced.err || traced_status=$?
	cat traced.err
	((traced_status != 125))
	read_report
}

# traced OPTION... -- COMMAND...: the same, with exactly the functions that were chosen.
traced() {
	adapted --fixed --no-samples "$@"
}

# traced_like_plain OPTION... -- COMMAND...: the output and status must be those of a plain run.
traced_like_plain() {
	traced "$@"
	while [[ $1 != -- ]]; do shift; done
	shift
	local plain_status=0
	"$@" >plain.out || plain_status=$?
	equals "$traced_status" "$plain_status"
	[[ -s plain.out ]]
	cmp plain.out traced.out
}

# calls_are NAME=COUNT...
calls_are() {
	local pair
	for pair; do
		equals "${pair%=*}=$(jq --arg name "${pair%=*}" \
			'[.functions[] | select(.name == $name) | .calls] | add' report.json)" "$pair"
	done
}

# row_holds NAME JQ_CONDITION
row_holds() {
	holds report.json "[.functions[] | select(.name == \"$1\")] | length == 1 and (.[0] | $2)"
}

# Every call has a start and an end that were really seen.
nothing_is_lost() {
	holds report.json '.quality | .lost == 0 and .abandoned_calls == 0 and .open_calls == 0
		and .unreliable_threads == 0 and .untimed_calls == 0 and .warnings == []'
}

# callers_are NAME 'CALLER...': the functions that NAME appears under in the tree, sorted.
callers_are() {
	equals "$(jq -r --arg name "$1" '.tree as $tree | [$tree[] | select(.name == $name)
		| if .parent then $tree[.parent].name else "-" end] | unique | join(" ")' report.json)" "$2"
}
