#!/usr/bin/env bats
# Every command that measures, under the same hardships: it must end, leave nothing behind, harm
# neither the program nor an earlier profile, and count right or say that it failed.
# STRESS_ROUNDS=100 sends each signal at that many moments.

load common

COMMANDS=(trace record count sched causal)

setup_file() {
	export SUBJECT=$BATS_FILE_TMPDIR/subject
	gcc -O2 -g -pthread -I"$PROJECT/include" "$FIXTURES/stress/subject.c" -o "$SUBJECT"
}

setup() {
	mkdir "$BATS_TEST_TMPDIR"/{work,scratch}
	cd "$BATS_TEST_TMPDIR/work" || return
	LOG=$BATS_TEST_TMPDIR/log
	OUT=out.hot
	prefix=()
}

# start COMMAND SUBJECT_ARGUMENT...: runs it in the background after $prefix, and sets $measurer.
# The variable STRESSED marks all that descends from it.
start() {
	local options=(-o "$OUT")
	[[ $1 != trace ]] || options+=(--fixed -f visit)
	[[ $1 != causal ]] || options+=(--fresh)
	echo "hotseat $1 ${options[*]} -- subject ${*:2}"
	: >"$LOG.out"
	env --default-signal=INT,PIPE "STRESSED=$BATS_TEST_TMPDIR" "TMPDIR=$BATS_TEST_TMPDIR/scratch" \
		"${prefix[@]}" hotseat "$1" "${options[@]}" -- "$SUBJECT" "${@:2}" \
		>>"$LOG.out" 2>"$LOG.err" 3>&- &
	measurer=$!
}

nothing_runs() {
	! grep -qsaF "STRESSED=$BATS_TEST_TMPDIR" /proc/[0-9]*/environ
}

owns_no_segment() {
	awk -v pid="$1" '$5 == pid { exit 1 }' /proc/sysvipc/shm
}

# Waits for all of it, and sets $status.
finish() {
	wait_until has_ended "$measurer"
	status=0
	wait "$measurer" || status=$?
	wait_until nothing_runs
	wait_until owns_no_segment "$measurer"
	cat "$LOG.err"
}

measure() {
	start "$@"
	finish
}

program_finished() {
	equals "$(xargs <"$LOG.out")" "started done"
}

left_no_files() {
	equals "$(find "$BATS_TEST_TMPDIR/scratch" -mindepth 1 && find . -name '*.tmp')" ""
}

# succeeded COMMAND VISITS
succeeded() {
	equals "$status" 0
	program_finished
	left_no_files
	hotseat report --json "$OUT" >"$LOG.json"
	holds "$LOG.json" ".kind == \"$1\""
	[[ $1 != @(trace|count) ]] ||
		holds "$LOG.json" "[.functions[] | select(.name == \"visit\").calls] | add == $2"
}

# With a cause and a next step, and the program either whole or not started.
failed_clearly() {
	equals "$status" 125
	contains "$(<"$LOG.err")" "hotseat: error: "
	contains "$(<"$LOG.err")" "hint: "
	[[ ! -s $LOG.out ]] || program_finished
	left_no_files
}

keeps_good_profile() {
	cmp -s good "$OUT" || cmp good "$OUT.old"
}

# interrupt COMMAND SIGNAL: half of the moments are while hotseat starts.
interrupt() {
	cp good "$OUT"
	start "$1" threads 2 3000
	local delay_ms=$((RANDOM % 2 ? RANDOM % 40 : RANDOM % 300))
	echo "SIG$2 after $delay_ms ms"
	sleep "${delay_ms}e-3"
	kill "-$2" "$measurer" 2>/dev/null || true
	finish
	keeps_good_profile
}

@test "a signal at any moment ends hotseat cleanly, and SIGKILL leaves the program running" {
	RANDOM=1
	for command in "${COMMANDS[@]}"; do
		OUT=good measure "$command" alone 100
		for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
			for signal in INT TERM; do
				interrupt "$command" "$signal"
				((status == 0)) || equals "$status" $((128 + $(kill -l "$signal")))
				left_no_files
				hotseat report "$OUT" >/dev/null
			done
			interrupt "$command" KILL
			[[ ! -s $LOG.out ]] || program_finished
			rm -rf ./*.tmp "$BATS_TEST_TMPDIR"/scratch/*
		done
	done
}

@test "a program that cannot start replaces no profile" {
	for command in "${COMMANDS[@]}"; do
		OUT=good measure "$command" alone 1
		cp good "$OUT"
		for _ in first second; do
			SUBJECT=./missing measure "$command"
			equals "$status" 127
		done
		cmp good "$OUT"
	done
}

@test "a full disk is a clear failure, and costs no earlier profile" {
	unshare --map-root-user --mount true || skip "user namespaces are not allowed"
	for command in "${COMMANDS[@]}"; do
		OUT=good measure "$command" alone 1
		mkdir -p disk
		# shellcheck disable=SC2016 # for the inner shell
		prefix=(unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=256k none disk
			cp good disk/out.hot; cat /dev/zero >disk/filler 2>/dev/null
			"$@"; status=$?; cmp good disk/out.hot && exit $status' -)
		OUT=disk/out.hot measure "$command" alone 100
		failed_clearly
		contains "$(<"$LOG.err")" "No space left on device"
		prefix=()
	done
}

@test "a read-only folder is found before the program starts" {
	((EUID != 0)) || prefix=(setpriv "--bounding-set=-dac_override")
	mkdir -m 555 closed
	for command in "${COMMANDS[@]}"; do
		OUT=closed/out.hot measure "$command" alone 1
		failed_clearly
		[[ ! -s $LOG.out ]]
	done
}

@test "paths may have spaces and accents" {
	mkdir "dé jà"
	cp "$SUBJECT" "dé jà/été à"
	OUT="dé jà/pro fïl.hot"
	for command in "${COMMANDS[@]}"; do
		SUBJECT="./dé jà/été à" measure "$command" children 2 100
		succeeded "$command" 200
	done
}

@test "with few descriptors or no locked memory, a command works or says why not" {
	for limit in --nofile=8 --nofile=16 --nofile=40 --memlock=0; do
		prefix=(prlimit "$limit")
		((EUID != 0)) || prefix+=(setpriv "--bounding-set=-ipc_lock,-sys_resource")
		for command in "${COMMANDS[@]}"; do
			measure "$command" threads 50 4
			if ((status == 0)); then succeeded "$command" 200; else failed_clearly; fi
		done
	done
}

@test "2,000 threads" {
	for command in "${COMMANDS[@]}"; do
		measure "$command" threads 2000 2
		succeeded "$command" 4000
	done
}

@test "many short children in turn" {
	local children=${STRESS_CHILDREN:-50}
	for command in "${COMMANDS[@]}"; do
		measure "$command" children "$children" 2
		succeeded "$command" $((2 * children))
	done
}

@test "a program that exits at once" {
	for command in "${COMMANDS[@]}"; do
		measure "$command" alone 1
		succeeded "$command" 1
	done
}

@test "of two at once with one output, one writes a whole profile and the other may refuse" {
	for command in "${COMMANDS[@]}"; do
		LOG=$LOG.other start "$command" alone 3000
		local other=$measurer other_status=0
		measure "$command" alone 3000
		wait "$other" || other_status=$?
		if ((status != 0)); then
			failed_clearly
			status=$other_status LOG=$LOG.other succeeded "$command" 3000
		else
			succeeded "$command" 3000
			((other_status == 0)) || contains "$(<"$LOG.other.err")" "another hotseat"
		fi
	done
}

@test "a closed pipe for hotseat's messages costs no profile" {
	prefix=(python3 -c 'import os, signal, sys
reader, writer = os.pipe()
os.close(reader)
os.dup2(writer, 2)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])')
	for command in "${COMMANDS[@]}"; do
		measure "$command" alone 100
		succeeded "$command" 100
	done
}
