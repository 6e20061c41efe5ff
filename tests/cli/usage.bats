#!/usr/bin/env bats

load common

@test "every command in the overview has help with an example" {
	run -0 hotseat --help
	contains "$output" "Usage: hotseat COMMAND"
	mapfile -t names < <(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' <<<"$output")
	contains "${names[*]}" "build cc predict trace"
	for name in "${names[@]}"; do
		run -0 hotseat "$name" --help
		contains "$output" "Usage: hotseat $name"
		contains "$output" "Example"
	done
}

@test "an unknown command is a usage error that stays text" {
	run -2 hotseat $'\e[2Jtrase'
	contains "$output" "unknown command '\\x1b[2Jtrase'"
	contains "$output" "hotseat --help"
}

@test "a mistyped command, verb, option or choice gets a suggestion, and nothing is run" {
	while IFS='|' read -r expected arguments suggestion; do
		# shellcheck disable=SC2086 # several words
		run "-$expected" hotseat $arguments
		contains "$output" "did you mean $suggestion?"
	done <<-'END'
		2|reprot|`hotseat report`
		2|version|`hotseat --version`
		2|accel strat|start
		2|accel --chek x|check
		2|report --tre|--tree
		2|report -json|--json
		2|report --sort totla|total
		2|export x --format foldde -o y|folded
		2|predict --fromat list x|--format
		125|record --dur 3 -- touch ran|--duration
		125|record -output x -- touch ran|--output
		125|count --cachesim -- touch ran|--cache-sim
		125|count --d1 32K,8,64 -- touch ran|--D1
	END
	equals "$(ls)" ""
	run -2 hotseat report --bogus
	contains "$output" 'see `hotseat report --help`'
}

@test "a mistake is 125 for a command that runs a program, and otherwise 2" {
	for command in build cc trace record count causal sched; do
		run -125 hotseat "$command" --bogus -- true
		run -125 hotseat "$command"
	done
	for command in predict accel report export diff train eval doctor; do
		run -2 hotseat "$command" --bogus
	done
}

@test "a value that is missing, empty or misplaced makes no file" {
	while IFS='|' read -r arguments message; do
		for command in trace record count causal sched; do
			# shellcheck disable=SC2086 # several words
			run -125 hotseat "$command" $arguments -- touch ran
			contains "$output" "$message"
		done
	done <<-'END'
		-o|-o needs a value
		-o --quiet|-o needs a value
		-o --debug-dir=.|-o needs a value
		-o -ofile|-o needs a value
		--output=|the value of --output is empty
		-o -|cannot go to standard output
		--quiet=yes|--quiet takes no value
		--debug-dir absent|cannot use --debug-dir absent
	END
	run -125 hotseat causal -p 4242 -- touch ran
	contains "$output" "cannot attach"
	equals "$(ls)" ""
}

@test "an option is written in any of the usual ways, and ends before the program's own" {
	hotseat count -qo a.hot true
	hotseat count -qob.hot -- true
	hotseat count --quiet --output=c.hot true
	equals "$(hotseat count -q -o d.hot echo -o x --help)" "-o x --help"
	equals "$(echo *)" "a.hot b.hot c.hot d.hot"
	cp a.hot ./-a.hot
	equals "$(hotseat report a.hot --top=1)" "$(hotseat report --top 1 -- -a.hot)"
	equals "$(hotseat help accel start)" "$(hotseat accel start -h)"
}

@test "an option that would be passed over says so" {
	local kept=$FIXTURES/compatibility/0.1.0
	run -2 hotseat report --callers main --callers visit "$kept/record.hot"
	contains "$output" "--callers can be given only once"
	run -0 hotseat report --json --top 1 "$kept/record.hot"
	contains "$output" "--top has no effect with --json"
	run -0 hotseat count -q --no-inherit -- true
	contains "$output" "--no-inherit has no effect without"
	run -0 hotseat trace -q --fixed --budget 1% -f main -- true
	contains "$output" "--budget has no effect with --fixed"
}

# on_terminal COLUMNS COMMAND...: what it prints on a terminal of that width.
on_terminal() {
	script -qec "stty cols $1; $(printf '%q ' "${@:2}")" /dev/null </dev/null | tr -d '\r'
}

@test "help and reports fit a narrow terminal, but a page does not depend on it" {
	local kept=$FIXTURES/compatibility/0.1.0
	(($(hotseat report "$kept/trace.hot" | wc -L) > 80))
	for profile in trace record count causal job; do
		text=$(on_terminal 80 hotseat report "$kept/$profile.hot")
		contains "$text" " of "
		equals "$(grep '.\{81\}' <<<"$text")" ""
	done
	help=$(on_terminal 80 hotseat trace --help)
	equals "$(grep '.\{81\}' <<<"$help")" ""
	equals "$(tr -d ' \n' <<<"$help")" "$(hotseat trace --help | tr -d ' \n')"
	on_terminal 60 hotseat report "$kept/sched.hot" --html narrow.html
	hotseat report "$kept/sched.hot" --html plain.html
	cmp narrow.html plain.html
}

@test "an error has colour only on a terminal that wants it" {
	unset NO_COLOR
	contains "$(TERM=xterm on_terminal 80 hotseat bogus)" $'\e['
	lacks "$(TERM=xterm NO_COLOR=1 on_terminal 80 hotseat bogus)" $'\e['
	lacks "$(TERM=dumb on_terminal 80 hotseat bogus)" $'\e['
	lacks "$(TERM=xterm hotseat bogus 2>&1)" $'\e['
}

@test "source that has moved is found by --source-dir, in text and in JSON" {
	local count=$FIXTURES/compatibility/0.1.0/count.hot
	mkdir moved
	seq -f 'text of line %g' 99 >moved/subject.c
	touch -d 2000-01-01 moved/subject.c
	run -0 hotseat report --source visit "$count"
	contains "$output" "--source-dir"
	for view in --source --disassembly; do
		contains "$(hotseat report "$view" visit --source-dir moved "$count")" "text of line 29"
	done
	hotseat report --json --source visit --source-dir moved "$count" >out.json
	holds out.json '.source.files[0].lines[] | .text == "text of line \(.line)"'
	run -2 hotseat report --source-dir moved "$count"
}

@test "a saved prediction is reported alone too, and named by the commands that cannot read it" {
	hotseat predict --json -o predicted.json "$FIXTURES/compatibility/sieve.c"
	hotseat report --json predicted.json >out.json
	holds out.json "[.functions[].predicted] | add - 1 | fabs < 1e-3"
	run -1 hotseat diff predicted.json predicted.json
	contains "$output" "predicted.json is a prediction"
}

@test "a long call shows its seconds on a terminal" {
	hotseat cc gcc -O2 "$FIXTURES/compatibility/sieve.c" -o sieve
	mkfifo labels.tsv
	TERM=xterm script -qefc 'hotseat eval sieve labels.tsv' shown </dev/null >/dev/null 3>&- &
	local has_shown=yes
	wait_until grep -qs 'scoring (. s)' shown || has_shown=no
	printf 'symbol\tself\nmain\t1\n' >labels.tsv
	wait $!
	equals "$has_shown" yes
	contains "$(<shown)" $'\e[KShare of the measured time'
}

@test "output that cannot be written is a failure" {
	run -1 bash -c 'hotseat --version >/dev/full'
	contains "$output" "No space left"
}
