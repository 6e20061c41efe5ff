#!/usr/bin/env bats
# The commands that measure a program, under the hardships of stress.bash.
# shellcheck disable=SC2030,SC2031 # each test sets its own

load stress

COMMANDS=(trace record count sched)
! "$TOOLS/machine_allows" perf-events || COMMANDS+=(causal)
ALL_COMMANDS=("${COMMANDS[@]}" ptrace)
! is_deep || COMMANDS=("${ALL_COMMANDS[@]}")

setup_file() {
	export SUBJECT=$BATS_FILE_TMPDIR/subject GOOD=$BATS_FILE_TMPDIR/good OUT=out.hot
	gcc -O2 -g -pthread -I"$PROJECT/include" "$FIXTURES/stress/subject.c" -o "$SUBJECT"
	hotseat record -q -o "$GOOD" -- "$SUBJECT" alone 1
}

teardown() {
	end_what_is_left
	[[ -z ${target:-} ]] || kill -KILL "$target"
}

# start COMMAND SUBJECT_ARGUMENT...: `ptrace` is record without perf events.
start() {
	local words=("$1")
	[[ $1 != trace ]] || words+=(--fixed -f visit)
	[[ $1 != causal ]] || words+=(--fresh)
	[[ $1 != ptrace ]] || words=(record --ptrace)
	launch "${words[@]}" -o "$OUT" -- "$SUBJECT" "${@:2}"
}

measure() {
	start "$@"
	finish
}

program_started() {
	[[ -s $LOG.out ]]
}

program_finished() {
	equals "$(<"$LOG.out")" $'started\ndone'
}

# counted COMMAND VISITS
counted() {
	equals "$status" 0
	left_no_files
	if cmp -s "$GOOD" "$OUT"; then return 1; fi
	hotseat report --json "$OUT" >"$LOG.json"
	local condition=".kind == \"${1/ptrace/record}\""
	[[ $1 != @(trace|count) ]] ||
		condition+=" and ([.functions[] | select(.name == \"visit\").calls] | add == $2)"
	holds "$LOG.json" "$condition"
}

succeeded() {
	program_finished
	counted "$@"
}

# The program is either whole, or was not started and has replaced nothing.
failed() {
	fails_clearly 125 "$@"
	if program_started; then program_finished; elif [[ -e $OUT ]]; then cmp "$GOOD" "$OUT"; fi
}

keeps_good_profile() {
	cmp -s "$GOOD" "$OUT" || cmp "$GOOD" "$OUT.old"
}

# interrupt COMMAND SIGNAL [-]
interrupt() {
	rm -f "$OUT.old"
	cp "$GOOD" "$OUT"
	start "$1" threads 2 3000
	signal_soon "$2" 80 "${3:-}"
	finish
	keeps_good_profile
	ended_by "$2"
}

@test "a signal at any moment ends hotseat cleanly, and SIGKILL leaves the program running" {
	local signals=("INT -" TERM)
	! is_deep || signals+=(INT "TERM -" HUP "HUP -")
	for command in "${ALL_COMMANDS[@]}"; do
		for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
			for signal in "${signals[@]}"; do
				# shellcheck disable=SC2086 # two words
				interrupt "$command" $signal
				left_no_files
				hotseat report "$OUT" >/dev/null
			done
			interrupt "$command" KILL
			! program_started || program_finished
			left_no_files
		done
	done
}

@test "SIGKILL just before a new profile takes its place leaves the old one, and no draft" {
	cp "$GOOD" "$OUT"
	killed_before_renaming
	measure record alone 1
	equals "$status" 137
	keeps_good_profile
	left_no_files
}

@test "SIGTERM reaches a program that is under way, and its profile is kept" {
	for command in "${ALL_COMMANDS[@]}"; do
		start "$command" waiting 1
		wait_until program_started
		kill -TERM "$hotseat_pid"
		finish
		equals "$status" 143
		equals "$(hotseat report --json "$OUT" | jq -r .kind)" "${command/ptrace/record}"
	done
}

@test "SIGKILL for count leaves nothing in /dev/shm, and later children run" {
	for whom in "" -; do
		start count waiting 1
		wait_until program_started
		local folder
		folder=$(readlink "/proc/$hotseat_pid"/fd/* | grep '/hotseat-count-[^/]*$')
		[[ -d $folder ]]
		kill -KILL -- "$whom$hotseat_pid"
		wait_until test ! -e "$folder"
		touch go
		finish
		rm go
		[[ $whom ]] || program_finished
	done
}

is_stopped() {
	grep -q '^State:.[tT]' "/proc/$1/status"
}

@test "a job that is stopped and continued counts the same" {
	for command in "${ALL_COMMANDS[@]}"; do
		start "$command" waiting 100
		wait_until program_started
		kill -STOP -- "-$hotseat_pid"
		wait_until is_stopped "$hotseat_pid"
		touch go
		kill -CONT -- "-$hotseat_pid"
		finish
		rm go
		succeeded "$command" 100
	done
}

@test "a signal at any moment of an attachment leaves the process running, and untraced" {
	"$SUBJECT" waiting 1 >target.out 3>&- &
	local attached=$!
	target=$attached
	wait_until test -s target.out
	for words in record "record --ptrace" sched; do
		for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
			for signal in TERM KILL; do
				rm -f "$OUT.old"
				cp "$GOOD" "$OUT"
				# shellcheck disable=SC2086 # several words
				launch $words -o "$OUT" -p "$target"
				signal_soon "$signal" 200
				finish
				[[ $(<"$LOG.err") != *ptrace_scope* ]] || continue
				ended_by "$signal"
				keeps_good_profile
				grep -q '^TracerPid:.0$' "/proc/$target/status"
			done
		done
	done
	touch go
	wait_until has_ended "$target"
	target=
	wait "$attached"
	equals "$(<target.out)" $'started\ndone'
}

@test "a program that cannot start replaces no profile, and leaves none" {
	printf '#!/no/such/interpreter\n' >orphaned
	chmod +x orphaned
	for command in "${COMMANDS[@]}"; do
		cp "$GOOD" "$OUT"
		SUBJECT=./orphaned measure "$command"
		fails_clearly 127 "./orphaned"
		cmp "$GOOD" "$OUT"
		OUT=new.hot SUBJECT=./orphaned measure "$command"
		[[ ! -e new.hot ]]
	done
}

@test "a full disk is a clear failure, and costs no earlier profile" {
	mkdir disk
	cp "$GOOD" disk/out.hot
	on_full_disk disk
	for command in "${COMMANDS[@]}"; do
		OUT=disk/out.hot measure "$command" alone 100
		failed "No space left on device"
		diff -r disk disk.after
	done
}

@test "a read-only folder is found before the program starts, also by a rank" {
	mkdir -m 555 closed
	for ranks in 1 2; do
		prefix=(env PMI_RANK=0 "PMI_SIZE=$ranks")
		without_privileges
		for command in "${COMMANDS[@]}"; do
			# Its ranks first wait for each other.
			[[ $command$ranks != causal2 ]] || continue
			OUT=closed/out.hot measure "$command" alone 1
			failed "Permission denied"
			[[ ! -s $LOG.out ]]
		done
	done
}

@test "a rank that is killed costs the other nothing" {
	for command in trace record count; do
		local OUT=$command.hot
		prefix=(env PMI_RANK=0 PMI_SIZE=2 PMI_JOBID=stress)
		start "$command" waiting 1
		wait_until program_started
		kill -KILL -- "-$hotseat_pid"
		finish
		prefix=(env PMI_RANK=1 PMI_SIZE=2 PMI_JOBID=stress)
		measure "$command" alone 100
		equals "$(cd "$OUT" && echo *)" "rank-0.hot rank-1.hot"
		OUT=$OUT/rank-1.hot succeeded "$command" 100
		hotseat report "$OUT" >/dev/null
	done
}

@test "paths may have spaces, accents and any bytes" {
	in_odd_places
	cp "$SUBJECT" "$ODD_NAME"
	OUT=$ODD_NAME.hot
	for command in "${COMMANDS[@]}"; do
		SUBJECT=./$ODD_NAME measure "$command" children 2 100
		succeeded "$command" 200
	done
}

@test "no command needs a home or a TMPDIR, but for count when /dev/shm is small" {
	prefix=(env -u XDG_CACHE_HOME HOME=/no/such/folder TMPDIR=/no/such/folder)
	for command in "${COMMANDS[@]}"; do
		cp "$GOOD" "$OUT"
		measure "$command" alone 100
		if [[ $command == count ]] && ((status != 0)); then
			failed "set TMPDIR"
		else
			succeeded "$command" 100
		fi
	done
}

@test "under a low limit, a command works or names the limit" {
	local limits=(--nofile=7 --memlock=0 --fsize=100)
	! is_deep || limits+=(--nofile={5,6,8,9,10,12,16,40} --stack=65536 --as={40,200}000000)
	for limit in "${limits[@]}"; do
		under_limit "$limit"
		# hotseat's messages go to a pipe, as the limit on files would cut them short.
		# shellcheck disable=SC2016 # for the inner shell
		prefix=(bash -o pipefail -c '{ "$@" 2>&1 >&8 8>&- | cat >&2; } 8>&1' - "${prefix[@]}")
		for command in "${COMMANDS[@]}"; do
			cp "$GOOD" "$OUT"
			measure "$command" threads 50 4
			if ((status == 0)); then succeeded "$command" 200; else failed "ulimit -"; fi
		done
	done
}

@test "count's server of parts ends when it has no descriptor to accept with" {
	for limit in 6 7 8; do
		under_limit "--nofile=$limit"
		attempt count --toggle-collect visit -o "$OUT" -- "$SUBJECT" alone 1
		((status == 0)) || fails_clearly 125 "ulimit -n"
	done
}

@test "2,000 threads" {
	for command in "${ALL_COMMANDS[@]}"; do
		measure "$command" threads 2000 2
		succeeded "$command" 4000
	done
}

@test "many short children in turn" {
	local children=30
	! is_deep || children=1000
	for command in "${ALL_COMMANDS[@]}"; do
		measure "$command" children "$children" 2
		succeeded "$command" $((2 * children))
	done
}

@test "a program that exits at once, with no standard streams" {
	with_closed_streams
	for command in "${COMMANDS[@]}"; do
		measure "$command" alone 1
		counted "$command" 1
	done
}

@test "a second hotseat leaves the output of the first alone" {
	for command in "${COMMANDS[@]}"; do
		start "$command" waiting 100
		wait_until program_started
		local first=$hotseat_pid
		LOG=$LOG.second start "$command" alone 1
		LOG=$LOG.second await_hotseat
		equals "$status" 125
		contains "$(<"$LOG.second.err")" "another hotseat"
		touch go
		hotseat_pid=$first
		finish
		rm go
		succeeded "$command" 100
	done
}

@test "one hotseat may run inside another" {
	for outer in "trace -f main" record count; do
		# shellcheck disable=SC2206 # several words
		prefix=(hotseat $outer -o outer.hot --)
		for command in "${COMMANDS[@]}"; do
			is_deep || [[ $outer == "$command"* ]] || continue
			measure "$command" alone 100
			succeeded "$command" 100
			hotseat report outer.hot >/dev/null
		done
	done
}

@test "a closed pipe for hotseat's messages costs no profile" {
	with_unread 2
	for command in "${COMMANDS[@]}"; do
		measure "$command" alone 100
		succeeded "$command" 100
	done
}
