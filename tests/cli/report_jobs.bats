#!/usr/bin/env bats

load common
load report
load job

@test "each rank that did not end well is named with its cause" {
	call Finalize 1 2 | write_rank 0 7
	printf '%s\n' "0|5000000|$(function_number Recv)" '0|9000000|abandon' 'run|signal|9' |
		write_rank 1 7
	echo 'run|signal|11' | write_rank 2 7
	echo cut | write_rank 3 7
	echo 'run|mpi_abort|42' | write_rank 4 7
	write_rank 5 7 </dev/null
	touch job/rank-6.hot
	run -0 --separate-stderr hotseat report --json job
	echo "$output" >report.json
	holds report.json '[.ranks[].state] ==
		["complete", "killed", "crashed", "cut-short", "aborted", "failed", "missing"]'
	contains "${stderr:?}" "rank 2: crashed with signal 11"
	run -0 --separate-stderr hotseat report job
	contains "$output" "rank 1: killed by signal 9 (Killed), in MPI_Recv"
	contains "$output" "rank 3: cut short: the file has no end"
	contains "$output" "rank 4: called MPI_Abort with code 42"
	contains "$output" "rank 5: exited with status 0, without MPI_Finalize"
	contains "$output" "rank 6: missing"
	contains "$output" "job/rank-6.hot is empty"
}

@test "ranks that were told to end come after the one that was killed" {
	echo 'run|signal|15' | write_rank 0 2
	echo cut | write_rank 1 2
	run -0 --separate-stderr hotseat report job
	contains "$(grep -m 1 '^warning' <<<"$output")" "rank 1: cut short"
}

@test "a missing or cut rank costs only the waits for it, and the gap is counted" {
	generate_job job 6 3000 slow=1 >/dev/null
	rm job/rank-3.hot
	truncate -s $(($(stat -c %s job/rank-5.hot) * 7 / 10)) job/rank-5.hot
	hotseat report --json job >report.json 2>messages
	holds report.json '.parallel.causes[0] | .name == "relax" and .rank == 1'
	holds report.json '.parallel.communication | .unmatched_sends > 6000 and .unmatched_receives > 6000
		and .incomplete_collectives == 600 and .backward_messages == 0'
	contains "$(<messages)" "rank 5: cut short: the chunk at byte"
	contains "$(hotseat report job 2>/dev/null)" "with no receive on record"
}

@test "no count of calls is complete while a rank is missing" {
	generate_job job 3 5 >/dev/null
	hotseat report --json job >report.json
	holds report.json '.functions[].calls_complete'
	rm job/rank-2.hot
	hotseat report --json job >report.json 2>messages
	holds report.json '.functions[].calls_complete | not'
	hotseat report --json job/rank-1.hot >report.json
	holds report.json '.functions[].calls_complete'
}

@test "the overhead of a job is a share of all its ranks' time" {
	local rank
	for rank in 0 1 2 3; do
		{ call Finalize 1 2 && printf 'run|%s\n' 'elapsed_ns|1e8' 'call_cost_ns|1e6' 'setup_ns|50'; } |
			write_rank "$rank" 4
	done
	hotseat report --json job >report.json
	holds report.json '.run.elapsed_ns == 1e8 and .trace.overhead == 0.02 and .trace.setup_ns == 50'
}

@test "lost events are said to make the waits unreliable" {
	late_sender_job
	{ call Finalize 1 2 && echo 'run|lost_events|5'; } | write_rank 1 2
	contains "$(hotseat report job)" "rank 1 lost events"
}

@test "files of different jobs are never added together" {
	late_sender_job
	JOB=second FOLDER=other late_sender_job
	known_script | write_profile plain.hot
	run -1 hotseat report job other
	contains "$output" "job/rank-0.hot and other/rank-0.hot are not from the same job"
	run -1 hotseat report job/rank-0.hot other/rank-1.hot
	run -1 hotseat report job plain.hot
	run -1 hotseat report plain.hot job
	contains "$output" "is part of a parallel job"
	run -1 hotseat report job job/rank-1.hot
	contains "$output" "are both rank 1"
	cp other/rank-1.hot job/stray.hot
	run -1 hotseat export job --format chrome -o out.json
	contains "$output" "not from the same job"
	mkdir empty
	run -1 hotseat report empty
	contains "$output" "has no *.hot file"
}

@test "the newest profile may be a job, and one of its files alone is not" {
	known_script | write_profile old.hot
	touch -d '1 hour ago' old.hot
	FOLDER=app.trace.hot late_sender_job
	touch -d '2 hours ago' app.trace.hot
	contains "$(hotseat report)" "Trace of ./app on 2 ranks"
	run -0 hotseat report app.trace.hot/rank-1.hot
	contains "$output" "this is only rank 1"
	lacks "$output" "waited"
	run -2 hotseat report --ranks old.hot
}

@test "1,024 ranks need few descriptors, and give a short report" {
	generate_job job 1024 10 slow=700 >/dev/null
	ulimit -n 32
	run -0 hotseat report job
	contains "$output" "The main cause is relax on rank 700"
	((${#lines[@]} < 60))
	run -0 hotseat report --ranks --matrix --top 3 job
	[[ ${lines[2]} == " 700 "* ]]
	contains "$output" "1,021 more ranks"
	contains "$output" "2,045 more pairs"
	hotseat export job --format otf2 -o out
	rm job/rank-{1,2,3,512}.hot
	contains "$(hotseat report job 2>&1)" "ranks 1-3,512: missing"
}

@test "a recorded job gives the imbalance and the efficiency by samples" {
	local rank
	mkdir job
	for rank in 0 1 2; do
		local extra=$((rank == 2 ? 600 : 0))
		printf '%s\n' "run|rank|$rank" 'run|rank_count|3' 'run|job|j' 'module|/opt/app' \
			'function|main' 'function|solve' 'module|/lib/libc.so.6' 'function|memcpy' \
			'module|/lib/libmpi.so.40' 'function|PMPI_Barrier' 'function|poll' 'thread|7|7|app' \
			'sample|0|0|300|0 1' "sample|0|0|$((100 + extra))|0 1 2" \
			"sample|0|0|$((850 - extra))|0 3 4" | write_profile --record "job/rank-$rank.hot" app
	done
	hotseat report --json job >report.json
	holds report.json '.parallel.efficiency | .basis == "sampled" and .load_balance == 0.6
		and .communication == 0.8'
	holds report.json '[.parallel.causes[] | [.name, .rank, .excess_ns, .waiting_ns]] ==
		[["solve", 2, 600e6, null]]'
	holds report.json '[.parallel.functions[] | [.name, .self["cpu-time"].greatest]] ==
		[["solve", 1000e6], ["PMPI_Barrier", 850e6]]'
	contains "$(hotseat report job)" "solve on rank 2: it takes 600 ms more CPU time"
	equals "$(hotseat export job --format folded -o - 2>/dev/null | grep memcpy)" \
		"main;solve;memcpy 900000000"
}

@test "in a recorded job, reading MPI's clock is the caller's work" {
	mkdir job
	for rank in 0 1; do
		printf '%s\n' "run|rank|$rank" 'run|rank_count|2' 'run|job|j' 'module|/opt/app' \
			'function|spin' 'module|/lib/libmpich.so.12' 'function|PMPI_Wtime' \
			'function|MPL_wtime' 'thread|7|7|app' "sample|0|0|$((200 + 600 * rank))|0 1 2" |
			write_profile --record "job/rank-$rank.hot" app
	done
	hotseat report --json job >report.json
	holds report.json '[.ranks[].mpi_ns] == [0, 0]
		and [.parallel.causes[] | [.name, .rank]] == [["spin", 1]]'
}

@test "in a recorded job, a thread that runs only the system's code has its time where it is spent" {
	mkdir job
	for rank in 0 1; do
		printf '%s\n' "run|rank|$rank" 'run|rank_count|2' 'run|job|j' 'module|/lib/libc.so.6' \
			'function|clone3' 'module|/lib/libgomp.so.1' 'function|gomp_barrier_wait' \
			'thread|7|7|app' 'sample|0|0|200|0 1' | write_profile --record "job/rank-$rank.hot" app
	done
	hotseat report --json job >report.json
	holds report.json '[.parallel.functions[].name] == ["gomp_barrier_wait"]'
}

@test "a trace's samples are shown and exported like a recording's" {
	{ call solve 1 11 && echo 'sample|0|1|7|0 2 3'; } | write_rank 0 1
	hotseat report --json --metric cpu-time --callers helper job/rank-0.hot >report.json 2>/dev/null
	holds report.json '[.metrics[].name] == ["cpu-time"] and .callers.rows[0].name == "solve"'
	equals "$(hotseat export job --format folded --metric cpu-time -o - 2>/dev/null)" \
		"main;solve;helper 7000000"
	contains "$(hotseat export job --format folded -o - 2>/dev/null)" "solve 10000000"
}
