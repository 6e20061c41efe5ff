#!/usr/bin/env bats
# Callgrind's format, checked by its readers; and the other exports of a count.

load common
load count
load report

setup_file() {
	build_counted_programs
}

# annotated FILE FUNCTION [OPTION]: the first figure that callgrind_annotate gives the function,
# and any warnings.
annotated() {
	callgrind_annotate --auto=no --threshold=100 "${@:3}" "$1" 2>warnings |
		awk -v name=":$2 " '!found && index($0 " ", name) {gsub(",", "", $1); print $1; found = 1}'
	cat warnings
}

@test "callgrind_annotate gives a count's own and inclusive costs, with recursion counted once" {
	count_into a "$RECURSION"
	hotseat export a.hot --format callgrind -o a.out
	for name in main direct pong dispatch; do
		equals "$(annotated a.out "$name")" "$(jq "$(of "$name") | .self.instructions" a.json)"
		equals "$(annotated a.out "$name" --inclusive=yes)" "$(jq "$(of "$name") | .total.instructions" a.json)"
	done
	equals "$(grep ^totals: a.out)" "totals: $(jq '.metrics[0].total' a.json)"
}

@test "the export has Callgrind's own count at every address of the program" {
	count_into a "$KNOWN"
	hotseat export a.hot --format callgrind -o ours.out
	PYTHONPATH=$PROJECT/bench python3 -B - "$KNOWN" <<-END
		import subprocess, sys
		from pathlib import Path
		from callgrind_file import callgrind_argv, compare, read_costs
		subprocess.run([*callgrind_argv("theirs.out"), sys.argv[1]], check=True)
		ours, theirs = (read_costs(Path(name)).own["Ir"] for name in ("ours.out", "theirs.out"))
		agreement = compare(ours, theirs, "known")
		assert agreement.places > 50 and not agreement.differing, agreement
	END
}

@test "KCachegrind reads the export without complaint" {
	type kcachegrind dbus-run-session &>/dev/null || skip "needs kcachegrind and dbus-daemon"
	count_into a "$KNOWN" 1000 family
	hotseat export a.hot --format callgrind -o a.out
	# It complains of this line, which also shows that it has read the others.
	echo "fn=(999999)" >>a.out
	cat >open.sh <<-'END'
		kcachegrind a.out &
		for _ in $(seq 600); do grep -q Selected log && break; sleep 0.1; done
		kill $!
	END
	HOME=$PWD QT_QPA_PLATFORM=offscreen dbus-run-session sh open.sh >log 2>&1 3>&-
	contains "$(cat log)" "Undefined compressed function index 999999"
	equals "$(grep ^Loading log | grep -vc ": $(wc -l <a.out) :")" 0
}

@test "a trace and a recording export their times and calls" {
	known_script | write_profile t.hot app
	hotseat export t.hot --format callgrind -o t.out
	hotseat report --json t.hot >t.json
	equals "$(annotated t.out dot)" "$(jq "$(of dot) | .self[\"wall-time\"]" t.json)"
	equals "$(annotated t.out main --inclusive=yes)" "$(jq "$(of main) | .total[\"wall-time\"]" t.json)"

	printf '%s\n' 'module|/opt/app|' 'function|main|/m.c|1' 'function|f|/m.c|5' 'function|g|/m.c|9' \
		'thread|1|1|app' 'sample|0|0|7|0:2 1:6 2:10 1:7' 'sample|0|0|3|0:3' | write_profile --record r.hot app
	run -0 hotseat export r.hot --format callgrind -o r.out
	contains "$output" "its calls are numbers of samples"
	equals "$(annotated r.out f --inclusive=yes)" 7000000
	equals "$(annotated r.out main)" 3000000
}

@test "folded stacks and flame graphs of a count keep own costs, and say that paths are estimated" {
	count_into a "$KNOWN" 50000
	run -0 hotseat export a.hot --format folded -o a.folded
	contains "$output" "the paths are estimated"
	equals "$(awk '{sum += $NF} END {print sum}' a.folded)" "$(jq '.metrics[0].total' a.json)"
	grep -q ';main;thrice;spin 300003$' a.folded
	grep -q ';main;once;spin 100001$' a.folded

	run -0 hotseat export a.hot --format svg -o a.svg
	contains "$output" "the paths are estimated"
	contains "$(cat a.svg)" "estimated"
	run -1 hotseat export a.hot --format chrome -o a.trace
	contains "$output" "is a count, which has no timeline"
}
