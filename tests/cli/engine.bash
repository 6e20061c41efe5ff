# shellcheck shell=bash
# What the tests of programs' behaviour under `hotseat count` share. They leave the last run's report
# in report.json.

export SOURCES=$FIXTURES/engine
# What one call of the fixtures' spin(1000) takes.
export SPIN=2001

# build NAME [FLAG...]: compiles a fixture for all the tests of a file.
build() {
	gcc -O1 -g -D_GNU_SOURCE "$SOURCES/$1.c" -o "$BATS_FILE_TMPDIR/$1" "${@:2}"
}

# counted ARGUMENT...: runs `hotseat count` under the command in $runner, if that is set. Leaves
# counted.out, counted.err and $counted_status.
counted() {
	counted_status=0
	# shellcheck disable=SC2086 # the words of the command
	${runner:-} hotseat count -o run.hot "$@" >counted.out 2>counted.err || counted_status=$?
	cat counted.err
	hotseat report --json run.hot >report.json 2>report.err || true
}

# as_native COMMAND...: it prints the same when counted, and ends the same way.
as_native() {
	local native_status=0
	"$@" >native.out || native_status=$?
	counted -- "$@"
	equals "$counted_status" "$native_status"
	diff native.out counted.out
}

# plays NAME SCENE...: each scene passes, natively and counted, with the same output.
plays() {
	for scene in "${@:2}"; do
		echo "scene $scene"
		as_native "$(program "$1")" "$scene"
		equals "$counted_status" 0
	done
}

# instructions_are FUNCTION COUNT
instructions_are() {
	equals "$(jq "[.functions[] | select(.name == \"$1\") | .self.instructions] | add" report.json)" "$2"
}
