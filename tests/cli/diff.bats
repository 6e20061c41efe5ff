#!/usr/bin/env bats
# hotseat diff, on every kind of profile.

load common
load count
load report

setup_file() {
	build_counted_programs
}

# recording OUT SAMPLES_OF_F SAMPLES_OF_G [LINE...]
recording() {
	printf '%s\n' 'module|/opt/app|ab' 'function|f|a.c|1' 'function|g|a.c|9' 'thread|1|1|app' \
		"sample|0|0|$2|0" "sample|0|0|$3|1" "${@:4}" | write_profile --record "$1" app
}

@test "two counts differ by exactly the work that was added" {
	count_into old "$KNOWN" 10000
	count_into new "$KNOWN" 20000
	hotseat diff --json old.hot new.hot >d.json
	holds d.json '.kind == "diff" and .metrics[0].change == 80000'
	holds d.json '.functions[0] | .name == "spin" and .old == 80004 and .new == 160004 and .change == 80000'
	holds d.json '.functions[1:] | all(.change == 0)'
	holds d.json '.differing_conditions == [{"name": "arguments", "old": "10000", "new": "20000"}]'
	run -0 hotseat diff old.hot new.hot
	[[ $output =~ 80,004\ +160,004\ +\+80,000\ +\+100.00%\ +0\ +spin ]]

	run -3 hotseat diff --fail-above 1% old.hot new.hot
	contains "$output" "is above the limit of 1%"
	run -0 hotseat diff --fail-above 100% old.hot new.hot
	run -0 hotseat diff --fail-above 0% new.hot old.hot
	run -0 hotseat diff --fail-above 0% old.hot old.hot
	contains "$output" "No function changed"
}

@test "functions match across builds with other names, folders and lines" {
	mkdir there
	(echo; cat "$FIXTURES/count/known.c") >there/known.c
	gcc -O1 -g -pthread there/known.c -o there/renamed
	count_into old "$KNOWN"
	count_into new there/renamed
	hotseat diff --json old.hot new.hot >d.json
	holds d.json "[$(of thrice) | [.change, .calls, .old_calls, .line]] == [[0, 1, 1, 23]]"
}

@test "code without names is one row where the builds differ" {
	gcc -O1 -s -pthread "$FIXTURES/count/known.c" -o old
	gcc -O2 -s -pthread "$FIXTURES/count/known.c" -o new
	count_into old ./old
	count_into new ./new
	hotseat diff --json old.hot new.hot >d.json
	holds d.json "$(of '[code without names]') | select(.module == \"new\") | .old > 8004 and .new > 8004"
	holds d.json '.functions | all(.name | test("^(old|new)[+]") | not)'
}

@test "a run that crashed or counted nothing does not pass the gate for being cheap" {
	count_into old "$KNOWN" 1000
	run -137 hotseat count -o new.hot -- "$KNOWN" 10 kill
	run -1 hotseat diff --fail-above 1% old.hot new.hot
	contains "$output" "new.hot is cut short"
	contains "$output" "exit status: 0 -> 137"

	run hotseat count --toggle-collect on_signal -o idle.hot -- "$KNOWN" 1000
	run -1 hotseat diff --fail-above 1% old.hot idle.hot
	contains "$output" "idle.hot has measured nothing"

	run -7 hotseat count -o failed.hot -- "$KNOWN" 10 fail
	run -1 hotseat diff --fail-above 1% old.hot failed.hot
	contains "$output" "failed with another exit status"
	ulimit -c 0
	run -0 hotseat count -o child.hot -- sh -c "'$KNOWN' 10 crash; true"
	contains "$output" "a signal ended 1 child process"
	run -1 hotseat diff --fail-above 1000% old.hot child.hot
	contains "$output" "more children ended by a signal"
}

@test "another processor is flagged" {
	count_into old "$KNOWN"
	hotseat count -q --native-cpu -o new.hot -- "$KNOWN" >new.out
	run -0 hotseat diff old.hot new.hot
	contains "$output" "processor: fixed -> native"
}

@test "changes within sampling noise are marked, and come last" {
	recording old.hot 10000 100
	recording new.hot 10150 200 'run|sampler|ptrace'
	hotseat diff --json old.hot new.hot >d.json
	holds d.json '[.functions[] | [.name, .change, .within_noise]] == [["g", 100e6, false], ["f", 150e6, true]]'
	holds d.json '.metrics[0] | .within_noise and .change_estimate.low < 0 and .change_estimate.high > 250e6'
	run -3 hotseat diff --fail-above 1% old.hot new.hot
	contains "$output" "~ f"
	lacks "$output" "~ g"
	contains "$output" "it is within sampling noise"
	contains "$output" "sampler: none -> ptrace"
}

@test "traces compare their times and calls, and mark what only one has traced" {
	known_script | write_profile old.hot app
	known_script | sed 's/^1|5000001|leave/1|6000001|leave/; s/^function|solve|/function|other|/' | write_profile new.hot app
	hotseat diff --json old.hot new.hot >d.json
	holds d.json '.metrics[0] | .name == "wall-time" and .change == 1000000'
	holds d.json "$(of dot) | .change == 1000000 and .comparable and .calls == 2"
	holds d.json "$(of solve) | .new == 0 and (.comparable | not) and .calls == null"
	run -0 hotseat diff old.hot new.hot
	contains "$output" "? solve"
}

@test "mistakes are explained" {
	count_into count "$KNOWN"
	recording record.hot 1 1
	run -1 hotseat diff count.hot record.hot
	contains "$output" "no metric in common"
	run -2 hotseat diff --metric cycles count.hot count.hot
	run -2 hotseat diff count.hot
	for limit in 1 -1% % 1e3% nan%; do
		run -2 hotseat diff --fail-above "$limit" count.hot count.hot
	done
	run -1 hotseat diff count.hot absent.hot
}

@test "the JSON sums the quality of both sides, and is the same beside a page" {
	for kind in trace record count sched; do
		profile=$FIXTURES/compatibility/0.1.0/$kind.hot
		hotseat diff --json "$profile" "$profile" >diff.json
		holds diff.json ".quality.samples == 2 * $(hotseat report --json "$profile" | jq .quality.samples)"
		hotseat diff --json --html page.html "$profile" "$profile" | cmp - diff.json
	done
	holds diff.json ".sched.old.cpu_s - $(hotseat report --json "$profile" | jq .sched.cpu_s) | fabs < 1e-9"
}

@test "a missing rank, or a run whose end was not seen, does not pass for being cheap" {
	mkdir old new
	for rank in 0 1; do
		recording old/rank-$rank.hot 100 100 "run|rank|$rank" 'run|rank_count|2' 'run|job|j'
	done
	cp old/rank-0.hot new
	run -0 hotseat diff --fail-above 1% old old
	run -1 hotseat diff --fail-above 1% old new
	contains "$output" "new has only 1 of 2 ranks"

	recording whole.hot 100 100 'run|exit_status|0'
	recording part.hot 10 10
	run -1 hotseat diff --fail-above 1% whole.hot part.hot
	contains "$output" "was not measured to its end"
}

@test "the figures of one rank's scheduling do not pass for the job's" {
	for rank in 0 1; do
		HOTSEAT_JOB=j PMI_RANK=$rank PMI_SIZE=2 hotseat sched -q -o job -- sleep 0.05
	done
	run -0 hotseat diff job job
	contains "$output" "these are only samples"
	hotseat diff --json job job >d.json
	holds d.json 'has("sched") | not'
	hotseat diff --json job/rank-0.hot job/rank-1.hot >d.json
	holds d.json '.sched.old.switches > 0'
}

@test "a count of a job says in its JSON which ranks are missing" {
	HOTSEAT_JOB=j PMI_RANK=0 PMI_SIZE=2 hotseat count -q -o job -- true
	hotseat report --json job >report.json
	holds report.json '.quality.warnings | any(startswith("rank 1: missing"))'
}

@test "a count that leaves a process running does not pass for being cheap" {
	mkfifo gate
	hotseat count -q -o old.hot -- sh -c 'true & wait'
	hotseat count -q -o new.hot -- sh -c '(echo >gate; read -r line <gate) & read -r line <gate' 3>&-
	echo >gate
	run -1 hotseat diff --fail-above 1000% old.hot new.hot
	contains "$output" "was not measured to its end"
}

@test "counts of other parts or simulations are not added up, and other builds with a warning" {
	hotseat count -q -o plain.hot -- "$KNOWN" 10
	hotseat count -q -o part.hot --toggle-collect spin -- "$KNOWN" 10
	hotseat count -q -o caches.hot --cache-sim -- "$KNOWN" 10
	for other in part caches; do
		run -1 hotseat report plain.hot $other.hot
		contains "$output" "cannot be added"
	done
	contains "$(hotseat report part.hot part.hot)" "Counted only within spin, in 2 files"

	recording one.hot 1 1
	printf '%s\n' 'module|/opt/app|cd' 'function|f|a.c|1' 'thread|1|1|app' 'sample|0|0|1|0' |
		write_profile --record other.hot app
	contains "$(hotseat report one.hot other.hot)" "different builds of /opt/app"
}
