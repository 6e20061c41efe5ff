# shellcheck shell=bash
# Jobs whose every figure is known, for the tests of report and export. Times are in milliseconds.

readonly WORK=(main pack solve helper)
readonly CALLS=(Init Finalize Send Recv Isend Irecv Wait Probe Barrier Bcast Reduce Allreduce
	Iallreduce)
# As src/profile/details.h numbers them.
export BARRIER=0 BCAST=1 ALLREDUCE=11 REDUCE=12

generate_job() {
	"$TOOLS/generate_job" "$@"
}

function_number() {
	local names=("${WORK[@]}" "${CALLS[@]}") i
	for i in "${!names[@]}"; do
		[[ ${names[i]} != "$1" ]] || echo "$i"
	done
}

# call NAME START END [DETAIL...]: the lines of one call, in thread $THREAD.
call() {
	local detail
	echo "${THREAD:-0}|${2}000000|$(function_number "$1")"
	for detail in "${@:4}"; do
		echo "${THREAD:-0}|${3}000000|${detail/ /|}"
	done
	echo "${THREAD:-0}|${3}000000|leave"
}

# rank_definitions RANK SIZE: `helper` is not traced, and communicator 0 has all the ranks.
rank_definitions() {
	printf '%s\n' "run|rank|$1" "run|rank_count|$2" "run|job|${JOB:-first}" 'run|clock|shared' \
		'run|host|node' 'run|cpu_count|64' 'metric|cpu-time|ns' 'module|/opt/app|ab12'
	printf 'function|%s\nof-function|patched|1\n' "${WORK[@]:0:3}"
	printf '%s\n' 'function|helper' 'module|[mpi]'
	printf 'function|MPI_%s\nof-function|region|mpi\n' "${CALLS[@]}"
	printf '%s\n' "thread|7|7|app" "communicator|0|world|0-$(($2 - 1))"
}

# write_rank RANK SIZE <LINES: job/rank-RANK.hot, with the lines after an MPI_Init that ends at 1.
write_rank() {
	mkdir -p "${FOLDER:-job}"
	{
		rank_definitions "$1" "$2"
		call Init 0 1
		cat
		echo 'run|exit_status|0'
	} | write_profile "${FOLDER:-job}/rank-$1.hot" ./app
}

# Rank 1 works for 100 ms and rank 0 for 20, before a message from 1 to 0.
late_sender_job() {
	{ call solve 1 21 && call Recv 21 102 'receive 0 1 5 800' && call Finalize 102 103; } |
		write_rank 0 2
	{ call solve 1 101 && call Send 101 102 'send 0 0 5 800' && call Finalize 102 103; } |
		write_rank 1 2
}

# Rank 0 gets 8 bytes from rank 2 in a part of the job, and 16 from rank 1 between two groups.
groups_job() {
	{ echo 'communicator|1||2,0' && echo 'communicator|2||0|1-2' &&
		call Recv 1 12 'receive 1 0 0 8' && call Recv 12 31 'receive 2 0 0 16'; } | write_rank 0 3
	{ echo 'communicator|2||1-2|0' && call solve 1 31 && call Send 31 31 'send 1 0 0 16'; } |
		write_rank 1 3
	{ echo 'communicator|1||2,0' && call pack 1 11 && call Send 11 11 'send 1 1 0 8'; } |
		write_rank 2 3
}
