#!/usr/bin/env bats
# The answer, the JSON and the export of simulated experiments, whose true gains are known.

load common

COZ_VIEWER=/usr/share/coz-profiler/viewer/js/profile.js

# simulated MODEL: leaves run.hot, report.json and $answer. See tests/unit/simulated_models.h.
simulated() {
	"$TOOLS/simulate_causal" "$1" run.hot
	hotseat report --json >report.json
	answer=$(hotseat report)
	echo "$answer"
}

# figures LINE JQ_FORMULA: the gain of halving a line and its bounds, as the answer spells them.
figures() {
	jq -r ".causal[] | select(.line == $1) | .curve[] | select(.speedup == 0.5) | .gain |
		map_values(100 * ($2) | round) | [.value, ([.low, .high] | sort[])] |
		\"\(.[0]) % (\(.[1]) to \(.[2]))\"" report.json
}

@test "the answer gives throughput, and names the hottest line as useless" {
	simulated barrier
	# The other thread takes over at 800 of 1,000 us.
	holds report.json '.causal[0].curve[] | select(.speedup == 0.5) | (.gain.value - 0.2 | fabs) < 0.04'
	holds report.json '.causal[-1] | .line == 11 and .verdict == "no-effect" and .point == "item"'
	holds report.json '.quality.empty == null and .busy[0].line == 11'
	contains "$answer" "halving app.c:2 gives $(figures 2 '. / (1 - .)') more throughput; it has 33 %"
	contains "$answer" "halving app.c:11 gains nothing"
	contains "$answer" "although it has 44 % of the CPU time"
	contains "$(hotseat report --top 1)" "3 more rows: use --all"
}

@test "a line whose speed-up would hurt is named" {
	simulated rival
	contains "$answer" "halving app.c:2 would hurt: $(figures 2 '. / (. - 1)') less throughput"
}

@test "a latency is given as a cut, and a function that beats its lines is named" {
	simulated latency
	contains "$answer" "halving app.c:2 gives $(figures 2 .) less latency"
	contains "$answer" "halving all of first gives"
	holds report.json '.causal_functions[0].function == "first" and .points[0].kind == "latency"'
}

@test "withheld gains are shown nowhere, and their reason is" {
	simulated sleep-beside
	holds report.json '.causal[] | .withheld == "outside-wait" and .curve == []'
	contains "$answer" "$(jq -r .quality.empty_reason report.json)"
	lacks "$answer" "halving"
	run -0 --separate-stderr hotseat export run.hot --format coz -o -
	lacks "$output" "experiment"
	contains "$stderr" "there are no curves"
}

@test "Coz's viewer computes the same gains from an export" {
	command -v node >/dev/null || skip "Node.js is not installed"
	needs_coz
	local model_and_sign model sign
	for model_and_sign in "barrier 1" "latency -1"; do
		read -r model sign <<<"$model_and_sign"
		simulated "$model"
		hotseat export run.hot --format coz -o profile.coz
		node "$PROJECT/tests/tools/read_with_coz.js" "$COZ_VIEWER" profile.coz >viewer.json
		jq -s '{ours: .[0].causal, theirs: .[1]}' report.json viewer.json >both.json
		holds both.json '(.ours | length) == 3 and (.theirs | length) == 3'
		holds both.json ".theirs as \$theirs | .ours[] | . as \$line | .curve[] | . as \$step |
			[\$theirs[] | select(.name == \"app.c:\(\$line.line)\").progress_points[0].measurements[] |
			select(.speedup == \$step.speedup).progress_speedup * $sign - \$step.gain.value] |
			length == 1 and (.[0] | fabs) < 1e-6"
	done
}
