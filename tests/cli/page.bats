#!/usr/bin/env bats
# The data in the page of report --html and diff --html, for profiles whose every figure is known.

load common
load report
load job
load page

recording() {
	seq -f 'source line %g' 40 >app.c
	touch -d '1 hour ago' app.c
	known_recording | write_profile --record app.hot ./app
}

@test "a recording's page has its functions, paths, callers, lines and findings" {
	recording
	page app.hot
	equals "$(of_profile '.functions | range(3) as $i | .label[$i], .self[0][$i] / 1e6, .total[0][$i] / 1e6')" \
		"dot 400 400 solve 300 770 memcpy 220 220"
	equals "$(of_profile '.functions | .name[1], .kind[:3][]')" "solve(int) inlined program library"
	equals "$(of_profile '.tree | range(1; 7) as $i | (.function[$i] | named), .self[0][$i] / 1e6')" \
		"main 50 solve 100 memcpy 70 solve 0 dot 400 solve 200"
	equals "$(of_profile '.edges | range(.caller | length) as $i | select(.callee[$i] | named == "memcpy") |
		(.caller[$i] | named), .value[0][$i] / 1e6')" "worker 150 solve 70"
	equals "$(of_profile '.lines | (.line | index(9)) as $i | .self[0][$i], .total[0][$i] / 1e6')" "0 600"
	contains "$findings" "time: dot (app.c:1) takes 40.0% (400 ms)."
	contains "$findings" "fix: Then solve (app.c:5): it has 37.0% of the CPU time (7.0% in the library"
	contains "$findings" "trust: The stack is cut in 30 samples (3.0%)"
	contains "$findings" "in code without a name in libc.so.6. Install libc6-dbg."
	lacks "$findings" "no sign of lost"

	page app.hot --metric off-cpu-time
	contains "$findings" "has 3.00 s of time blocked"
	page app.hot --focus worker
	holds data.json '.profiles[0].metrics[0].total == 150e6'
}

@test "a page has the source of one's own profile, unless it is told not to" {
	recording
	mv app.hot renamed.hot
	page renamed.hot
	contains "$said" "with the text of 1 source file"
	holds data.json '.profiles[0].files[0] | .problem == null and .text[0].lines[8] == "source line 9"'
	page renamed.hot --no-source
	run ! grep -q "source line 9" page.html
	holds data.json '.profiles[0].lines.line | index(9)'

	seq -f 'a longer line of a long file, number %g' 5000 >app.c
	page renamed.hot
	holds data.json '.profiles[0].files[0].text | length == 1 and (.[0].lines | length) == 31 + 12'
}

@test "another's profile gets source only from within a folder that is named" {
	mkdir -p project/src
	echo "a private line" | tee private.c project/.hidden >/dev/null
	echo "a public line" >project/src/app.c
	ln -s ../private.c project/link.c
	{
		echo 'module|/opt/app|ab12'
		printf 'function|f|%s|1\n' "$PWD/private.c" ../private.c link.c .hidden /build/src/app.c
		echo 'thread|1|1|app'
		printf 'sample|0|0|10|%s:1\n' 0 1 2 3 4
	} | write_profile --record theirs.hot
	cp theirs.hot received.hot
	printf 'events: Ir\nfl=%s\nfn=f\n1 5\n' "$PWD/private.c" >callgrind.out

	for file in received.hot callgrind.out; do
		page "$file"
		contains "$said" "--source-dir"
		run ! grep -q "a private line" page.html
	done
	lacks "$(hotseat report --source f callgrind.out)" "a private line"
	page theirs.hot received.hot
	run ! grep -q "a private line" page.html

	page received.hot --source-dir project
	equals "$(of_profile '.files[].text[].lines[]')" "a public line"
	page callgrind.out --source-dir .
	equals "$(of_profile '.files[].text[].lines[]')" "a private line"
}

@test "names and source stay text" {
	local name=$'</script><!--<img src=x onerror=f()>&\e[2J\xff'
	echo "$name" >app.c
	printf '%s\n' "module|/$name|" "function|$name|$PWD/app.c|1" "thread|1|1|$name" "run|warnings|$name" \
		"metric|$name|$name" 'sample|0|0|1|0:1' | write_profile --record app.hot "</title>$name"
	page app.hot
	holds data.json '.profiles[0].files[0].text[0].lines[0] | startswith("</script><!--<img")'
	run ! grep -q $'<img\|\e' page.html
}

@test "a trace's page has every call, and its predictions" {
	known_script | write_profile app.hot ./app
	page app.hot
	equals "$(of_profile '.timeline.tracks[0].rows[] | (.function[] | named), .gap[] / 1e5, .length[] / 1e5')" \
		"main 10 100 solve 15 65 solve 25 45 dot 40 20"
	equals "$(of_profile '.timeline.tracks | .[1].name, .[0].states.own[][]')" "worker 9000000 1000000"
	equals "$(of_profile '.functions | .label[0], .calls[0], .self[0][0]')" "dot 2 5000000"
	holds data.json '.profiles[0].prediction.rows[] | select(.name == "solve") |
		.predicted == 0.5 and .measured == 4.5 / 12'

	page app.hot --timeline 5ms-7.5ms
	equals "$(of_profile '.timeline.tracks[0].rows[] | .gap[] / 1e5, .length[] / 1e5')" "50 25 50 25 50 20 50 10"
	run -2 hotseat report app.hot --html page.html --timeline 1s-
	contains "$output" "no call lies in the part"
}

@test "threads have the states of their innermost calls" {
	write_profile app.hot <<-END
		module|/opt/app|ab12
		function|poll
		function|barrier
		of-function|region|omp-barrier
		module|/lib/libc.so.6|cd34
		function|__nanosleep
		thread|1|1|app
		0|10|0
		0|20|2
		0|50|leave
		0|60|1
		0|70|0
		0|75|leave
		0|90|leave
		0|99|leave
	END
	page app.hot
	holds data.json '.profiles[0].timeline.tracks[0].states ==
		{barrier: {gap: [60, 5], length: [10, 15]}, blocked: {gap: [20], length: [30]}}'
}

@test "a job's page has its ranks on one axis, with messages and waits" {
	local events waiting_ns
	read -r events waiting_ns < <(generate_job job 4 50 slow=2 hosts=2 offset=5000000)
	((events > 0))
	page job
	hotseat report --json job >report.json
	contains "$findings" "The main cause is relax on rank 2"
	equals "$(of_profile '.timeline.tracks[].rank, .job.causes[0].rank')" "0 1 2 3 2"
	holds data.json '.profiles[0].timeline.messages | .total == 400 and (.length_ns | length == 400 and min >= 0)'
	equals "$(of_profile '.job.matrix.messages | add')" 400
	equals "$(of_profile '[.timeline.tracks[].states.waiting.length[]?] | add')" \
		"$(jq .parallel.waiting_ns.total report.json)"
	holds data.json "[.profiles[0].job.ranks[].waiting_ns] | add / $waiting_ns | . > 0.9 and . < 1.1"

	local sent
	sent=$(of_profile '.timeline.messages.send_ns[] | select(. >= 7e6 and . < 8e6)')
	[[ -n $sent ]]
	page job --timeline 7ms-8ms
	holds data.json '.profiles[0].timeline | .start_ns == 7e6 and .end_ns == 8e6'
	equals "$(of_profile '.timeline.messages.send_ns[] | select(. >= 7e6 and . < 8e6)')" "$sent"
}

@test "a long job's calls are merged, and all are counted" {
	generate_job job 2 12000 cells=4 >/dev/null
	page job
	holds data.json '.profiles[0] | .timeline.calls == (.functions.calls | add) and
		.timeline.merged_calls > 0 and .timeline.messages.total == 48000'
	contains "$findings" "calls are merged with their neighbours"
	contains "$findings" "shows 40,000 of the 48,000 messages"
}

@test "a page stays small with more paths and names than it has room for" {
	awk 'BEGIN { for (i = 0; i < 400; i++) long = long "x"
		for (i = 0; i < 32000; i++) print "main;f" i long ";g" i % 7 ";leaf", 1 + (i < 5) * 1000 }' >wide.folded
	page wide.folded
	holds data.json '.profiles[0] | .functions.left_out > 0 and .edges.left_out > 0 and
		.functions.label[0] == "leaf" and .functions.self[0][0] == 37000 and .inverted != null'
	contains "$findings" "The page has no room for"
}

@test "a causal profile's page has the curves of its report" {
	"$TOOLS/simulate_causal" barrier run.hot
	page run.hot
	hotseat report --json run.hot >report.json
	equals "$(of_profile '.causal.curves[0].steps[].effect.value * 1e6 | round')" \
		"$(jq -r '[.causal[0].curve[] | select(.speedup > 0) | .gain.value | 1e6 * . / (1 - .) | round] |
			join(" ")' report.json)"
	contains "$findings" "fix: Halving app.c:11 gains nothing"
	lacks "$findings" "Start with"
}

@test "a comparison's page has both runs on one tree, and marks noise" {
	recording
	known_recording | sed 's/|400|/|800|/; s/|70|/|72|/' | write_profile --record new.hot ./app
	run -3 hotseat diff --html page.html --fail-above 5% app.hot new.hot
	contains "$output" "~ memcpy"
	checked
	equals "$(of_profile '.diff as $diff | .functions | range(3) as $i |
		.label[$i], .self[1][$i] / 1e6, .self[0][$i] / 1e6, $diff.within_noise[$i]')" \
		"dot 400 800 false solve 300 300 true memcpy 220 222 true"
	holds data.json '.profiles[0].diff.old_step == 1e6'
	contains "$findings" "fix: dot rose by 400 ms (+100%), to 800 ms."
	lacks "$findings" "memcpy"
}

@test "two counts compare by their exact calls, and two traces by their trees" {
	printf 'events: Ir\nfn=main\n1 5\ncfn=f\ncalls=%s 1\n1 %s\nfn=f\n1 %s\n' 2 40 40 >old.out
	printf 'events: Ir\nfn=main\n1 5\ncfn=f\ncalls=%s 1\n1 %s\nfn=f\n1 %s\n' 3 60 60 >new.out
	hotseat diff --html page.html old.out new.out
	checked
	equals "$(of_profile '.edges | .calls[], .value[][]')" "3 60 40"
	contains "$findings" "Its calls went from 2 to 3."

	known_script | write_profile old.hot
	known_script | sed 's/^1|5000001/1|7000001/' | write_profile new.hot
	hotseat diff --html - old.hot new.hot >page.html
	checked
	contains "$findings" "dot rose by 2.00 ms"
}

@test "a page replaces no profile, and its options are checked" {
	recording
	cp app.hot other.hot
	run -1 hotseat report --html other.hot app.hot
	contains "$output" "other.hot is a profile, which the page would replace"
	run -1 hotseat diff --html other.hot app.hot app.hot
	cmp app.hot other.hot
	echo old >page.html
	run -1 hotseat report --html page.html missing.hot
	equals "$(cat page.html)" old
	run -1 hotseat report --html no/page.html app.hot
	for options in --tree --json '--metric none' '--timeline 1s-2s' '--timeline 2-1' \
		'--source-dir app.c' '--no-source --source-dir .'; do
		# shellcheck disable=SC2086
		run -2 hotseat report --html page.html $options app.hot
	done
	run -2 hotseat report --no-source app.hot
}

@test "a profile that is cut short or empty says so in its page" {
	known_recording | sed 's/^flush$/flush\ncut/' | write_profile --record cut.hot
	page cut.hot
	contains "$said" "cut short"
	contains "$findings" "trust: This recording is cut short"
	write_profile empty.hot </dev/null
	page empty.hot
	contains "$findings" "The trace has no traced time"
}
