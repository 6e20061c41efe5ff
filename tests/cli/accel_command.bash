# shellcheck shell=bash
# For the tests of `hotseat accel` as a command. They run tests/fixtures/accel/server.c.

load common

# build_server OUTPUT FLAG...
build_server() {
	gcc -O2 -I "$PROJECT/include" "$FIXTURES/accel/server.c" -o "$BATS_FILE_TMPDIR/$1" "${@:2}"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOTSEAT_STATE_DIR=$BATS_TEST_TMPDIR/state
	started=()
}

end_servers() {
	((${#started[@]} == 0)) || kill -KILL "${started[@]}" 2>/dev/null || true
}

teardown() {
	end_servers
}

# serve PROGRAM ARGUMENT...: sets $pid. PROGRAM may be one that build_server has built.
serve() {
	rm -f ready
	PATH=$BATS_FILE_TMPDIR:$PATH "$@" 3>&- &
	pid=$!
	started+=("$pid")
	disown "$pid"
	wait_until test -e ready
}

# turn_to PID: makes it the $pid of the helpers below.
turn_to() {
	pid=$1
}

# status_holds JQ_CONDITION
status_holds() {
	hotseat accel status "$pid" --json >status.json
	holds status.json "$1"
}

status_is() {
	status_holds "$1" 2>/dev/null
}

# served PROCESS FIELD: 0 for the number of requests, 1 for whether moved code served the last.
served() {
	od -An -tu8 -j $((16 * $1 + 8 * $2)) -N8 served | tr -d ' '
}

has_served_more_than() {
	(($(served "$1" 0) > $2))
}

# runs_code old|new [PROCESS]
runs_code() {
	local process=${2:-0}
	wait_until has_served_more_than "$process" $(($(served "$process" 0) + 1))
	equals "$(served "$process" 1)" "$([[ $1 == new ]] && echo 1 || echo 0)"
}

text_checksum() {
	local start end
	IFS='- ' read -r start end _ < <(grep -m1 ' r-xp ' "/proc/$pid/maps")
	dd if="/proc/$pid/mem" bs=4096 skip=$((0x$start / 4096)) count=$(((0x$end - 0x$start) / 4096)) \
		status=none | cksum
}

# The process that holds the lock of the state of $pid.
worker_of_server() {
	local inode
	inode=$(stat -c %i "$HOTSEAT_STATE_DIR/$pid"-*/lock)
	awk -v inode="$inode" '$6 ~ ":" inode "$" { print $5; exit }' /proc/locks
}

has_no_worker() {
	[[ -z $(worker_of_server) ]]
}
