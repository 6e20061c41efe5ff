# shellcheck shell=bash
# Programs whose counts are known, for the tests of count, diff and the Callgrind export.

# Builds them once for a test file. `known N` spends 4 * (2N + 1) instructions in spin().
build_counted_programs() {
	export KNOWN=$BATS_FILE_TMPDIR/known RECURSION=$BATS_FILE_TMPDIR/recursion
	gcc -O1 -g -pthread "$FIXTURES/count/known.c" -o "$KNOWN"
	gcc -O1 -g "$FIXTURES/count/recursion.c" -o "$RECURSION"
}

# count_into NAME COMMAND...: writes NAME.hot, and its report as NAME.json.
count_into() {
	local name=$1
	shift
	hotseat count -q -o "$name.hot" -- "$@" >"$name.out"
	hotseat report --json "$name.hot" >"$name.json"
}

# of NAME: the start of a jq filter for the row of that function.
of() {
	printf '.functions[] | select(.name == "%s")' "$1"
}
