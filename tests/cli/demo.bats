#!/usr/bin/env bats

load common

setup_file() {
	HOTSEAT_BIN=$BIN "$BATS_TEST_DIRNAME/../../scripts/demo" \
		"$BATS_FILE_TMPDIR" >"$BATS_FILE_TMPDIR/output"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "the demo shows the prediction, the trace, and how they agree" {
	contains "$(<output)" "kept the IR of 8 of 8 sources"
	contains "$(<output)" "Predicted, not measured"
	contains "$(<output)" "Trace of ./cavity"
	contains "$(<output)" "Prediction: the functions that it chose took"
}

@test "the demo starts with the predicted functions" {
	hotseat predict --json cavity >predicted.json
	hotseat report --json >traced.json
	equals "$(jq -c '[.functions[] | select(.traced_from_ns == 0 and (.standby | not) or .kept_out)
		| .name] | sort' traced.json)" \
		"$(jq -c '[.functions[] | select(.selected) | .name] | sort' predicted.json)"
	contains "$(<output)" "Functions: $(jq '[.functions[] | select(.selected)] | length' predicted.json) asked for"
	holds predicted.json '.functions | length >= 60'
	holds traced.json '.trace.hit > 0 and all(.functions[]; .calls_complete == (.measured == "traced"))'
}

@test "the example's solvers all find the same flow" {
	for solver in multigrid cg sor jacobi; do
		./cavity --cells 8 --time 2 --solver "$solver" | grep ^vortex
	done >vortices
	equals "$(uniq -c vortices | awk '{ print $1 }')" 4
}

@test "a real trace has the counts that the program itself reports" {
	hotseat trace --fixed -q -o counted.out -f flow_step -f multigrid_cycle -f poisson_solve -- \
		./cavity --cells 16 --time 1 >printed
	read -r steps cycles < <(sed -n 's/.* \([0-9]*\) steps and \([0-9]*\) .*/\1 \2/p' printed)
	hotseat report --json --tree counted.out >tree.json
	# A cycle visits grids of 16, 8, 4 and 2 cells.
	holds tree.json "[.tree[] | [.name, .depth, .calls]] == [[\"flow_step\", 0, $steps],
		[\"poisson_solve\", 1, $steps], [\"multigrid_cycle\", 2, 4 * $cycles]]"
	holds tree.json '.tree[0].total["wall-time"] == .metrics[0].total'
}

@test "the export of a real trace nests, and adds up to the report" {
	hotseat trace --fixed -q -o nested.out -f 'flow_*' -f 'poisson_*' -- ./cavity --cells 8 --time 1
	hotseat export nested.out --format chrome -o chrome.json
	"$BATS_TEST_DIRNAME/../tools/check_chrome.py" chrome.json >seen.json
	hotseat report --json nested.out >report.json
	equals "$(jq -c '[.calls[] | select(.name != "[hotseat]")] | group_by(.name) |
			map([.[0].name, length])' seen.json)" \
		"$(jq -c '[.functions[] | select(.calls > 0) | [.name, .calls]] | sort' report.json)"
	holds seen.json "([.calls[] | select(.depth == 0) | .duration] | add) ==
		$(jq '.metrics[0].total + .trace.own_ns' report.json)"
}

@test "the closing table is the report of the file" {
	hotseat trace -o closing.out -f 'flow_*' -- ./cavity --cells 8 --time 1 2>closing
	equals "$(sed 's/hotseat report --all closing.out/use --all/' closing)" \
		"$(hotseat report --top 10 closing.out)"
}
