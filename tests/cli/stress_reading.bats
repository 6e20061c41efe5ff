#!/usr/bin/env bats
# The commands that run no program, under the hardships of stress.bash.

load stress

# Each is followed by the name of its output.
WRITERS=(
	"predict subject.c -o"
	"report record.hot trace.hot --html"
	"diff count.hot count.hot --html"
	"train --from record.hot --program subject -o"
	"export trace.hot --format otf2 -o"
	"export trace.hot --format chrome -o"
	"export count.hot --format pprof -o"
)
PRINTERS=("predict subject" "report count.hot --json" "eval subject record.hot")
if is_deep; then
	WRITERS+=("export count.hot --format "{svg,folded,csv,callgrind}" -o")
	PRINTERS+=("report trace.hot" "diff count.hot count.hot" doctor)
fi

setup_file() {
	export INPUTS=$BATS_FILE_TMPDIR/inputs
	mkdir "$INPUTS"
	cd "$INPUTS" || return
	cp "$FIXTURES/stress/subject.c" "$PROJECT/include/hotseat.h" .
	hotseat cc gcc -O2 -g -pthread subject.c -o subject
	hotseat record -q -o record.hot -- ./subject alone 5000
	hotseat trace -q --fixed -f visit -o trace.hot -- ./subject threads 2 1000
	hotseat count -q -o count.hot -- ./subject alone 1
}

# take_inputs: copies them here, and leaves out OTF2 where hotseat has none.
take_inputs() {
	cp "$INPUTS"/* .
	[[ $(hotseat export trace.hot --format otf2 -o "$LOG.archive" 2>&1) != *"without OTF2"* ]] ||
		WRITERS=("${WRITERS[@]/--format otf2/--format chrome}")
}

# old_output WRITER: makes the folder `place` anew, with an earlier output `out`.
old_output() {
	rm -rf place place.before
	mkdir place
	if [[ $1 == *otf2* ]]; then cp -r "$LOG.archive" place/out; else echo precious >place/out; fi
	cp -r place place.before
}

# write WRITER
write() {
	# shellcheck disable=SC2086 # several words
	attempt $1 place/out
}

# Pages and archives differ from one run to the next, but not by much in size.
is_whole() {
	local size whole
	read -r size _ < <(du -sb "$1")
	read -r whole _ < <(du -sb "$2")
	((size > whole - 64 && size < whole + 64))
}

@test "a signal at any moment leaves the old output or the whole new one" {
	take_inputs
	for writer in "${WRITERS[@]}"; do
		old_output "$writer"
		local began=${EPOCHREALTIME/[.,]/}
		write "$writer"
		local whole_ms=$(((${EPOCHREALTIME/[.,]/} - began) / 1000))
		equals "$status" 0
		rm -rf whole
		mv place/out whole
		for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
			for signal in INT TERM KILL; do
				is_deep || [[ $signal != INT ]] || continue
				old_output "$writer"
				# shellcheck disable=SC2086 # several words
				launch $writer place/out
				signal_soon "$signal" $((whole_ms / 2 + 1))
				finish
				ended_by "$signal"
				# Several entries of a folder cannot be replaced in one step.
				[[ $writer != *otf2* || $signal != KILL ]] || continue
				left_no_files
				diff -r place place.before >/dev/null || is_whole place/out whole
			done
		done
	done
}

@test "SIGKILL just before a draft is renamed leaves the old output alone" {
	take_inputs
	old_output csv
	killed_before_renaming
	write "export count.hot --format csv -o"
	equals "$status" 137
	diff -r place place.before
}

@test "the files of a prediction are gone when a signal has ended it, and so is the compiler" {
	mkfifo gate.h
	echo '#include "gate.h"' >held.c
	for signal in INT TERM HUP KILL; do
		launch predict held.c
		exec 8>gate.h
		[[ $(ls "$BATS_TEST_TMPDIR/scratch") ]]
		kill "-$signal" "$hotseat_pid"
		await_hotseat
		equals "$status" $((128 + $(kill -l "$signal")))
		[[ $signal == KILL ]] || left_no_files
		wait_until nothing_runs
		left_no_files
		exec 8>&-
	done
}

@test "a signal at any moment of doctor's trials leaves nothing" {
	for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
		for signal in TERM KILL; do
			launch doctor
			signal_soon "$signal" 300
			await_hotseat
			wait_until nothing_runs
			left_no_files
		done
	done
}

@test "a full disk, a limit on files and a read-only folder cost no earlier output" {
	take_inputs
	for writer in "${WRITERS[@]}"; do
		old_output "$writer"
		on_full_disk place
		write "$writer"
		fails_clearly 1 "No space left on device"
		diff -r place.before place.after

		under_limit --fsize=600
		write "$writer"
		fails_clearly 1 "too large"
		diff -r place.before place

		prefix=()
		without_privileges
		chmod -R a-w place
		write "$writer"
		chmod -R u+w place
		fails_clearly 1 "Permission denied"
		diff -r place.before place
	done
}

@test "a closed pipe for messages costs no output" {
	take_inputs
	with_unread 2
	for writer in "${WRITERS[@]}"; do
		rm -rf place
		mkdir place
		write "$writer"
		equals "$status" 0
		[[ -s place/out ]]
		left_no_files
	done
}

@test "an answer that nobody reads ends quietly, and one that cannot be written is a failure" {
	take_inputs
	for printer in "${PRINTERS[@]}" "export trace.hot --format chrome -o -"; do
		read -ra words <<<"$printer"
		with_unread 1
		attempt "${words[@]}"
		equals "$status" 141
		lacks "$(<"$LOG.err")" error
		prefix=(sh -c 'exec "$@" >/dev/full' -)
		attempt "${words[@]}"
		fails_clearly 1 "cannot write to standard output"
	done
}

@test "paths may have spaces, accents and any bytes" {
	in_odd_places
	take_inputs
	for writer in "${WRITERS[@]}"; do
		read -ra words <<<"$writer"
		attempt "${words[@]}" "$ODD_NAME"
		equals "$status" 0
		rm -r "$ODD_NAME"
	done
	cp subject.c "$ODD_NAME.c"
	attempt predict --json "$ODD_NAME.c"
	python3 -m json.tool "$LOG.out" >/dev/null
	equals "$(ls tmp)" ""
}

@test "under a low limit, a command gives the same answer or names the limit" {
	take_inputs
	local limits=(--nofile=6 --stack=65536)
	! is_deep || limits+=(--nofile={4,5,8,12} --as={40,200}000000)
	for printer in "${PRINTERS[@]}"; do
		[[ $printer != doctor ]] || continue
		read -ra words <<<"$printer"
		hotseat "${words[@]}" >answer
		for limit in "${limits[@]}"; do
			under_limit "$limit"
			attempt "${words[@]}"
			if ((status == 0)); then cmp answer "$LOG.out"; else fails_clearly 1 "ulimit -"; fi
		done
	done
}

@test "two at once with one output and one cache both succeed" {
	take_inputs
	export XDG_CACHE_HOME=$PWD/cache
	for writer in "predict subject --json -o" "export trace.hot --format chrome -o"; do
		read -ra words <<<"$writer"
		hotseat "${words[@]}" out 3>&- &
		local other=$!
		attempt "${words[@]}" out
		wait "$other"
		equals "$status" 0
		hotseat "${words[@]}" alone
		cmp alone out
	done
}
