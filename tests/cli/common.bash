# shellcheck shell=bash
# Loaded by every test file. Each test runs in a folder of its own, with hotseat on the PATH.

bats_require_minimum_version 1.5.0

PROJECT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
export FIXTURES=$PROJECT/tests/fixtures
BIN=${HOTSEAT_BIN:-$PROJECT/build/bin}
export BUILD_TREE=$BIN/..
# The programs from tests/tools.
export TOOLS=$BUILD_TREE/tests
export PATH=$BIN:$PATH
unset DEBUGINFOD_URLS

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# equals ACTUAL EXPECTED
equals() {
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\nactual:   %s\n' "$2" "$1" >&2
	return 1
}

# has_part TEXT PART: also where a line is wrapped in it, as pids and times move the breaks.
has_part() {
	[[ $1 == *"$2"* || $(sed -z 's/\n */ /g' <<<"$1") == *"$2"* ]]
}

# contains TEXT PART
contains() {
	has_part "$1" "$2" && return
	printf 'expected to find: %s\nin: %s\n' "$2" "$1" >&2
	return 1
}

# lacks TEXT PART
lacks() {
	has_part "$1" "$2" || return 0
	printf 'expected not to find: %s\nin: %s\n' "$2" "$1" >&2
	return 1
}

# holds JSON_FILE JQ_CONDITION
holds() {
	# jq -e alone passes when the condition gives nothing, as after a select that finds nothing.
	[[ $(jq "[$2] | length > 0 and all" "$1") == true ]] && return
	printf 'does not hold: %s\nin: %s\n' "$2" "$(head -c 4000 "$1")" >&2
	return 1
}

# wait_until COMMAND...: polls for up to a minute.
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.02
	done
}

# program NAME: where a fixture is built for all the tests of a file.
program() {
	echo "$BATS_FILE_TMPDIR/$1"
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

needs_coz() {
	[[ -f /usr/include/coz.h ]] || skip "Coz is not installed"
}

needs_perf() {
	"$TOOLS/machine_allows" perf-events || skip "perf events are denied here"
}

# exits_with STATUS COMMAND...: unlike `run`, this works for `wait`, and leaves the streams alone.
exits_with() {
	local status=0
	"${@:2}" || status=$?
	equals "$status" "$1"
}
