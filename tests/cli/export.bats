#!/usr/bin/env bats

load common
load report

# checked_export PROFILE: writes out.json, and what a strict reader finds in it to seen.json.
checked_export() {
	hotseat export "$1" --format chrome -o out.json 2>messages
	"$BATS_TEST_DIRNAME/../tools/check_chrome.py" out.json >seen.json
}

@test "every call is exported at its place, to the nanosecond" {
	known_script | write_profile a.hot
	checked_export a.hot
	holds seen.json '[.calls[] | [.name, .tid, .depth, .start, .duration]] == [
		["main", 10, 0, 1000000, 10000000], ["solve", 10, 1, 1500000, 6500000],
		["dot", 11, 0, 2000001, 3000000], ["solve", 10, 2, 2500000, 4500000],
		["dot", 10, 3, 4000000, 2000000], ["[hotseat]", 10, 1, 9000000, 1000000]]'
	holds seen.json '.process_name == ["app"] and (.thread_name | sort) == ["app", "worker"]'
	contains "$(<messages)" "wrote 5 calls to out.json"
}

@test "times keep their nanoseconds at the very start and after a year" {
	printf '%s\n' 'module|m' 'function|f' 'thread|1|1' '0|7|0' '0|31536000000000009|leave' |
		write_profile a.hot
	checked_export a.hot
	contains "$(<seen.json)" '"start": 7, "duration": 31536000000000002'
}

@test "calls that cover the same time keep their nesting" {
	printf '%s\n' 'module|m' 'function|outer' 'function|inner' 'thread|1|1' \
		'0|5|0' '0|5|1' '0|9|leave' '0|9|leave' '0|9|1' '0|12|leave' | write_profile a.hot
	checked_export a.hot
	holds seen.json '[.calls[] | [.name, .depth]] == [["outer", 0], ["inner", 1], ["inner", 0]]'
}

@test "any bytes in names give valid JSON" {
	local odd=$'operator"" _\\\t\033[2J\xff\xc0\xaf é'
	printf '%s\n' 'module|m' "function|$odd" "thread|1|1|$odd" '0|1|0' '0|1|leave' |
		write_profile a.hot "$odd"
	checked_export a.hot
	holds seen.json '[.calls[0].name, .thread_name[0]] | unique ==
		["operator\"\" _\\\t\u001b[2J\ufffd\ufffd\ufffd é"]'
}

@test "a cut profile is exported with its open calls closed, and says so" {
	known_script | sed 's/^flush$/cut/' | write_profile a.hot
	checked_export a.hot
	holds seen.json '[.calls[] | select(.end == "cut short") | .name] == ["main", "solve", "dot"]'
	holds out.json '.otherData.cut_short_reason | contains("no end marker")'
	contains "$(<messages)" "cut short"
	contains "$(<messages)" "3 calls still open"
}

@test "threads with one id get tracks of their own" {
	printf '%s\n' 'module|m' 'function|f' 'thread|1|1' 'thread|1|1' '0|2|0' '1|1|0' '0|6|unwind' \
		'1|4|abandon' | write_profile a.hot
	checked_export a.hot
	holds seen.json '[.calls[] | [.depth, .end]] == [[0, "estimated"], [0, "unwound"]]'
	contains "$(<messages)" "1 thread given a new id"
}

@test "what the export lacks is named" {
	{ known_script && printf '%s\n' 'of-function|untimed_calls|7' 'run|lost_events|9' \
		'of-thread|unreliable|why'; } | write_profile a.hot
	checked_export a.hot
	contains "$(<messages)" "7 calls left out"
	contains "$(<messages)" "9 events lost"
	holds seen.json '.thread_name | index("worker [unreliable]")'
}

@test "a failed export leaves the old file and no draft" {
	known_script | write_profile a.hot
	echo precious >out.json
	echo "not a profile at all" >bad.hot
	run -1 hotseat export bad.hot --format chrome -o out.json
	run -1 prlimit --fsize=100 hotseat export a.hot --format chrome -o out.json
	contains "$output" "cannot write"
	equals "$(cat out.json*)" precious
}

has_draft_open() {
	find "/proc/$1/fd" -lname "$PWD/out/*" | grep -q .
}

@test "an export that is interrupted or killed leaves the old file and no draft" {
	known_script | sed 's/^flush$/cut/' | write_profile a.hot
	mkdir out
	echo precious >out/a.json
	mkfifo slow.hot
	for signal in 15 9; do
		hotseat export slow.hot --format chrome -o out/a.json 3>&- &
		{
			cat a.hot
			wait_until has_draft_open $!
			kill "-$signal" $!
		} >slow.hot
		local status=0
		wait $! || status=$?
		equals "$status" $((128 + signal))
		equals "$(cat out/*)" precious
	done
}

@test "the profile itself is not overwritten" {
	known_script | write_profile a.hot
	ln -s a.hot link
	run -1 hotseat export a.hot --format chrome -o link
	contains "$output" "is the profile itself"
	hotseat report a.hot
}

@test "the export can go to standard output, and through a link" {
	known_script | write_profile a.hot
	touch real.json
	ln -s real.json link.json
	hotseat export a.hot --format chrome -o link.json
	[[ -L link.json ]]
	hotseat export a.hot --format chrome -o - | cmp - real.json
}

@test "mistakes in the arguments are explained" {
	run -2 hotseat export a.hot -o out.json
	contains "$output" "--format callgrind, chrome"
	run -2 hotseat export a.hot --format bitmap -o out.json
	contains "$output" "pprof or svg, not 'bitmap'"
	run -2 hotseat export a.hot --format chrome
	contains "$output" "-o FILE"
	run -2 hotseat export --format chrome -o out.json
	contains "$output" "takes one profile"
}
