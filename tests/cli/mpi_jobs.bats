#!/usr/bin/env bats
# Ranks, their directory, their clocks and their failures.

load common
load trace
load mpi

# rank_run SETTING... [-- OPTION...]: traces a trivial program as a launcher would start it.
rank_run() {
	[[ -e app ]] || echo 'int main(void) { return 0; }' | gcc -x c - -o app
	local settings=()
	while (($#)) && [[ $1 != -- ]]; do settings+=("$1") && shift; done
	env "${settings[@]}" hotseat trace --fixed --no-samples -f main "${@:2}" -- ./app
}

listing() {
	find . -name '*.hot' -type f | sort | xargs
}

@test "each launcher's variables give a directory with a file a rank" {
	rank_run PMI_RANK=0 PMI_SIZE=2 -- -o /dev/null
	for rank in 1 0; do
		rank_run OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=a \
			SLURM_PROCID=0 SLURM_STEP_ID=$rank SLURM_NTASKS=9 -- -o ompi
		rank_run PMI_RANK=$rank PMI_SIZE=2 -- -o pmi/
		rank_run PMIX_RANK=$rank PMIX_NAMESPACE=a SLURM_NTASKS=2 -- -o pmix
		rank_run SLURM_PROCID=$rank SLURM_NTASKS=2 SLURM_JOB_ID=5 SLURM_STEP_ID=0
		rank_run SLURM_PROCID=$rank SLURM_NTASKS=2 SLURM_JOB_ID=5 -- -o stepless
	done
	for job in ompi pmi pmix stepless app.trace.hot; do
		equals "$(cd $job && listing)" "./rank-0.hot ./rank-1.hot"
		read_report $job
		holds report.json '.parallel.size == 2 and [.ranks[].state] == ["complete", "complete"]'
	done
}

@test "a batch script, a single task and nonsense are no parallel job" {
	rank_run SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=5 SLURM_JOB_NODELIST=n1 -- -o batch.hot
	rank_run SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967290 -- -o interactive.hot
	rank_run SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_ID=3 -- -o one.hot
	rank_run PMI_RANK=5 PMI_SIZE=2 -- -o beyond.hot
	rank_run PMI_RANK=../x PMI_SIZE=2 -- -o word.hot
	equals "$(listing)" "./batch.hot ./beyond.hot ./interactive.hot ./one.hot ./word.hot"
}

@test "later and simultaneous jobs leave earlier files alone, and each speaks once" {
	rank_run A=1 -- -q
	before=$(cksum app.trace.hot)
	pids=()
	for rank in 0 1 2; do
		for step in 1 2; do
			rank_run SLURM_PROCID=$rank SLURM_NTASKS=3 SLURM_STEP_ID=$step 2>>said &
			pids+=($!)
		done
	done
	wait "${pids[@]}"
	for rank in 1 0; do rank_run SLURM_PROCID=$rank SLURM_NTASKS=2 SLURM_STEP_ID=1 2>>said; done
	for rank in 0 1; do rank_run SLURM_PROCID=$rank SLURM_NTASKS=2 SLURM_STEP_ID=1 2>>said; done

	equals "$(cksum app.trace.hot)" "$before"
	for job in 2:3 3:3 4:2 5:2; do
		read_report "app.trace.${job%:*}.hot"
		holds report.json "[.ranks[] | select(.state == \"complete\")] | length == ${job#*:}"
		equals "$(grep -c "see .hotseat report app.trace.${job%:*}.hot" said)" 1
	done
	equals "$(jq -r .parallel.size report.json) $(grep -vc 'no MPI calls' said)" "2 4"
}

@test "a nameless job does not join one from long ago" {
	rank_run PMI_RANK=0 PMI_SIZE=2 -- -o job
	touch -d '1 hour ago' job/.job
	rank_run PMI_RANK=1 PMI_SIZE=2 -- -o job
	equals "$(listing)" "./job.2/rank-1.hot ./job/rank-0.hot"
}

@test "the ranks of a crowded host have smaller buffers" {
	# A block of 16 buffers is one shared mapping.
	# shellcheck disable=SC2016 # for the shell that the program starts
	echo '#include <stdlib.h>
		int main(void) { return system("cat /proc/$PPID/smaps"); }' | gcc -x c - -o app
	block_sizes() { rank_run "$@" -- -q | grep -A1 SYSV | awk '$1 == "Size:" { print $2 }'; }
	block_sizes PMI_RANK=0 PMI_SIZE=128 MPI_LOCALNRANKS=4 | grep -x 16384
	block_sizes PMI_RANK=0 PMI_SIZE=128 'SLURM_STEP_TASKS_PER_NODE=32(x2),64' | grep -x 4096
}

@test "a run of one process steps aside for a job's directory" {
	mkdir true.count.hot true.count.2.hot
	run -0 hotseat count -- true
	contains "$output" "writing true.count.3.hot"
	hotseat count -q -- true
	[[ -s true.count.3.hot && -s true.count.3.hot.old ]]
	run -125 hotseat count -o true.count.hot -- true
}

@test "a directory that cannot be written is refused before the program runs" {
	run -125 rank_run PMI_RANK=0 PMI_SIZE=2 -- -o missing/job
	contains "$output" "cannot write missing/job"
	run -125 rank_run PMI_RANK=0 PMI_SIZE=2 -- -o .
	contains "$output" "a directory for this job alone"
}

@test "real launchers' reruns are told apart, and record writes a file a rank too" {
	check() {
		launch 2 hotseat record -- true
		launch 2 hotseat record -- true
		equals "$(listing)" "$(echo ./true.record.{2.,}hot/rank-{0,1}.hot)"
		[[ $(<true.record.hot/.job) != "$(<true.record.2.hot/.job)" ]]
	}
	each_mpi check
}

@test "a killed rank is named, and every rank keeps what it had done" {
	check() {
		mpi_build scenes
		traced_job 2 ./scenes kill
		# MPICH 4.2's launcher often ends with 0 here, also without hotseat.
		[[ $MPI == mpich ]] || ((job_status != 0))
		holds report.json '.ranks[1] | .signal == 9 and .state != "complete"'
		holds report.json '.parallel.communication | .messages == 4 and .unmatched_receives == 0'
		contains "$(hotseat report job)" "rank 1"
		contains "$(<job.err)" "hotseat report job"
	}
	each_mpi check
}

@test "MPI_Abort leaves every rank's messages, and is named" {
	check() {
		mpi_build scenes
		traced_job 2 ./scenes abort
		((job_status != 0))
		holds report.json '.parallel.communication.messages == 4'
		holds report.json '.ranks[1].cause | contains("MPI_Abort")'
	}
	each_mpi check
}

@test "a job with only one rank under hotseat ends, and the report names the other" {
	check() {
		mpi_build scenes
		# Debian's Open MPI 5.0.7 crashes on any `mpirun A : B`, so a shell tells the ranks apart.
		# shellcheck disable=SC2016
		launch 2 sh -c '[ "${OMPI_COMM_WORLD_RANK-$PMI_RANK}" = 0 ] && exec "$@"
			exec hotseat trace -f main -o job -- "$@"' sh ./scenes plain
		read_report job
		holds report.json '[.ranks[].state] == ["missing", "complete"]'
	}
	each_mpi check
}

@test "a launcher's signal reaches the program once" {
	cat >counter.c <<-END
		#include <signal.h>
		#include <stdio.h>
		#include <unistd.h>
		int main(void)
		{
			sigset_t set;
			sigemptyset(&set);
			sigaddset(&set, SIGUSR1);
			sigprocmask(SIG_BLOCK, &set, 0);
			// A copy from hotseat would merge with the first, if it came at once.
			kill(getppid(), SIGSTOP);
			puts("ready");
			fflush(stdout);
			int count = sigwaitinfo(&set, 0) > 0;
			kill(getppid(), SIGCONT);
			while (sigtimedwait(&set, 0, &(struct timespec){0, 300000000}) > 0)
				count++;
			printf("%d\n", count);
		}
	END
	gcc counter.c -o counter
	mpirun.openmpi --oversubscribe -n 2 hotseat trace --no-samples -f main -- ./counter >out </dev/null &
	both_are_ready() { [[ $(xargs <out) == "ready ready" ]]; }
	wait_until both_are_ready
	kill -USR1 $!
	wait $!
	equals "$(xargs <out)" "ready ready 1 1"
}

@test "hosts' clocks that are off and drift are aligned, so that no message runs backwards" {
	grep -qw tsc /sys/devices/system/clocksource/*/available_clocksource ||
		skip "drift is injected into the calibration of a time-stamp counter, and there is none"
	mpi_build scenes
	gcc -shared -fPIC "$MPI_SOURCES/other_host.c" -o other_host.so
	launch 3 env LD_PRELOAD="$PWD/other_host.so" ASAN_OPTIONS=verify_asan_link_order=0 \
		hotseat trace --fixed --no-samples -f main -o job -- ./scenes ring
	job_status=$?
	read_report job
	all_matched 153 612
	holds report.json '.parallel.clocks | .count == 3 and .unordered == 0
		and .offset_ns > 5.5e9 and .offset_ns < 6.5e9'
	# A barrier's wait would be seconds if the clocks were taken at their word.
	holds report.json '.parallel | .waiting_ns.total <= .time_ns'
}

@test "a planted imbalance is found, with its function and rank" {
	hotseat build -- mpicc.openmpi -O2 -g "$PROJECT/bench/programs/planted_imbalance.c" -o planted
	launch 2 hotseat trace --top 100% -o job -- ./planted 1 >own_times
	read_report job
	excess_ns=$(awk '{ sum += $1 ? $2 : -$2 } END { print sum * 1e9 }' own_times)
	holds report.json "[.parallel.causes[] | select(.name == \"refine_mesh\")][0]
		| .rank == 1 and (.excess_ns / $excess_ns - 1 | fabs) < 0.1"
}

@test "a stock binary's MPI calls are traced with no samples and no function named" {
	mpi_build scenes
	launch 2 hotseat trace --no-samples -o job -- ./scenes plain
	read_report job
	holds report.json '.parallel.communication | .messages > 0 and .unmatched_sends == 0'
}

@test "a function of a stock binary that sleeps is named as the cause of waiting" {
	mpi_build napper -O2
	launch 2 hotseat trace -o job -- ./napper
	read_report job
	holds report.json '[.parallel.causes[] | select(.name == "read_input")][0]
		| .rank == 1 and .basis == "sampled" and .excess_ns > 500e6'
	# Sleep is no CPU time.
	row_holds read_input '.total["cpu-time"] < 100e6'
}

@test "ranks and later runs share one prediction, which a rebuild or damage renews" {
	export XDG_CACHE_HOME=$PWD/cache
	# A copy of hotseat, whose reader of IR counts its runs.
	mkdir -p own/bin own/lib/hotseat
	cp "$BUILD_TREE/bin/hotseat" own/bin
	ln -s "$BUILD_TREE"/lib/hotseat/* own/lib/hotseat
	rm own/lib/hotseat/hotseat-llvm
	printf '#!/bin/sh\necho >>"%s/runs"\nexec "%s" "$@"\n' "$PWD" \
		"$BUILD_TREE/lib/hotseat/hotseat-llvm" >own/lib/hotseat/hotseat-llvm
	chmod +x own/lib/hotseat/hotseat-llvm
	hotseat cc gcc -O2 -g "$FIXTURES/predict/solver.c" -lm -o solver
	selection() {
		own/bin/hotseat trace --fixed --no-samples -q -o "$1" --top 3 -- ./solver 20 2 >/dev/null
	}
	predictions_are() { equals "$(wc -l <runs)" "$1"; }
	rows() { hotseat report --json "$1" | jq -S '[.functions[] | del(.self, .total, .mean, .worst,
		.id)] | sort_by(.name)'; }

	pids=()
	for rank in 0 1 2 3; do
		PMI_RANK=$rank PMI_SIZE=4 selection job &
		pids+=($!)
	done
	wait "${pids[@]}"
	selection cached.hot
	predictions_are 1
	HOTSEAT_CACHE=off selection fresh.hot
	predictions_are 2
	contains "$(rows fresh.hot)" solver.c
	equals "$(rows cached.hot)" "$(rows fresh.hot)"

	truncate -s -3 cache/hotseat/entries/*
	selection cached.hot
	predictions_are 3
	hotseat cc gcc -O1 -g "$FIXTURES/predict/solver.c" -lm -o solver
	selection cached.hot
	predictions_are 4
	for _ in 1 2; do XDG_CACHE_HOME=/proc/none HOME=/proc/none TMPDIR=$PWD selection cached.hot; done
	predictions_are 5
}
