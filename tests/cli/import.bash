# shellcheck shell=bash
# For the tests of other tools' formats.

# read_json FILE [OPTION...]: the report goes to report.json.
read_json() {
	hotseat report --json "$@" >report.json
}

# values KEY METRIC: "symbol=value ..." of the functions in report.json that have one, by symbol.
values() {
	jq -r --arg key "$1" --arg metric "$2" '[.functions[] | select(.[$key][$metric] != 0) |
		"\(.symbol)=\(.[$key][$metric])"] | sort | join(" ")' report.json
}

# write_pprof [--unpacked] <DESCRIPTION >FILE
write_pprof() {
	python3 "$PROJECT/tests/tools/write_pprof.py" "$@"
}
