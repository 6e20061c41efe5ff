#!/usr/bin/env bats
# What the MPI wrappers record, with Open MPI and with MPICH.

load common
load trace
load mpi

@test "the wrappers' constants are those of each mpi.h" {
	check() {
		mpi_build interface -I"$PROJECT/runtime/mpi" -I"$PROJECT/src"
		launch 1 ./interface
	}
	each_mpi check
}

@test "every form of message is recorded once, with its peer, tag and size" {
	check() {
		mpi_build messages -fno-plt -Wl,-z,now
		traced_job 2 ./messages
		all_matched $((2 * 125)) $((2 * 4 * (22 * 23 / 2 + 3 * 23 + 100 * 24)))
		holds report.json '.quality.warnings == []'
		details 0 >lines
		equals "$(awk '$2 == "receive" { print $6 ":" $8 / 4 }' lines | sort -nu | xargs)" \
			"$(seq 24 | sed 's/.*/&:&/' | xargs)"
		equals "$(awk '$2 == "receive" && $6 > 8 { print $1 }' lines | uniq | xargs)" \
			"$(printf 'MPI_%s\n' Sendrecv Sendrecv_replace Wait Waitany Waitsome Test Testall \
				Testany Testsome Wait Recv Mrecv Waitall | xargs)"
		equals "$(awk '$2 == "probe" { print $1, $6 }' lines | xargs)" \
			"MPI_Probe 19 MPI_Iprobe 20 MPI_Mprobe 21 MPI_Improbe 22"
		equals "$(grep -c ' complete' lines) $(grep -c ' cancel' lines)" "119 1"
		contains "$(<lines)" "MPI_Irecv post peer -1 tag 11 bytes 0 on 0-1"
		lacks "$(<lines)" "tag 30"
		calls_are MPI_Init=2 MPI_Sendrecv=2 MPI_Ssend=2 MPI_Send=10 MPI_Startall=4
		callers_are MPI_Sendrecv main
	}
	each_mpi check
}

# volumes NAME: what each rank sent and received in all forms of that collective on the world.
volumes() {
	local rank
	for rank in 0 1 2; do
		details "$rank" | grep -i "^MPI_I\?$1\(_c\)\? collective .* on 0-2$" |
			awk '{ print $6 ">" $8 }' | uniq
	done | xargs
}

@test "collectives have their sizes, and communicators one key on all ranks" {
	check() {
		mpi_build collectives
		traced_job 3 ./collectives
		all_matched 19 $((3 * 1 + 3 * 2 + 2 * 3 + 3 * 4 + 2 * 5 + 2 * 6 + 7 + 3 * 8))
		while read -r name expected; do
			equals "$name $(volumes "$name")" "$name $expected"
		done <<-END
			Barrier 0>0 0>0 0>0
			Bcast 0>20 20>0 0>20
			Gather 8>0 8>24 8>0
			Gatherv 4>0 8>24 12>0
			Scatter 0>8 24>8 0>8
			Scatterv 0>4 24>8 0>12
			Allgather 8>24 8>24 8>24
			Allgatherv 4>24 8>24 12>24
			Alltoall 24>24 24>24 24>24
			Alltoallv 12>24 24>24 36>24
			Alltoallw 3>17 12>17 36>17
			Reduce 20>0 20>20 20>0
			Allreduce 20>20 20>20 20>20
			Reduce_scatter 24>4 24>8 24>12
			Reduce_scatter_block 24>8 24>8 24>8
			Scan 20>20 20>20 20>20
			Exscan 20>0 20>20 20>20
		END
		[[ $MPI == openmpi ]] || calls_are MPI_Allgatherv_c=3
		equals "$(details 2 | grep -c '^MPI_Wait complete')" 18
		equals "$(details 2 | awk '$2 == "receive" { print $6 ":" $10 }' | xargs)" \
			"1:0-2 2:0-2 3:2,0 4:2,1,0 6:2,1 7:0,2|1 8:0,2,1"
		contains "$(details 1)" "MPI_Bcast collective root 1 sent 0 received 9 on 1|0,2"
		contains "$(details 2)" "MPI_Bcast collective root -2 sent 9 received 0 on 0,2|1"
		# Each tag goes with one key, and each key with one tag.
		for rank in 0 1 2; do details_with_keys "$rank"; done |
			awk '$2 == "send" || $2 == "receive" { print $6, $12 }' | sort -u >keys
		equals "$(wc -l <keys) $(cut -d' ' -f2 keys | sort -u | wc -l)" "8 8"
	}
	each_mpi check
}

@test "each of Fortran's three bindings is recorded once" {
	check() {
		for binding in USE_HEADER USE_MODULE USE_F08; do
			"mpif90.$MPI" -w -fallow-argument-mismatch "-D$binding" \
				"$MPI_SOURCES/bindings.F90" -o bindings
			rm -rf job
			traced_job 2 ./bindings
			all_matched 3 $((2 * 24 + 16))
			holds report.json '.quality.warnings == []'
			calls_are MPI_Init=2 MPI_Isend=2 MPI_Recv=1 MPI_Allgather=2 MPI_Finalize=2
			contains "$(details 1)" "MPI_Allgather collective root -1 sent 16 received 32"
		done
	}
	each_mpi check
}

@test "threads may call MPI at once" {
	check() {
		mpi_build scenes
		traced_job 2 ./scenes threads
		all_matched 62 248
		calls_are MPI_Init_thread=2 MPI_Comm_dup=12
		holds report.json '(.threads | length) == 8 and .quality.warnings == []'
	}
	each_mpi check
}

@test "a loop of tests is counted exactly, takes little room, and counts as waiting" {
	mpi_build scenes
	traced_job 2 ./scenes poll
	all_matched 4 16
	calls_are MPI_Testany=300000 "MPI_Test=$(<job.out)"
	row_holds MPI_Testany '.merged_calls > 299000 and .untimed_calls == 0'
	(($(stat -c %s job/rank-0.hot) < 10000))
	holds report.json '.parallel.waits[] | select(.call == "MPI_Test")
		| .kind == "late_sender" and .waiting_ns > 0.1e9'
}

@test "one-sided calls and files are timed, and said to be no more" {
	mpi_build scenes
	traced_job 2 ./scenes uncovered
	all_matched 2 8
	equals "$(xargs <job.out)" "2 2"
	calls_are MPI_Win_fence=4 MPI_Get_accumulate=2 MPI_File_write_at_all=2
	contains "$(<job.err)" "one-sided MPI calls are timed, but"
	holds report.json '.quality.warnings | any(contains("file operations"))'
}

@test "a program's own profiling layer still runs, and nothing is counted twice" {
	mpicc.openmpi -shared -fPIC "$MPI_SOURCES/layer.c" -o layer.so
	mpi_build scenes ./layer.so
	traced_job 2 ./scenes plain
	all_matched 2 8
	equals "$(xargs <job.out)" "layer layer"
	calls_are MPI_Isend=2
}

@test "MPI is found behind a script and dlopen" {
	check() {
		mpi_build scenes -shared -fPIC
		gcc "$MPI_SOURCES/loader.c" -o loader
		printf '#!/bin/sh\n./loader ./scenes plain\n' >start
		chmod +x start
		traced_job 2 ./start
		all_matched 2 8
	}
	each_mpi check
}

@test "an exception may leave an MPI call" {
	mpicxx.openmpi "$MPI_SOURCES/throws.cc" -o throws
	traced_job 2 ./throws
	all_matched 0 0
	calls_are MPI_Send=2 MPI_Iprobe=2 MPI_Barrier=4
	callers_are MPI_Barrier main
}

@test "a program that never initialises MPI gives a trace, and is told so" {
	mpi_build scenes
	traced_job 2 ./scenes uninitialised
	equals "$job_status" 0
	calls_are main=2
	contains "$(<job.err)" "no MPI calls were recorded"
}

@test "an unknown MPI is said and left alone" {
	echo 'int PMPI_Init(void) { return 42; }' | gcc -shared -x c - -o libmpi.so
	echo 'int PMPI_Init(void); int main(void) { return PMPI_Init(); }' |
		gcc -x c - -x none ./libmpi.so -o app
	run -42 hotseat trace -f main -- ./app
	contains "$output" "an MPI library is left alone"
}
