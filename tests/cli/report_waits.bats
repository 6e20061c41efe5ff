#!/usr/bin/env bats

load common
load report
load job

# waits EXPECTED: the job's waits, as [kind, call, ms], in that order.
waits() {
	hotseat report --json job >report.json 2>messages
	holds report.json "[.parallel.waits[] | [.kind, .call, .waiting_ns / 1e6]] == $1"
}

# causes EXPECTED: as [name, rank, ms, indirect ms].
causes() {
	holds report.json "[.parallel.causes[] | [.name, .rank, .waiting_ns / 1e6, .indirect_ns / 1e6]]
		== $1"
}

@test "a late sender is put down to the function that took it longer" {
	late_sender_job
	waits '[["late_sender", "MPI_Recv", 80]]'
	causes '[["solve", 1, 80, 0]]'
	holds report.json '.parallel.communication.matrix ==
		[{from: 1, to: 0, messages: 1, bytes: 800, late_sender_ns: 80e6}]'
	holds report.json '.parallel.efficiency | .load_balance == 0.6 and .runtime_ns == 101e6
		and (.communication - 100 / 101 | fabs) < 1e-6'
	holds report.json '.parallel.functions[] | select(.name == "solve") | .self["wall-time"] ==
		{least: 20e6, mean: 60e6, greatest: 100e6, least_rank: 0, greatest_rank: 1}'
	holds report.json '[.ranks[] | [.state, .useful_ns, .waiting_ns.total, .caused_ns]] ==
		[["complete", 20e6, 80e6, 0], ["complete", 100e6, 0, 80e6]] and [.threads[].rank] == [0, 1]'
	run hotseat report job
	contains "$output" "waited for each other for 80.0 ms in all, 39.6% of their time. The main cause \
is solve on rank 1, with 100% of that: it takes 80.0 ms longer there than on the median rank."
}

@test "a wait that is caused by a wait is followed to its root" {
	{ call solve 1 61 && call pack 61 71 && call Send 71 71 'send 0 1 0 8'; } | write_rank 0 3
	{ call pack 1 11 && call Recv 11 71 'receive 0 0 0 8' && call pack 71 91 &&
		call Send 91 91 'send 0 2 0 8'; } | write_rank 1 3
	{ call pack 1 11 && call Recv 11 91 'receive 0 1 0 8'; } | write_rank 2 3
	waits '[["late_sender", "MPI_Recv", 140]]'
	causes '[["solve", 0, 120, 60], ["pack", 1, 20, 0]]'
}

@test "only what ranks did since they last met is compared" {
	# Over the whole run the two spend the same time in each function.
	{ call solve 1 51 && call Barrier 51 52 "collective 0 $BARRIER -1" &&
		call Barrier 52 103 "collective 0 $BARRIER -1"; } | write_rank 0 2
	{ call Barrier 1 52 "collective 0 $BARRIER -1" && call solve 52 102 &&
		call Barrier 102 103 "collective 0 $BARRIER -1"; } | write_rank 1 2
	waits '[["barrier", "MPI_Barrier", 100]]'
	causes '[["solve", 0, 50, 0], ["solve", 1, 50, 0]]'
}

@test "a call that waits for several messages waits for the last" {
	{ call Irecv 1 1 'post 0 1 0 0 1' && call Irecv 1 1 'post 0 2 0 0 2' &&
		call Wait 1 71 'receive 0 1 0 8 1' 'receive 0 2 0 8 2'; } | write_rank 0 3
	{ call pack 1 31 && call Send 31 31 'send 0 0 0 8'; } | write_rank 1 3
	{ call solve 1 71 && call Send 71 71 'send 0 0 0 8'; } | write_rank 2 3
	waits '[["late_sender", "MPI_Wait", 70]]'
	causes '[["solve", 2, 70, 0]]'
}

@test "receives match in the order of posting, with wildcards and without the cancelled" {
	{ call Irecv 1 1 'post 0 1 4 0 9' && call Irecv 1 1 'post 0 -1 -1 0 1' &&
		call Irecv 1 1 'post 0 1 4 0 2' && call Wait 1 1 'cancel 9' &&
		call Wait 1 42 'receive 0 1 4 200 2' && call Wait 42 42 'receive 0 1 4 100 1' &&
		call Recv 42 42 'receive 0 1 3 50'; } | write_rank 0 2
	{ call Send 1 1 'send 0 0 3 50' && call solve 1 11 && call Send 11 11 'send 0 0 4 100' &&
		call solve 11 41 && call Send 41 41 'send 0 0 4 200'; } | write_rank 1 2
	waits '[["late_sender", "MPI_Wait", 40]]'
	holds report.json '.parallel.communication | .messages == 3 and .resized_messages == 0
		and .unmatched_sends + .unmatched_receives == 0'
}

@test "a probe waits in place of the receive, and a send for a late receiver" {
	{ call Probe 1 32 'probe 0 1 0 8' && call Recv 32 32 'receive 0 1 0 8' &&
		call pack 32 52 && call Recv 52 53 'receive 0 1 1 9000'; } | write_rank 0 2
	{ call solve 1 31 && call Send 31 32 'send 0 0 0 8' && call Isend 32 32 'send 0 0 1 9000 1' &&
		call Wait 32 53 'complete 1'; } | write_rank 1 2
	waits '[["late_sender", "MPI_Probe", 30], ["late_receiver", "MPI_Wait", 20]]'
	holds report.json '[.parallel.causes[:2][] | [.name, .rank]] == [["solve", 1], ["pack", 0]]'
}

@test "in each kind of collective only those wait that must" {
	local rank
	for rank in 0 1 2; do
		local ready=$((1 + 10 * rank)) next=$((100 + 3 * rank))
		{
			call solve 1 "$ready" && call Bcast "$ready" 30 "collective 0 $BCAST 1 0 8"
			call pack 30 "$next" && call Reduce "$next" 110 "collective 0 $REDUCE 1 8 8"
			call Iallreduce $((200 + 2 * rank)) 205 "collective 0 $ALLREDUCE -1 8 8 1"
			call Wait 205 205 'complete 1'
			call Iallreduce $((300 + 20 * rank)) $((300 + 20 * rank)) "collective 0 $ALLREDUCE -1 8 8 2"
			call Wait $((300 + 20 * rank)) 340 'complete 2'
			call Finalize $((400 + 7 * rank)) 420
		} | write_rank "$rank" 3
	done
	waits '[["n_to_n", "MPI_Wait", 60], ["finalize", "MPI_Finalize", 21],
		["late_broadcast", "MPI_Bcast", 10], ["late_receiver", "MPI_Bcast", 10],
		["late_receiver", "MPI_Reduce", 3], ["early_reduce", "MPI_Reduce", 3]]'
	holds report.json '.parallel.communication | .collectives == 4 and .incomplete_collectives == 0'
}

@test "peers are ranks in their communicator, which may join two groups" {
	groups_job
	waits '[["late_sender", "MPI_Recv", 29]]'
	holds report.json '[.parallel.communication.matrix[] | [.from, .to, .bytes, .late_sender_ns]] ==
		[[1, 0, 16, 19e6], [2, 0, 8, 10e6]]'
}

@test "the first wait for another thread of a rank is blamed on no function" {
	{ call solve 1 41 && call Send 41 41 'send 0 1 0 8'; } | write_rank 0 2
	{ echo 'thread|7|8|receiver' && THREAD=1 call Recv 5 41 'receive 0 0 0 8'; } | write_rank 1 2
	waits '[["late_sender", "MPI_Recv", 36]]'
	holds report.json '[.parallel.causes[].name] == ["[other threads]"]'
	contains "$(hotseat report job)" "threads that did not initialise MPI"
}

@test "a cause's excess is over the median rank, however many threads call MPI" {
	idle_helper() {
		echo 'thread|7|8|helper' && THREAD=1 call Send 2 2 "send 0 $1 1 8" &&
			THREAD=1 call Recv 3 3 "receive 0 $1 1 8"
	}
	{ call solve 1 31 && call Recv 31 41 'receive 0 1 0 8' && idle_helper 1; } | write_rank 0 2
	{ call solve 1 41 && call Send 41 41 'send 0 0 0 8' && idle_helper 0; } | write_rank 1 2
	waits '[["late_sender", "MPI_Recv", 10]]'
	holds report.json '[.parallel.causes[] | [.name, .rank, .excess_ns]] == [["solve", 1, 10e6]]'
}

@test "a request may be posted in one thread and completed in another" {
	{ echo 'thread|7|8|progress' && THREAD=1 call Wait 5 41 'receive 0 1 0 8 1' &&
		call Irecv 2 2 'post 0 1 0 0 1'; } | write_rank 0 2
	{ call solve 1 41 && call Send 41 41 'send 0 0 0 8'; } | write_rank 1 2
	waits '[["late_sender", "MPI_Wait", 36]]'
	holds report.json '.parallel.communication | .unmatched_sends + .unmatched_receives == 0'
}

# sampled_job SAMPLES: rank 1 is 800 ms late in solve, and has that many more samples in helper.
sampled_job() {
	{ call solve 1 201 && call Barrier 201 1001 "collective 0 $BARRIER -1" &&
		printf '%s\n' 'sample|0|1|100|0 2' 'sample|0|1|100|0 2 3' 'sample|0|1|800|0 12'; } |
		write_rank 0 2
	{ call solve 1 1001 && call Barrier 1001 1001 "collective 0 $BARRIER -1" &&
		printf '%s\n' 'sample|0|1|110|0 2' "sample|0|1|$((100 + $1))|0 2 3" \
			"sample|0|1|$((790 - $1))|0 12"; } | write_rank 1 2
}

@test "samples name the untraced function behind a delay, as far as they account for it" {
	sampled_job 780
	waits '[["barrier", "MPI_Barrier", 800]]'
	causes '[["helper", 1, 800, 0]]'
	holds report.json '.parallel.causes[0].basis == "sampled"'
	contains "$(hotseat report job 2>&1)" "helper on rank 1, with 100% of that (named by samples)"

	sampled_job 200
	waits '[["barrier", "MPI_Barrier", 800]]'
	causes '[["solve", 1, 600, 0], ["helper", 1, 200, 0]]'

	sampled_job 20
	waits '[["barrier", "MPI_Barrier", 800]]'
	causes '[["solve", 1, 800, 0]]'
}

@test "the body and the closing barrier of a parallel region are one cause with it" {
	# The functions that follow those of every rank.
	local region=17 body=18 closing=19
	{ call Barrier 1 61 "collective 0 $BARRIER -1"; } | write_rank 0 2
	{
		printf '%s\n' 'function|relax:6 [omp parallel]' 'of-function|region|omp-parallel' \
			'function|relax:6 [omp body]' 'function|relax:6 [omp closing barrier]' \
			"0|1000000|$region" "0|11000000|$body" '0|31000000|leave' \
			"0|31000000|$closing" '0|61000000|leave' '0|61000000|leave'
		call Barrier 61 61 "collective 0 $BARRIER -1"
	} | write_rank 1 2
	waits '[["barrier", "MPI_Barrier", 60]]'
	causes '[["relax:6 [omp parallel]", 1, 60, 0]]'
}

@test "a planted delay is found through noise, and on clocks with offset and drift" {
	local clocks truth
	for clocks in hosts=1 'hosts=4 offset=70000000 drift=40'; do
		rm -rf job
		# shellcheck disable=SC2086 # These are several words.
		read -r _ truth < <(generate_job job 12 400 slow=7 delay=100000 jitter=10000 $clocks)
		hotseat report --json job >report.json
		holds report.json "(.parallel.waiting_ns.total / $truth - 1 | fabs) < 0.02"
		holds report.json '.parallel.causes[0] | .name == "relax" and .rank == 7
			and (.excess_ns / 40e6 - 1 | fabs) < 0.02 and .indirect_ns > 0'
		holds report.json '.parallel | .causes[0].waiting_ns > 0.9 * .waiting_ns.total
			and ([.causes[].waiting_ns] | add) / .waiting_ns.total > 0.999999
			and .communication.backward_messages == 0'
	done
	contains "$(hotseat report job)" "4 clocks were aligned"
}

@test "the waiting of a long job is exact, though its log goes to a temporary file" {
	local truth
	read -r _ truth < <(generate_job job 4 50000 cells=0 slow=1 jitter=300000)
	hotseat report --json job >report.json
	holds report.json ".parallel.waiting_ns.total == $truth"
	TMPDIR=$PWD/none run -1 hotseat report job
	contains "$output" "set TMPDIR"
}
