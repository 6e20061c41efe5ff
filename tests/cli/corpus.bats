#!/usr/bin/env bats

load common

# Lays out a work directory in which the package "known" is already downloaded.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOTSEAT_CORPUS_DIR=$PWD/work
	cp -r "$FIXTURES/corpus/recipes" .
	mkdir -p work/downloads/known
	tar -czf work/downloads/known/known_1.orig.tar.gz -C "$FIXTURES/corpus" known-1
}

corpus() {
	"$PROJECT/scripts/corpus" --recipes recipes --labels labels \
		--hotseat "$(command -v hotseat)" "$@"
}

# label SYMBOL FILE COLUMN_NUMBER
label() {
	awk -F '\t' -v symbol="$1" -v file="$2" -v column="$3" \
		'$1 == symbol && $2 == file { print $column }' labels/known.phases.tsv
}

@test "samples go to the right static function, and library time to its caller" {
	needs_perf
	run -0 corpus --plain --step label
	# Each phase takes a third of the CPU time; a sixth is far outside sampling error.
	total=$(sed -n 's/^# \([0-9]*\) samples.*/\1/p' labels/known.phases.tsv)
	(($(label step main.c 3) > total / 6))
	(($(label step other.c 3) > total / 6))
	(($(label scan "" 4) - $(label scan "" 3) > total / 6))
	equals "$(label never_called "" 1)" ""
}

@test "labels have exact calls, and the manifest lists them" {
	needs_perf
	run -0 corpus
	equals "$(label seven_times "" 5)" 7
	equals "$(label step other.c 5)" "$(label other_step "" 5)"
	equals "$(label never_called "" 1)" ""
	equals "$(tail -n +2 work/manifest.tsv | tr '\t' ' ')" \
		"known.phases known known c train $PWD/work/hotseat/known/source/known $PWD/labels/known.phases.tsv $PWD/labels/blocks/known.phases.tsv"
}

@test "labels are summed over the ranks, which are told how many threads to use" {
	needs_perf
	printf '%s\n' 'ranks = 2' 'threads = 3' >>recipes/known.toml
	run -0 corpus --step label
	equals "$(label seven_times "" 5)" 14
	equals "$(cat work/hotseat/known/run.perf/standard-output)" $'3 threads\n3 threads'
	# One rank's 0.75 s of CPU time give 1,875 samples at most.
	(($(sed -n 's/^# \([0-9]*\) samples.*/\1/p' labels/known.phases.tsv) > 2200))
}

@test "a workload whose traced run writes something else gets no labels" {
	needs_perf
	echo 'args = "process:"' >>recipes/known.toml
	run -1 corpus
	contains "$output" "wrote a different standard-output when traced"
	[[ ! -e labels/known.phases.tsv ]]
	sed -i "1i volatile = '^process:'" recipes/known.toml
	run -0 corpus
}

@test "every workload of the corpus has labels, and every labels file a workload" {
	cd "$PROJECT/model"
	equals "$(cd labels && printf '%s\n' *.tsv | sort)" \
		"$(cd corpus/recipes && grep '^\[workloads' ./*.toml |
			sed -E 's|^./(.*)toml:\[workloads.(.*)]|\1\2.tsv|' | sort)"
}

@test "a package is built again only when its recipe changes" {
	run -0 corpus --plain
	contains "$output" "known: built"
	run -0 corpus --plain
	equals "$output" "1 of 1 packages are ready in $HOTSEAT_CORPUS_DIR"
	sed -i 's/main.c other.c/other.c main.c/' recipes/known.toml
	run -0 corpus --plain
	contains "$output" "known: built"
}

@test "a package that does not build is named, and the others go on" {
	sed 's/main.c/missing.c/' recipes/known.toml >recipes/broken.toml
	run -1 corpus --plain
	contains "$output" "broken: skipped: the build failed"
	contains "$output" "known: built"
	contains "$(cat work/plain/broken/build.log)" "missing.c"
}

@test "an interrupted run says so, and the next one builds what it left" {
	# The build interrupts the command that started it, once.
	sed -i "s|^build = '|&if mkdir $PWD/once; then kill -INT \$PPID; exit 1; fi; |" recipes/known.toml
	run -130 env --default-signal=INT "$PROJECT/scripts/corpus" --recipes recipes --plain
	contains "$output" "interrupted; run it again"
	lacks "$output" Traceback
	run -0 corpus --plain
	contains "$output" "known: built"
}

@test "a group cannot lie on both sides of the split" {
	sed 's/"train"/"test"/' recipes/known.toml >recipes/twin.toml
	run -2 corpus --plain
	contains "$output" "must have the same split"
}

@test "a recipe without a split takes its group's, or else follows the hash of the group's name" {
	# The SHA-256 of "tachyon" starts with a byte under 64, and that of "paml" does not.
	(($((16#$(printf tachyon | sha256sum | cut -c 1-2))) < 64))
	(($((16#$(printf paml | sha256sum | cut -c 1-2))) >= 64))
	mkdir labels
	sed -i 's/"train"/"test"/; s/^group.*/group = "libsvm"/' recipes/known.toml
	for group in libsvm paml tachyon; do
		sed "/^split/d; s/^group.*/group = '$group'/" recipes/known.toml >"recipes/$group.toml"
		touch "labels/$group.phases.tsv"
	done
	run -0 corpus --step build libsvm paml tachyon
	equals "$(tail -n +2 work/manifest.tsv | cut -f 5 | xargs)" "test train test"
}

@test "a misspelt field or name is reported" {
	run -2 corpus --plain unknown
	contains "$output" "no recipe for unknown"
	sed -i 's/^program/programme/' recipes/known.toml
	run -2 corpus --plain
	contains "$output" "bad recipe recipes/known.toml"
	contains "$output" "programme"
}

@test "generated inputs depend on the seed alone" {
	generate=$PROJECT/model/corpus/generate
	kinds=$("$generate" --help | sed -n '/^kinds:/,$s/^  \([a-z-]*\) .*/\1/p')
	contains "$kinds" prose
	for kind in $kinds; do
		PYTHONHASHSEED=1 "$generate" "$kind" 8 >first
		PYTHONHASHSEED=2 "$generate" "$kind" 8 >again
		"$generate" "$kind" 8 --seed 2 >other
		cmp first again
		run -1 cmp -s first other
	done
}
