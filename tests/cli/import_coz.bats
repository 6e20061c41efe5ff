#!/usr/bin/env bats
# Reading both of Coz's formats.

load common
load import

COZ_VIEWER=/usr/share/coz-profiler/viewer/js/profile.js

# Line 1 is 40 % of the time between visits and 60 % of the latency. Line 2 is none of either.
# Durations are off by up to 1 %.
experiments() {
	awk 'BEGIN {
		print "startup\ttime=1"
		for (i = 0; i < 132; i++) {
			line = 1 + i % 2
			speedup = int(i / 2) % 11 / 10
			cut = line == 1 ? speedup : 0
			duration = 1e9 * (1 - 0.4 * cut) * (1 + (i * 37 % 21 - 10) / 1000)
			printf "experiment\tselected=/src/app.c:%d\tspeedup=%.2f\tduration=%d\tselected-samples=9\n", line, speedup, duration
			print "throughput-point\tname=done\tdelta=1000"
			arrivals = duration / (1 - 0.6 * cut) / 1e5
			printf "latency-point\tname=request\tarrivals=%d\tdepartures=%d\tdifference=2\n", arrivals, arrivals
			if (i == 60)
				print "runtime\ttime=5\nsamples\tlocation=/src/app.c:1\tcount=100"
		}
		print "runtime\ttime=9000\nsamples\tlocation=/src/app.c:1\tcount=300\nsamples\tlocation=/src/app.c:2\tcount=700"
	}'
}

as_json_lines() {
	jq -cR 'split("\t") | {type: .[0]} + ([.[1:][] | split("=") |
		{(.[0] | sub("-"; "_")): (.[1] | tonumber? // .)}] | add)'
}

@test "gains and their intervals hold the truth, for throughput and latency" {
	experiments >profile.coz
	read_json profile.coz
	holds report.json '[.causal[:2][] | [.line, .point, .verdict]] == [[1, "request", "helps"], [1, "done", "helps"]]'
	holds report.json '.causal[] | select(.line == 2) | .verdict == "no-effect"'
	holds report.json '.causal[] | select(.line == 1 and .point == "done").curve | length == 10 and
		all(.gain.low < 0.4 * .speedup and 0.4 * .speedup < .gain.high and .gain.high - .gain.low < 0.03)'
	holds report.json '.causal[] | select(.line == 1 and .point == "request").curve[] |
		(.gain.value - 0.6 * .speedup | fabs) < 0.001'
	contains "$(hotseat report profile.coz)" "halving app.c:1 gives 25 %"
}

@test "counts that Coz lists again are not counted again, but those of another run are" {
	{ experiments && experiments; } >profile.coz
	read_json profile.coz
	equals "$(values self distinct-samples)" "/src/app.c:1=600 /src/app.c:2=1400"
	equals "$(values self samples)" "/src/app.c:1=800 /src/app.c:2=1400"
	holds report.json '.quality.samples == 2000 and .quality.run_count == 2 and .run.elapsed_ns == 18000'
	holds report.json '.causal[0].cpu_share == 0.3'
}

@test "JSON Lines read as the older format does, with either spelling of the points" {
	experiments | hotseat report --json - >old.json
	experiments | as_json_lines | hotseat report --json - | cmp - old.json
	experiments | as_json_lines | sed 's/-point/_point/' | hotseat report --json - | cmp - old.json
}

@test "Coz's viewer has the same gains, from the export of JSON Lines" {
	command -v node >/dev/null || skip "Node.js is not installed"
	needs_coz
	experiments | as_json_lines >profile.jsonl
	read_json profile.jsonl
	hotseat export profile.jsonl --format coz -o profile.coz
	node "$PROJECT/tests/tools/read_with_coz.js" "$COZ_VIEWER" profile.coz >viewer.json
	jq -s '{ours: .[0].causal, theirs: .[1]}' report.json viewer.json >both.json
	# shellcheck disable=SC2016
	holds both.json '.theirs as $theirs | .ours[] | . as $line | .curve[] | . as $step |
		[$theirs[] | select(.name == "/src/app.c:\($line.line)").progress_points[] |
		select(.name == $line.point).measurements[] | select(.speedup == $step.speedup).progress_speedup *
		(if $line.point == "done" then 1 else -1 end) - $step.gain.value] |
		length == 1 and (.[0] | fabs) < 1e-9'
}

@test "curves go to CSV, and samples to a flame graph" {
	experiments >profile.coz
	hotseat export profile.coz --format csv -o curves.csv
	equals "$(wc -l <curves.csv)" 41
	grep -E '^"line","/src/app.c",1,"/src/app.c:1","request",0.5,0.(299|300)' curves.csv
	equals "$(hotseat export profile.coz --format folded --metric distinct-samples -o -)" \
		$'/src/app.c:1 300\n/src/app.c:2 700'
}

@test "the points of a damaged experiment do not go to the one before" {
	printf '%b\n' 'startup\ttime=1' 'experiment\tselected=a.c:1\tspeedup=0\tduration=100' \
		'throughput-point\tname=p\tdelta=5' 'experiment\tselected=a.c:1\tspeedup=?' \
		'throughput-point\tname=p\tdelta=70' \
		'experiment\tselected=a.c:1\tspeedup=0.9\tduration=18446744073709551000' \
		'throughput-point\tname=p\tdelta=900' >profile.coz
	read_json profile.coz
	holds report.json '.points[0].visits == 905 and .quality.unparsed == 2 and .quality.empty == "few-rounds"'
	holds report.json '.quality.warnings | any(contains("negative duration"))'
}

@test "a point may have no experiment that can be used" {
	printf '%b\n' 'experiment\tselected=a.c:1\tspeedup=0.9\tduration=18446744073709551000' \
		'throughput-point\tname=p\tdelta=900' >profile.coz
	read_json profile.coz
	holds report.json '.points[0].visits == 900 and .causal == []'
}
