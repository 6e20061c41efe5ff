# shellcheck shell=bash
# What the tests of the command `hotseat causal` share. They count visits and look at where samples
# fall, which a busy machine does not change. Gains are tested on simulated programs.

export SOURCES=$FIXTURES/points

# Lets go of any program that a failed test has left waiting.
teardown() {
	touch "$BATS_TEST_TMPDIR/go"
}

# compile OUTPUT [FLAG...]: builds items.c with $CC.
compile() {
	"${CC:-gcc}" -O2 -I "$PROJECT/include" "${@:2}" "$SOURCES/items.c" -o "$1"
}

# line_of WORDS FILE: the number of the line that has them as its comment.
line_of() {
	grep -n "// $1\$" "$SOURCES/$2" | cut -d : -f 1
}

# experimented ARGUMENT...: runs the command under $runner, and leaves $answer, program.out and
# report.json.
experimented() {
	local status=0
	# shellcheck disable=SC2086 # the words of the command
	${runner:-} hotseat causal "$@" >program.out 2>answer.txt || status=$?
	answer=$(<answer.txt)
	echo "$answer"
	hotseat report --json >report.json
	return "$status"
}

# has_line LIST WORDS FILE: the report's list has that line of the file.
has_line() {
	holds report.json "any(.$1[]; (.file // \"\" | endswith(\"/$3\")) and .line == $(line_of "$2" "$3"))"
}

# visits_are NAME KIND COUNT
visits_are() {
	holds report.json ".points[] | select(.name == \"$1\" and .kind == \"$2\") | .visits == $3"
}

# is_empty_for CAUSE WORDS: both the answer and the file give the cause.
is_empty_for() {
	holds report.json ".causal == [] and .quality.empty == \"$1\""
	contains "$answer" "$2"
	contains "$(hotseat report)" "$2"
}

# The program is first seen asleep when its modules have been dealt with.
is_seen_blocked() {
	[[ $(hotseat report --json | jq '.run.exit_status == null and .blocked != []') == true ]]
}

# once_ready ARGUMENT... PROGRAM: holds the program's 100 items back until then.
once_ready() {
	"$TOOLS/machine_allows" breakpoints || skip "there are no debug registers here"
	rm -f go
	experimented "$@" 100 0 go 3>&- &
	wait_until is_seen_blocked 2>/dev/null
	touch go
	wait $!
	answer=$(<answer.txt)
}
