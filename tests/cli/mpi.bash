# shellcheck shell=bash
# What the tests of parallel jobs share. $MPI is openmpi or mpich, as Debian's commands end.

export MPI_SOURCES=$FIXTURES/mpi
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# These spare Open MPI the search for networks, and its wait before it kills a failed job.
export OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_odls_base_sigkill_timeout=0
export UCX_TLS=self,sm HWLOC_COMPONENTS=-opencl,-gl
export MPI=openmpi

# each_mpi FUNCTION: calls it in a folder of its own for each MPI.
each_mpi() {
	for MPI in openmpi mpich; do
		echo "with $MPI"
		mkdir "$BATS_TEST_TMPDIR/$MPI"
		cd "$BATS_TEST_TMPDIR/$MPI" || return
		"$1"
	done
}

# mpi_build NAME [OPTION...]
mpi_build() {
	"mpicc.$MPI" -w -pthread "$MPI_SOURCES/$1.c" "${@:2}" -o "$1"
}

# launch RANKS COMMAND...
launch() {
	local options=()
	[[ $MPI == mpich ]] || options=(--oversubscribe --bind-to none)
	timeout 120 "mpirun.$MPI" "${options[@]}" -n "$@" </dev/null
}

# traced_job RANKS COMMAND...: leaves job/, job.out, job.err, $job_status and report.json.
traced_job() {
	job_status=0
	launch "$1" hotseat trace --fixed --no-samples -f main -o job -- "${@:2}" >job.out 2>job.err ||
		job_status=$?
	echo "the job ended with $job_status" && cat job.err
	read_report job
}

# details RANK: its messages and collectives, without the communicators' keys.
details() {
	details_with_keys "$1" | sed 's/ key .*//'
}

details_with_keys() {
	"$TOOLS/dump_details" "job/rank-$1.hot"
}

# all_matched MESSAGES BYTES
all_matched() {
	equals "$job_status" 0
	holds report.json ".parallel.communication | .messages == $1 and .bytes == $2
		and .unmatched_sends + .unmatched_receives + .incomplete_collectives == 0
		and .backward_messages + .resized_messages == 0"
	holds report.json '.quality | .lost + .abandoned_calls + .open_calls == 0'
}
