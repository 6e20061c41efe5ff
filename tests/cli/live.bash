# shellcheck shell=bash
# What the tests of changing a running program share. They run tests/fixtures/live/checker.cc,
# which exits with 1 as soon as it notices anything.

CHANGE_LIVE=$TOOLS/change_live
export CHECKER=$BATS_FILE_TMPDIR/checker
export COUNTING=$BATS_FILE_TMPDIR/image.counting
export FAST=$BATS_FILE_TMPDIR/image.fast

# launch COMMAND...: starts a program that creates board.ready, as $pid, with a new state folder.
launch() {
	rm -rf board.ready state
	mkdir -m 700 state
	"$@" 3>&- &
	pid=$!
	wait_until test -e board.ready
}

start_checker() {
	launch "$CHECKER" board "$@"
}

# The program must have noticed nothing.
finish() {
	kill -TERM "$pid"
	wait "$pid"
	pid=
}

teardown() {
	[[ -z ${pid:-} ]] || kill -KILL "$pid" 2>/dev/null || true
	[[ -z ${other:-} ]] || kill -KILL "$other" 2>/dev/null || true
}

change() {
	"$CHANGE_LIVE" "$pid" "$PWD/state" "$@"
}

# job_is JQ_CONDITION
job_is() {
	hotseat accel status "$pid" --json >status.json
	holds status.json "$1" 2>/dev/null
}

# board NAME: one of the checker's counts.
board() {
	local -A index=([old]=0 [new]=1 [old_worker]=2 [new_worker]=3 [signals]=4 [forks]=5 [transfers]=6
		[timeouts]=8)
	od -An -tu8 -N8 -j $((8 * index[$1])) board | tr -d ' '
}

exceeds() {
	(($(board "$1") > $2))
}

# advances NAME: waits until a count has gone up by more than was under way.
advances() {
	wait_until exceeds "$1" $(($(board "$1") + 4))
}

# fingerprint [PID]: of all that the executable maps without the right to write, which includes
# its code and its virtual tables.
fingerprint() {
	local process=${1:-$pid} range rights path start end
	while read -r range rights _ _ _ path; do
		[[ $path == "$CHECKER" && $rights == r-?p ]] || continue
		start=$((16#${range%-*} / 4096)) end=$((16#${range#*-} / 4096))
		dd if="/proc/$process/mem" bs=4096 skip=$start count=$((end - start)) status=none
	done <"/proc/$process/maps" | cksum
}

state_is() {
	[[ $(awk '/^State:/ { print $2 }' "/proc/${2:-$pid}/status") == "$1" ]]
}

has_detained_thread() {
	grep -qs '^State:.D' "/proc/$pid"/task/*/status
}

is_traced() {
	! grep -q '^TracerPid:.0$' "/proc/$pid/status"
}

is_untraced() {
	! grep -qs '^TracerPid:.[1-9]' "/proc/$pid"/task/*/status
}

# What a borrowed thread could leave behind. Only for a checker without signals or forks.
belongings() {
	ls "/proc/$pid/fd"
	# The checker itself unblocks SIGRTMIN and the signals that it waits for, once it gets that far.
	grep -h '^SigBlk' "/proc/$pid"/task/*/status | while read -r _ mask; do
		echo $((16#$mask & ~0x200004205))
	done
}

has_belongings() {
	[[ $(belongings) == "$1" ]]
}
