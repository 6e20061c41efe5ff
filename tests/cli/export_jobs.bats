#!/usr/bin/env bats

load common
load report
load job
load trace
load mpi

# checked_archive PROFILE: writes out/, and what OTF2's own readers find in it to seen.json.
checked_archive() {
	hotseat export "$1" --format otf2 -o out 2>messages
	otf2-print -Werror out/traces.otf2 >printed
	"$BATS_TEST_DIRNAME/../tools/check_otf2.py" out/traces.otf2 >seen.json
}

checked_chrome() {
	hotseat export "$1" --format chrome -o out.json 2>messages
	"$BATS_TEST_DIRNAME/../tools/check_chrome.py" out.json >seen.json
}

@test "an archive has every call at its place" {
	known_script | write_profile a.hot
	checked_archive a.hot
	holds seen.json '[.calls[] | [.name, .thread, .depth, .start, .duration]] == [
		["main", "app 10", 0, 1000000, 10000000], ["solve", "app 10", 1, 1500000, 6500000],
		["dot", "worker 11", 0, 2000001, 3000000], ["solve", "app 10", 2, 2500000, 4500000],
		["dot", "app 10", 3, 4000000, 2000000], ["[hotseat]", "app 10", 1, 9000000, 1000000]]'
}

@test "an archive is valid with no events, with open calls and with any bytes in names" {
	printf '%s\n' 'module|m' 'function|f' | write_profile a.hot
	checked_archive a.hot
	local odd=$'\033[2J\xff é'
	printf '%s\n' 'module|m' "function|$odd" "thread|1|1|$odd" '0|1|0' '0|2|0' '0|3|unwind' cut |
		write_profile a.hot
	checked_archive a.hot
	holds seen.json '[.calls[] | [.name, .duration]] == [["\\x1b[2J\\xff é", 2], ["\\x1b[2J\\xff é", 1]]'
	contains "$(<messages)" "1 call still open"
	contains "$(<messages)" "1 call left by an exception"
}

@test "an archive has messages, collectives, counters and teams, and a place for a missing rank" {
	{ printf '%s\n' 'metric|page-faults|count' 'metric|cycles|count' 'thread|7|8|omp' \
		'run|missing_counter:cycles|no PMU' '1|1500000|2' '1|1500000|team-begin|1 1 2' \
		'1|1900000|team-end|1 1 2' '1|1900000|leave' '0|1000000|counter|2 70' \
		'0|1000000|counter|3 1' &&
		call solve 1 2 'fork 1 0 2' 'team-begin 1 0 2' 'team-end 1 0 2' 'join 1 0 2' 'counter 2 75' &&
		call Recv 2 9 'receive 0 1 5 800' && call Bcast 9 10 "collective 0 $BCAST 1 0 64"; } |
		write_rank 0 3
	{ call Isend 8 9 'send 0 0 5 800 1' && call Wait 9 9 'complete 1' &&
		call Bcast 9 10 "collective 0 $BCAST 1 128 0"; } | write_rank 1 3
	checked_archive job
	holds seen.json '.messages == [{from: "MPI Rank 1", to: "MPI Rank 0", bytes: 800, tag: 5,
		sent: 8e6, received: 9e6}]'
	holds seen.json '[.collectives[] | [.operation, .root, .sent, .received]] | sort ==
		[["BCAST", 1, 0, 64], ["BCAST", 1, 128, 0]]'
	holds seen.json '.counters == [{name: "page-faults", time: 1e6, value: 70},
		{name: "page-faults", time: 2e6, value: 75}]'
	holds seen.json '[.teams[].size] == [2, 2]'
	holds seen.json '.locations[] | select(.process == "MPI Rank 2") | .name == "[no events]"'
	contains "$(<messages)" "rank 2: missing"

	checked_chrome job
	contains "$(<messages)" "3 counter readings left out"
}

@test "an archive's messages keep their ranks in any communicator" {
	groups_job
	checked_archive job
	holds seen.json '[.messages[] | [.from, .to, .bytes]] | sort ==
		[["MPI Rank 1", "MPI Rank 0", 16], ["MPI Rank 2", "MPI Rank 0", 8]]'
}

@test "an arrow runs from the call that sends to the call that receives" {
	late_sender_job
	checked_chrome job
	holds seen.json '.arrows == [{id: 1, from: 1, tag: 5, bytes: 800,
		send: {pid: 1, in: "MPI_Send", time: 101e6},
		receive: {pid: 0, in: "MPI_Recv", time: 101999999}}]'
	holds seen.json '.process_name | sort == ["rank 0: app on node", "rank 1: app on node"]'
}

@test "no exported message arrives before it is sent, whatever the clocks said" {
	generate_job job 4 20 slow=2 jitter=30000 hosts=4 offset=90000000 drift=300 >/dev/null
	checked_archive job
	holds seen.json '.messages | length == 160'
	contains "$(<messages)" "4 clocks were aligned"
	checked_chrome job
	holds seen.json '.arrows | length == 160'
}

@test "an archive is replaced only by a whole one, and nothing else ever is" {
	late_sender_job
	hotseat export job --format otf2 -o a.otf2
	cp -r a before
	generate_job large 2 20000 >/dev/null
	run -1 bash -c 'ulimit -f 64; hotseat export large --format otf2 -o a.otf2'
	contains "$output" "cannot write a.otf2"
	diff -r a before
	otf2-print -Werror --silent a.otf2
	equals "$(echo .draft-*)" ".draft-*"

	known_script | write_profile plain.hot
	hotseat export plain.hot --format otf2 -o a.otf2
	contains "$(otf2-print a.otf2)" '"dot"'
	[[ ! -e a/1.evt ]]

	run -0 hotseat export job --format otf2 -o job.otf2
	contains "$output" "to job.otf2/traces.otf2"
	touch job.otf2/traces/notes.txt
	run -1 hotseat export job --format otf2 -o job.otf2
	contains "$output" "job.otf2/traces is in the way"
	run -1 hotseat export job --format chrome -o job/rank-1.hot
	run -2 hotseat export job --format otf2 -o -
	hotseat report job >/dev/null
}

@test "a real job's exports have the messages that its report counts" {
	local ranks_of
	for ranks_of in 2:messages 3:collectives; do
		local program=${ranks_of#*:}
		rm -rf job
		mpi_build "$program"
		traced_job "${ranks_of%:*}" "./$program"
		checked_archive job
		holds seen.json ".messages | length == $(jq .parallel.communication.messages report.json)"
	done
	holds seen.json '.collectives | length > 0'
}
