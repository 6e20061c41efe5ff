# shellcheck shell=bash
# For the tests that put every command through hardships. It must end, leave nothing behind, harm
# neither the program nor an earlier output, and be right or say that it failed.
# STRESS_ROUNDS=10 sends each signal at that many moments, tries every limit, and starts 1,000
# children.

load common

setup() {
	mkdir "$BATS_TEST_TMPDIR"/{work,scratch}
	cd "$BATS_TEST_TMPDIR/work" || return
	LOG=$BATS_TEST_TMPDIR/log
	prefix=()
	RANDOM=1
}

is_deep() {
	((${STRESS_ROUNDS:-1} > 1))
}

# launch ARGUMENT...: runs hotseat in the background after $prefix, and sets $hotseat_pid. That
# leads a process group, and the variable STRESSED marks all that descends from it.
launch() {
	echo "${prefix[*]:0:4} hotseat $*"
	: >"$LOG.out"
	env --default-signal=INT,PIPE "STRESSED=$BATS_TEST_TMPDIR" "TMPDIR=$BATS_TEST_TMPDIR/scratch" \
		setsid "${prefix[@]}" hotseat "$@" >>"$LOG.out" 2>"$LOG.err" 3>&- &
	hotseat_pid=$!
	# Until it has its group it may be a copy of this shell, in which a signal runs the traps of
	# bats. wait_until's pauses would miss hotseat's first moments.
	until kill -0 -- "-$hotseat_pid" 2>/dev/null || has_ended "$hotseat_pid"; do :; done
}

nothing_runs() {
	! grep -qsaxzF "STRESSED=$BATS_TEST_TMPDIR" /proc/[0-9]*/environ
}

# After a failure, as that would disturb other tests.
end_what_is_left() {
	grep -lsaxzF "STRESSED=$BATS_TEST_TMPDIR" /proc/[0-9]*/environ | cut -d / -f 3 |
		while read -r id; do kill -KILL "$id" 2>/dev/null || true; done
}

teardown() {
	end_what_is_left
}

owns_no_segment() {
	awk -v pid="$1" '$5 == pid { exit 1 }' /proc/sysvipc/shm
}

# Waits for hotseat alone, and sets $status.
await_hotseat() {
	wait_until has_ended "$hotseat_pid"
	status=0
	wait "$hotseat_pid" || status=$?
	cat "$LOG.err"
}

# The same, and then for all that it started.
finish() {
	await_hotseat
	wait_until nothing_runs
	wait_until owns_no_segment "$hotseat_pid"
}

# attempt ARGUMENT...
attempt() {
	launch "$@"
	finish
}

# signal_soon SIGNAL LONGEST_MS [-]: with -, to the whole group. Half of the moments are early ones.
signal_soon() {
	local delay_ms=$((RANDOM % $2 / (RANDOM % 2 ? 5 : 1)))
	echo "SIG$1 after $delay_ms ms"
	sleep "${delay_ms}e-3"
	kill "-$1" -- "${3:-}$hotseat_pid" 2>/dev/null || true
}

# ended_by SIGNAL: unless it was through first.
ended_by() {
	((status == 0)) || equals "$status" $((128 + $(kill -l "$1")))
}

# A compiler that is killed leaves files of its own, named cc*, and make its pipe.
left_no_files() {
	equals "$(find "$BATS_TEST_TMPDIR/scratch" -mindepth 1 -not -name 'cc*' -not -name 'GMfifo*' &&
		find . -name '*.tmp' -o -name '.draft-*')" ""
}

# fails_clearly STATUS [CAUSE]
fails_clearly() {
	equals "$status" "$1"
	contains "$(<"$LOG.err")" "hotseat: error: "
	contains "$(<"$LOG.err")" "${2:-hint: }"
	left_no_files
}

# The functions below set $prefix.

# on_full_disk FOLDER [FREE_KB]: a small tmpfs with a copy of the folder's files, whose contents are
# copied to FOLDER.after in the end.
on_full_disk() {
	unshare --map-root-user --mount true || skip "user namespaces are not allowed"
	# shellcheck disable=SC2016 # for the inner shell
	prefix=(unshare --map-root-user --mount sh -c 'disk=$1 free=$2; shift 2
		rm -rf "$disk.after"; cp -a "$disk" "$disk.after"
		mount -t tmpfs -o size=256k none "$disk" && cp -a "$disk.after/." "$disk" || exit
		cat /dev/zero >"$disk/filler" 2>/dev/null; truncate -s "-${free}K" "$disk/filler"
		"$@"; status=$?
		rm -r "$disk/filler" "$disk.after"; cp -a "$disk" "$disk.after"; exit $status' - "$1" "${2:-0}")
}

# Root then has to respect permissions and limits too.
without_privileges() {
	((EUID != 0)) || prefix+=(setpriv "--bounding-set=-dac_override,-ipc_lock,-sys_resource")
}

# under_limit PRLIMIT_OPTION
under_limit() {
	prefix=(prlimit --core=0 "$1")
	without_privileges
}

# with_unread DESCRIPTOR: it is a pipe whose reader has gone.
with_unread() {
	[[ -p $LOG.pipe ]] || mkfifo "$LOG.pipe"
	prefix=(sh -c "exec \"\$@\" 8<>\"\$0\" $1>\"\$0\" 8<&-" "$LOG.pipe")
}

# SIGKILL comes when the output `out` has a whole draft, which is not yet in its place.
killed_before_renaming() {
	gcc -shared -fPIC "$FIXTURES/stress/fatal_rename.c" -o "$LOG.so"
	prefix=(env "LD_PRELOAD=$LOG.so" ASAN_OPTIONS=verify_asan_link_order=0)
}

with_closed_streams() {
	prefix=(sh -c 'exec "$@" <&- >&- 2>&-' -)
}

# Spaces, an accent, and a byte that is no UTF-8.
ODD_NAME=$'dé jà \xff'

# Moves to a folder with that name, which also has TMPDIR, HOME and hotseat itself.
in_odd_places() {
	local odd=$BATS_TEST_TMPDIR/work/$ODD_NAME
	mkdir -p "$odd"/{bin,home,tmp}
	cp "$BIN/hotseat" "$odd/bin"
	ln -s "$BUILD_TREE/lib" "$odd/lib"
	cd "$odd" || return
	prefix=(env -u XDG_CACHE_HOME -u XDG_STATE_HOME "HOME=$odd/home" "TMPDIR=$odd/tmp"
		"PATH=$odd/bin:$PATH")
}
