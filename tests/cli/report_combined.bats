#!/usr/bin/env bats
# Profiles of different kinds in one table.

load common
load report
load page

# The simulated program: `second` is hot, and only `first` holds it up.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$TOOLS/simulate_causal" barrier causal.hot
	write_profile --record record.hot barrier <<-END
		module|/app|ab
		function|first|app.c|1
		function|second|app.c|10
		function|small|app.c|20
		thread|1|1|app
		sample|0|0|500|0:2
		sample|0|0|400|1:11
		sample|0|0|100|0:3 2:21i
	END
	printf '%s\n' 'events: Ir' ob=/app fl=app.c fn=first '2 300' fn=second '11 700' >count.out
	cat >predict.json <<-END
		{"version": 1, "kind": "predict", "functions": [
		 {"name": "second", "module_path": "/app", "file": "app.c", "self": {"share": 0.75}},
		 {"name": "first", "module_path": "/app", "file": "app.c", "self": {"share": 0.25}}]}
	END
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/*.{hot,out,json} .
}

@test "four kinds share a table, which flags what is hot but not worth fixing" {
	run -0 hotseat report causal.hot count.out record.hot predict.json
	contains "$(flowing "$output")" "predicted sampled exact causal function source 75.0% 40.0% 70.0%"
	contains "$(flowing "$output")" "second app.c:10 hot, but not worth fixing"
	contains "$output" "first is worth fixing"
	contains "$output" "small (inlined)"
	contains "$output" "exact: count.out (Callgrind profile), 1,000 Ir"
	lacks "$output" warning

	hotseat report --json causal.hot count.out record.hot predict.json >out.json
	holds out.json '.kind == "combined" and [.metrics[].basis] == ["sampled", "exact", "predicted"]'
	holds out.json '[.functions[] | [.name, .predicted, .sampled, .exact, .flag]] == [
		["first", 0.25, 0.5, 0.3, "worth-fixing"],
		["second", 0.75, 0.4, 0.7, "hot-not-worth-fixing"], ["small", null, 0.1, null, null]]'
	# The other thread takes over at 800 of 1,000 us.
	holds out.json '.functions[0].causal | .speedup == 0.5 and (.gain.value - 0.2 | fabs) < 0.04'
}

@test "the page has the table, and holds predictions against compiled functions" {
	page causal.hot record.hot predict.json
	holds data.json '[.profiles[].kind] == ["record", "causal", "predict"]'
	holds data.json '.combined.rows[1] | .name == "second" and .flag == "hot-not-worth-fixing"'
	holds data.json '[.profiles[2].prediction.rows[].measured] == [0.6, 0.4]'
	contains "$findings" "fix: \`second\` is hot, but not worth fixing"
	lacks "$findings" "Start with"
}

@test "without experiments nothing is flagged, and files of one kind add up" {
	hotseat report --json record.hot count.out record.hot >out.json
	holds out.json '.metrics[0].total == 2e9 and (.profiles | length) == 2'
	holds out.json '.functions[] | .flag == null and .causal == null'
	contains "$(hotseat report record.hot count.out)" "add a profile of \`hotseat causal\`"
	run -2 hotseat report --tree record.hot count.out
}

@test "Coz's lines are found in the functions of another profile" {
	hotseat export causal.hot --format coz -o profile.coz
	hotseat report --json record.hot profile.coz >out.json
	holds out.json '[.functions[].name] == ["first", "second", "small"]'
	holds out.json '.functions[0].causal | .line == 2 and .gain.value > 0.15'
}

@test "namesakes stay apart, and stacks without modules still match" {
	printf '%s\n' 'module|/app|ab' 'function|init|a.c|1' 'function|init|b.c|1' 'thread|1|1|app' \
		'sample|0|0|30|0' 'sample|0|0|10|1' | write_profile --record twins.hot
	printf '%s\n' 'events: Ir' ob=/app fl=/src/b.c fn=init '1 9' fl=/src/a.c fn=init '1 1' >twins.out
	hotseat report --json twins.hot twins.out >out.json
	holds out.json '[.functions[] | [.sampled, .exact]] == [[0.75, 0.1], [0.25, 0.9]]'

	printf 'main;first 1\nmain;second 3\n' >stacks.folded
	hotseat report --json stacks.folded count.out >out.json
	holds out.json '.functions[0] | [.name, .sampled, .exact] == ["second", 0.75, 0.7]'
}

@test "profiles of other programs, builds or arguments get a warning" {
	local module command expected
	while IFS=, read -r module command expected; do
		# shellcheck disable=SC2086
		printf '%s\n' "module|$module" 'function|f' 'thread|1|1|app' '0|1|0' '0|2|leave' |
			write_profile trace.hot $command
		contains "$(hotseat report record.hot trace.hot)" "warning: the recording and the trace $expected"
	done <<-END
		/other|cd,barrier,seem to be of different programs
		/app|cd,barrier,are of different builds
		/app|ab,barrier 10,had different arguments
	END
}

@test "a prediction reads the same with CRLF and a byte-order mark, and a bad one is refused" {
	hotseat report --json predict.json record.hot | jq .functions >plain.json
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' predict.json
	hotseat report --json predict.json record.hot | jq .functions | cmp - plain.json
	sed -i 's/0.25/25/' predict.json
	run -1 hotseat report predict.json record.hot
	contains "$output" "function 2 lacks a name, or a share from 0 to 1"
	truncate -s 80 predict.json
	run -1 hotseat report predict.json record.hot
	contains "$output" "cannot read the prediction predict.json: line 2"
}

@test "a traced caller's time does not put it above the hot functions that it calls" {
	printf '%s\n' 'module|/app|ab' 'function|main|app.c|30' 'thread|1|1|app' '0|1|0' '0|9|leave' |
		write_profile trace.hot barrier
	run -0 hotseat report record.hot trace.hot
	equals "$(grep -oE '(first|second|small|main) ' <<<"$output" | tr -d '\n')" "first second small main "
}

@test "escape codes in names, metrics and files do not reach the terminal" {
	local name=$'f\e[2J'
	printf 'events: %s\nob=%s\nfl=%s\nfn=%s\n1 5\n' "$name"{,,,} >"$name.out"
	run -0 hotseat report record.hot "$name.out"
	contains "$output" 'f\x1b[2J'
	lacks "$output" $'\e'
}
