#!/usr/bin/env bats
# The corpus's block labels, from the step that counts them to the loader that training uses.

load common

# recipe LANGUAGE BUILD WORKLOAD_FIELD...: makes the package "flows", with a workload "run".
recipe() {
	mkdir -p recipes labels work/downloads/flows
	tar -czf work/downloads/flows/flows_1.orig.tar.gz -C "$FIXTURES/corpus" flows-1
	printf '%s\n' 'package = "flows"' 'version = "1"' 'group = "flows"' 'split = "train"' \
		'program = "flows"' "language = '$1'" "build = '''$2'''" '[workloads.run]' "${@:3}" \
		>recipes/flows.toml
}

# traced SYMBOL CALLS: writes function labels, so that no run needs to be sampled.
traced() {
	printf 'symbol\tfile\tself\tcredited\tcalls\n%s\t\t1\t1\t%s\n' "$@" >labels/flows.run.tsv
}

corpus() {
	HOTSEAT_CORPUS_DIR=$PWD/work "$PROJECT/scripts/corpus" --recipes recipes --labels labels \
		--hotseat "$(command -v hotseat)" "$@"
}

# load_counts FOLDER [LABELS]: writes the file counts.
load_counts() {
	"$TOOLS/dump_block_counts" \
		"$1/work/hotseat/flows/source/flows" "${2:-$1/labels/blocks/flows.run.tsv}" >counts
}

# counted KIND [SYMBOL]: the rest of the lines of that kind, sorted and joined by commas.
counted() {
	sed -n "s/^$* //p" counts | sort -n | paste -s -d ,
}

setup_file() {
	export FLOWS=$BATS_FILE_TMPDIR LABELS=$BATS_FILE_TMPDIR/labels/blocks/flows.run.tsv
	cd "$FLOWS" || return
	# shellcheck disable=SC2016 # the recipe's shell expands these
	recipe c '$CC $CFLAGS -c main.c other.c throw.cc; $CXX *.o -o flows' 'args = "100 7"'
	traced choose 100
	corpus >corpus.log
}

@test "calls, trips and branches are counted exactly" {
	contains "$(cat "$FLOWS/corpus.log")" "the same output as the built program"
	load_counts "$FLOWS"
	equals "$(counted left-out)" "0 0"
	equals "$(counted unknown)" ""
	equals "$(counted function choose)" 100
	equals "$(counted function never_called)" 0
	equals "$(counted loop nest)" "1 100,100 700"
	equals "$(counted branch choose)" "10 30 60"
	equals "$(counted branch look_up)" "11 89"
	equals "$(counted loop step)" "2 201,60 60"
}

@test "computed gotos, exceptions and longjmp are counted exactly" {
	load_counts "$FLOWS"
	equals "$(counted branch jump)" "25 75"
	equals "$(counted branch try_throwing)" "2 98"
	# setjmp returns again five times, and five calls of leave() do not.
	equals "$(counted branch try_leaving)" "5 100"
	equals "$(counted leak try_leaving)" "-5,5"
}

@test "threads and forked processes lose no count" {
	load_counts "$FLOWS"
	equals "$(counted loop spin)" "4 12000000"
	equals "$(counted loop split)" "2 6000000"
}

@test "the ranks and OpenMP threads of a Fortran program add up" {
	# shellcheck disable=SC2016
	recipe fortran 'mpif90 $FFLAGS -fopenmp ranks.f90 weigh.f90 -o flows' 'ranks = 2' 'threads = 3'
	traced weigh_ 2000
	run -0 corpus
	contains "$output" "the same output as the built program; the calls of 1 of 1"
	load_counts .
	equals "$(counted loop weigh_)" "2000 7000"
}

@test "a run with other output than the built program's is taken only if its calls agree" {
	# shellcheck disable=SC2016
	recipe c 'cat >dialect.c <<-END
		#include <stdio.h>
		__attribute__((noinline)) void say(void) { puts("word"); }
		int main(void) {
		#ifdef __clang__
		say();
		#endif
		say(); return 0; }
		END
		$CC $CFLAGS dialect.c -o flows'
	traced say 1
	run -0 corpus
	contains "$output" "flows.run: no block counts: other output"
	[[ ! -e labels/blocks/flows.run.tsv ]]
	equals "$(tail -n 1 work/manifest.tsv | cut -f 7,8)" "$PWD/labels/flows.run.tsv"$'\t'

	traced say 2
	run -0 corpus
	contains "$output" "other output than the built program; the calls of 1 of 1"
	[[ -e labels/blocks/flows.run.tsv ]]
}

@test "IR that cannot be run is named, and the function labels stay" {
	# shellcheck disable=SC2016
	recipe c 'echo "int main(int n, char **v) { int inner(void) { return n - 1; } return inner(); }" >nested.c
		$CC $CFLAGS -c nested.c other.c; echo "int sink;" >sink.c; $CC *.o sink.c -o flows'
	traced main 1
	run -0 corpus
	contains "$output" "no exact IR for nested.c"
	[[ -e labels/flows.run.tsv && ! -e labels/blocks/flows.run.tsv ]]

	# shellcheck disable=SC2016
	recipe c 'unset HOTSEAT_KEEP_DATA; $CC $CFLAGS main.c -Wl,--warn-unresolved-symbols -o flows'
	run -0 corpus
	contains "$output" "main.c: its IR lacks its large tables"
}

@test "counts for other IR are left out, and training says so" {
	awk -F '\t' -v OFS='\t' '$1 == "nest" { $3 = "0badc0de" } $1 == "jump" { $1 = "gone" } 1' \
		"$LABELS" >stale.tsv
	load_counts "$FLOWS" stale.tsv
	equals "$(counted left-out)" "2 1"
	equals "$(counted unknown)" "jump,nest,never_called"
	equals "$(counted branch choose)" "10 30 60"

	sed "s|$LABELS|stale.tsv|" "$FLOWS/work/manifest.tsv" >manifest.tsv
	run -0 hotseat train manifest.tsv -o out.model --epochs 1 --networks 1
	contains "$output" "flows.run: the block counts of 1 function are for other IR"
}

@test "a damaged file of block labels is refused with its line" {
	while IFS='|' read -r change message; do
		sed "/^choose/$change" "$LABELS" >damaged.tsv
		run -1 load_counts "$FLOWS" damaged.tsv
		contains "$output" "block labels damaged.tsv: line"
		contains "$output" "$message"
	done <<-'END'
		s/$/ 1*99999999999/|more counts than
		s/ [^ ]*$//|fewer counts than
		s/$/x/|not a list of whole numbers
		s/\t100\t/\t-1\t/|'calls' is not a whole number
		p|has an earlier row
	END
}
