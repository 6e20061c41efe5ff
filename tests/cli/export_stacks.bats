#!/usr/bin/env bats
# hotseat export to folded stacks and flame graphs.

load common
load report

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	known_recording | write_profile --record app.hot ./app
}

write_hostile_profile() {
	{
		known_recording
		printf 'function|%b|<b>.c|1\n' '</script>]]><x a="&;\033[2J\377\357\277\277'
		echo 'sample|0|0|500|0 6'
	} | write_profile --record hostile.hot '</svg>'
}

# boxes SVG: "row start value label" of each box, in ms, as an XML parser reads them.
boxes() {
	python3 - "$1" <<-'END'
		import sys, xml.etree.ElementTree as xml
		for box in xml.parse(sys.argv[1]).find("*[@id='boxes']"):
		    start, value = (int(box.get(f"data-{key}")) // 10**6 for key in ("start", "value"))
		    print(box.get("data-row"), start, value, box.get("data-label"), box.get("class").split()[0])
	END
}

# in_browser SVG SCRIPT: the value of SCRIPT, run after the graph's own.
in_browser() {
	{
		sed '$d' "$1"
		echo "<script><![CDATA[ document.documentElement.dataset.result = eval(\`$2\`) ]]></script></svg>"
	} >probe.svg
	chromium --headless --no-sandbox --disable-background-networking --user-data-dir=browser \
		--dump-dom "file://$PWD/probe.svg" 2>/dev/null | grep -o 'data-result="[^"]*"' | cut -d'"' -f2
}

@test "folded stacks are root first, with inlined frames and cuts" {
	run -0 --separate-stderr hotseat export app.hot --format folded -o out.txt
	equals "$(<out.txt)" "main 50000000
main;solve(int) 100000000
main;solve(int);memcpy 70000000
main;solve(int);solve(int);dot 400000000
main;solve(int);solve(int);solve(int) 200000000
worker;memcpy 150000000
[cut];libc.so.6+0x1234 30000000"
	# shellcheck disable=SC2154 # bats sets it
	contains "$stderr" "source lines stay in the profile"
	contains "$stderr" "the stack is cut in 30 samples"
}

@test "exports take a metric and filters" {
	equals "$(hotseat export app.hot --format folded --metric off-cpu-time -o -)" "main 3000000000"
	run -0 --separate-stderr hotseat export app.hot --format folded --focus memcpy --ignore main -o -
	equals "$output" "worker;memcpy 150000000"
	contains "$stderr" "left out 850 ms (85.0%)"
	run -2 hotseat export app.hot --format svg --metric cycles -o -
	run -1 hotseat export app.hot --format chrome -o -
	contains "$output" "has no timeline"
}

@test "a trace is exported through its call tree" {
	known_script | write_profile trace.hot
	equals "$(hotseat export trace.hot --format folded --focus solve -o -)" "main;solve 4500000
main;solve;dot 2000000"
}

@test "boxes stand on their callers, as wide as their totals" {
	hotseat export app.hot --format svg -o app.svg
	equals "$(boxes app.svg)" "0 0 1000 all all
1 0 820 main program
2 0 770 solve program
3 0 70 memcpy library
3 70 600 solve program
4 70 400 dot inlined
4 470 200 solve program
1 820 150 worker program
2 820 150 memcpy library
1 970 30 [cut] cut
2 970 30 libc.so.6+0x1234 library"
}

@test "any name stays text" {
	write_hostile_profile
	hotseat export hostile.hot --format svg -o hostile.svg
	contains "$(boxes hostile.svg)" '500 </script>]]><x a="&;\x1b[2J\xff'
	contains "$(hotseat export hostile.hot --format folded -o -)" 'main;</script>]]><x a="&:\x1b[2J\xff'
	[[ $(hotseat report --tree --lines --source '*script*' hostile.hot) != *$'\033'* ]]
}

@test "a wide profile keeps its widest boxes, and says so" {
	{
		known_recording
		seq 12000 | awk '{ print "function|f" $1 "||0"; print "sample|0|0|1|0 " $1 + 5 }'
	} | write_profile --record wide.hot
	run -0 hotseat export wide.hot --format svg -o wide.svg
	contains "$output" "10,000 of 12,010 paths"
	contains "$(boxes wide.svg)" "400 dot inlined"
}

@test "in a browser a click zooms, and a search counts recursion once" {
	command -v chromium >/dev/null || skip "needs chromium"
	hotseat export app.hot --format svg -o app.svg
	equals "$(in_browser app.svg '
		const box = (label) => document.querySelector("[data-label=" + label + "]");
		box("dot").dispatchEvent(new Event("click"));
		const input = document.querySelector("input");
		input.value = "solve(";
		input.dispatchEvent(new Event("input"));
		[box("dot").children[1].getAttribute("width"), getComputedStyle(box("worker")).display,
			document.getElementById("status").textContent].join()')" "98%,none,77.0% matches"
}
