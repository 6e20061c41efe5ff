#!/usr/bin/env bats
# hotseat train and hotseat eval, on small generated programs whose hot function is known.

load common

# write_program NAME NUMBER: `kernel_NUMBER` is small and hot. The 24 `chore` functions are larger,
# and take next to no time. With main that makes 26 functions.
write_program() {
	local chore step
	{
		echo '#include <stdio.h>'
		echo '#define KEEP __attribute__((noinline))'
		echo "KEEP double kernel_$2(long n) { double x = 1; while (n--) x = x / $2.5 + 1; return x; }"
		for chore in {1..24}; do
			echo "KEEP void chore_$chore(int n) {"
			for ((step = 0; step < chore + 8; step++)); do
				echo "printf(\"%d \", n + $((step * $2)));"
			done
			echo '}'
		done
		echo 'int main(int argc, char **argv) { double sum = 0;'
		for chore in {1..24}; do
			echo "if (argc == $chore) chore_$chore(argc);"
		done
		echo "for (int i = 0; i < 1000; i++) sum += kernel_$2(20000 + i * argc);"
		echo 'return sum < 0; }'
	} >"$1.c"
	hotseat cc gcc -O1 -g "$1.c" -o "$1"
	labels "kernel_$2||900|900|1000" "chore_24||10|70|1" "chore_1||30|30|1" >"$1.tsv"
}

# labels ROW... and manifest ROW...: print such a file, from rows whose cells are split by |.
labels() {
	printf '%s\n' '# a comment' 'symbol|file|self|credited|calls' "$@" | tr '|' '\t'
}

manifest() {
	printf '%s\n' 'name|group|language|split|program|labels' "$@" | tr '|' '\t'
}

setup_file() {
	export CORPUS=$BATS_FILE_TMPDIR
	cd "$CORPUS" || return
	write_program one 1
	write_program two 2
	write_program unseen 3
	manifest 'one|a|c|train|one|one.tsv' 'two|b|c|train|two|two.tsv' \
		'unseen|c|c|test|unseen|unseen.tsv' >manifest.tsv
	hotseat train manifest.tsv -o trained.model --epochs 40 --networks 1
}

@test "a trained model finds the small hot function of an unseen program, and size does not" {
	hotseat eval "$CORPUS/manifest.tsv" --model "$CORPUS/trained.model" --json >score.json
	holds score.json '[.programs[].name] == ["unseen"] and .scored == "test"'
	holds score.json '.coverage.top5pct >= 0.9 and .baselines.size.top20 == 0.07'
	holds score.json '.calls.counted == 3 and .calls.within_tenfold == 1'
	holds score.json '.languages[0].coverage == .coverage'
}

@test "the built-in model is under 2 MB, and finds the small hot function too" {
	hotseat eval "$CORPUS/manifest.tsv" --json >score.json
	holds score.json '.coverage.top5pct >= 0.9'
	(($(stat -c %s "$PROJECT/model/weights") < 2000000))
}

@test "the built-in model is calibrated, and comes with an edge-free one" {
	hotseat eval "$CORPUS/one" "$CORPUS/one.tsv" --json >score.json
	holds score.json '.calibration.runs == 1 and .baselines.edge_free.top20 > 0'
}

@test "the oracle covers the hottest functions by credited time" {
	hotseat eval "$CORPUS/one" "$CORPUS/one.tsv" --json >score.json
	holds score.json '.quality.functions == 26'
	holds score.json '.baselines.oracle == {top5pct: 0.97, top10pct: 1, top10: 1, top20: 1}'
}

@test "each heuristic picks the function that its idea favours" {
	{
		echo '#define KEEP __attribute__((noinline))'
		echo 'volatile int sink;'
		echo "KEEP void long_one(void) { $(printf 'sink += %d;' {1..200}) }"
		echo 'KEEP void nested(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)'
		echo '	for (int k = 0; k < n; k++) sink++; }'
		echo 'KEEP void frequent(void) { sink++; }'
		echo 'int main(int n, char **v) { long_one(); nested(n);'
		echo '	for (int i = 0; i < 90000000; i++) frequent(); }'
	} >ideas.c
	hotseat cc gcc -O1 ideas.c -o ideas
	labels 'long_one||1' 'nested||2' 'frequent||4' 'main||4' 'stranger||5' >labels.tsv
	hotseat eval ideas labels.tsv --json >score.json
	holds score.json '.baselines | del(.edge_free) | map_values(.top5pct * 16)
		== {size: 1, instructions: 1, loop_depth: 2, wu_larus: 4, oracle: 4}'
}

@test "precision and recall count the functions with a thousandth of the time" {
	hotseat predict "$CORPUS/one" --model "$CORPUS/trained.model" --json >prediction.json
	# The first and the last are hot, and the second falls just short.
	{
		labels
		jq -r '.functions | [.[0].symbol, "", 19961], [.[1].symbol, "", 19], [.[-1].symbol, "", 20]
			| @tsv' prediction.json
	} >hot.tsv
	named=$(jq '[.functions[] | select(.self.share >= 0.001)] | length' prediction.json)
	((named < 26))
	hotseat eval "$CORPUS/one" hot.tsv --model "$CORPUS/trained.model" --json >score.json
	holds score.json ".hot | .measured == 2 and .predicted == $named and .recall == 0.5"
	holds score.json ".hot | (.precision * $named - 1 | fabs) < 1e-6"
	holds score.json '.hot | (.average_precision - (1 + 2 / 26) / 2 | fabs) < 1e-6'
	holds score.json '.hot.baselines.oracle.average_precision == 1'
}

@test "eval ranks as predict does" {
	hotseat predict "$CORPUS/one" --json >prediction.json
	# The function in place n gets 2^n samples, so a sum tells exactly which were taken.
	{
		labels
		jq -r '.functions | to_entries[] | [.value.symbol, "", pow(2; .key)] | @tsv' prediction.json
	} >ranked.tsv
	hotseat eval "$CORPUS/one" ranked.tsv --json >score.json
	holds score.json '.coverage | map_values(. * (pow(2; 26) - 1) | round)
		== {top5pct: 3, top10pct: 7, top10: 1023, top20: 1048575}'
}

@test "the same seed gives the same model, and another seed another" {
	hotseat train "$CORPUS/manifest.tsv" -o first --epochs 2 --seed 7
	hotseat train "$CORPUS/manifest.tsv" -o again --epochs 2 --seed 7
	hotseat train "$CORPUS/manifest.tsv" -o other --epochs 2 --seed 8
	cmp first again
	run ! cmp -s first other
}

@test "training never opens the test split" {
	manifest "one|a|c|train|$CORPUS/one|$CORPUS/one.tsv" "two|b|c|train|$CORPUS/two|$CORPUS/two.tsv" \
		'unseen|c|c|test|missing|missing.tsv' >manifest.tsv
	hotseat train manifest.tsv -o model --epochs 40 --networks 1
	cmp model "$CORPUS/trained.model"
}

@test "cross-validation scores each program with a model that did not see it" {
	# The two programs disagree, so a model trained on either one fails on the other.
	labels 'chore_3||500' 'chore_4||500' 'chore_5||500' >contrary.tsv
	manifest "one|a|c|train|$CORPUS/one|$CORPUS/one.tsv" "two|b|c|train|$CORPUS/two|contrary.tsv" \
		>manifest.tsv
	hotseat train manifest.tsv --folds 2 --epochs 60 --networks 1 --json >score.json
	holds score.json '.scored == "cross-validation" and [.programs[].name] == ["one", "two"]'
	holds score.json 'all(.programs[]; .coverage.top5pct < 0.4)'

	run -1 hotseat train manifest.tsv --folds 3
	contains "$output" "the manifest has 2"
}

@test "time under unknown names counts as missed, and is shown" {
	labels 'kernel_1||75' 'stranger||25' >labels.tsv
	hotseat eval "$CORPUS/one" labels.tsv --json >score.json
	holds score.json '.quality.unmatched_share == 0.25 and .baselines.oracle.top20 == 0.75'
	run -0 hotseat eval "$CORPUS/one" labels.tsv
	contains "$output" "25% of the time is under unknown names"
}

@test "the file column tells static functions of one name apart" {
	for unit in left right; do
		echo "static __attribute__((noinline)) int twin(int n) { return n * $((${#unit})); }
			int $unit(int n) { return twin(n) + 1; }" >$unit.c
	done
	echo 'int left(int), right(int); int main(int n, char **v) { return left(n) + right(n); }' >main.c
	hotseat cc gcc -O1 left.c right.c main.c -o twins
	labels 'twin|left.c|80' 'twin|right.c|20' >labels.tsv
	hotseat eval twins labels.tsv --json >score.json
	holds score.json '.baselines.oracle.top5pct == 0.8'
}

@test "a label may name a function by an alias" {
	echo 'int main(void) { return 0; } int start(void) __attribute__((alias("main")));' >alias.c
	hotseat cc gcc alias.c -o aliased
	labels 'main||1' 'start||1' >labels.tsv
	hotseat eval aliased labels.tsv --json >score.json
	holds score.json '.quality.unmatched_share == 0 and .coverage.top5pct == 1'
}

@test "a trace can be scored, and is said to measure only what it traced" {
	hotseat trace --fixed --no-samples -f '*' -o run.hot -- "$CORPUS/unseen" >/dev/null
	hotseat eval "$CORPUS/unseen" run.hot --model "$CORPUS/trained.model" --json >score.json
	holds score.json '.quality | .traced_only and (.incomplete | not) and .unmatched_share == 0'
	holds score.json '.calls.counted == 3 and .baselines.oracle.top10pct > 0.999'
	run -0 hotseat eval "$CORPUS/unseen" run.hot
	contains "$output" "only the functions that it traced"

	truncate -s -1 run.hot
	hotseat eval "$CORPUS/unseen" run.hot --json >score.json
	holds score.json '.quality.incomplete'
}

@test "a trace is scored by its samples, which see what it did not trace" {
	echo 'volatile long sink; __attribute__((noinline)) void spin(void) {
		for (long i = 0; i < 200000000; i++) sink++; } int main(void) { spin(); }' >spin.c
	hotseat cc gcc -O1 spin.c -o spin
	hotseat trace --fixed -q -f main -o run.hot -- ./spin
	hotseat eval spin run.hot --json >score.json
	holds score.json '.quality | .samples > 0 and (.traced_only | not)'
	holds score.json '.calls.counted == 1 and .baselines.loop_depth.top5pct > 0.5'
}

# refuses MESSAGE ARGUMENT...: hotseat fails with status 1, and says this.
refuses() {
	local exit_status=0
	hotseat "${@:2}" 2>message || exit_status=$?
	equals "$exit_status" 1
	contains "$(<message)" "$1"
}

# refuses_labels MESSAGE ROW...
refuses_labels() {
	labels "${@:2}" >labels.tsv
	refuses "$1" eval "$CORPUS/one" labels.tsv
}

@test "bad labels are refused with the line and the cause" {
	refuses_labels "line 3: '-4' in the column 'self' is not a whole number" 'main||-4'
	refuses_labels "line 4: the column 'symbol' is empty" 'main||1' '||5'
	refuses_labels "line 3 has 6 cells" 'main||1|1|1|1'
	refuses_labels "measures no time" 'main||0'
	refuses_labels "90% of the time in labels.tsv is in functions that" 'main||1' 'other||9'

	run -1 hotseat eval "$CORPUS/one" "$CORPUS/one"
	contains "$output" "not a text file"
}

# refuses_manifest MESSAGE ROW...
refuses_manifest() {
	manifest "${@:2}" >manifest.tsv
	refuses "$1" train manifest.tsv -o model
	[[ ! -e model ]]
}

@test "a bad manifest is refused with the line and the cause" {
	refuses_manifest "line 2: the split is 'dev'" 'a|a|c|dev|p|l'
	refuses_manifest "line 2: the column 'labels' is empty" 'a|a|c|train|p'
	refuses_manifest "line 3: the name 'a' is used twice" 'a|a|c|train|p|l' 'a|b|c|train|q|m'
	refuses_manifest "in different splits" 'a|same|c|train|p|l' 'b|same|c|test|q|m'
	refuses_manifest "no program in the split 'train'" 'a|a|c|test|p|l'
	refuses_manifest "absent.tsv" "a|a|c|train|$CORPUS/one|absent.tsv"

	run -1 hotseat train "$CORPUS/one.tsv" -o model
	contains "$output" "the header has no column 'name'"
}

@test "cross-validation calibrates the model, which then says how sure it is" {
	hotseat train "$CORPUS/manifest.tsv" --folds 2 --epochs 40 --networks 1 -o sure.model --json >folds.json
	holds folds.json '.calibration | .runs == 2 and ([.chances[].hot] | add) == 6'
	hotseat predict --model sure.model --json "$CORPUS/unseen" >p.json
	holds p.json '.confidence | .calibration_runs == 2 and .unusual == []'
	holds p.json '.confidence.coverage | .low < .lower_quartile and .upper_quartile <= .high and .value > 0.5'
	holds p.json '.functions[0].hot_chance > 0.5 and .functions[10].hot_chance < 0.5'
	run -0 hotseat predict --model sure.model "$CORPUS/unseen"
	contains "$output" "Expect them to cover"

	# Nothing is known of a selection that passes over the top function.
	hotseat predict --model sure.model --json -x 'kernel*' "$CORPUS/unseen" >p.json
	holds p.json '.confidence.coverage == null'

	echo 'int twice(int n) { return 2 * n; }' >small.c
	run -0 hotseat predict --model sure.model small.c
	contains "$output" "unlike those that the model was trained on"
	contains "$output" "(they had 26 to 26)"
	contains "$output" "no main function"
	contains "$output" "100% of its functions not compiled"
}

@test "a model that was not calibrated claims nothing" {
	hotseat predict --model "$CORPUS/trained.model" --json "$CORPUS/unseen" >p.json
	holds p.json '.confidence.coverage == null and all(.functions[]; .hot_chance == null)'
	run -0 hotseat predict --model "$CORPUS/trained.model" "$CORPUS/unseen"
	contains "$output" "cannot say how sure it is"
}

@test "mistakes in the options are found before any training" {
	run -2 hotseat train "$CORPUS/manifest.tsv"
	contains "$output" "give -o MODEL"
	run -2 hotseat train "$CORPUS/manifest.tsv" -o model --epochs 0
	contains "$output" "--epochs takes a whole number from 1"
	run -1 hotseat train "$CORPUS/manifest.tsv" -o nowhere/model
	contains "$output" "cannot write to nowhere"
	run -1 hotseat train "$CORPUS/manifest.tsv" -o .
	contains "$output" ". is a folder"
	cp "$CORPUS"/one{,.tsv} .
	manifest 'one|a|c|train|one|one.tsv' >manifest.tsv
	for input in manifest.tsv one one.tsv; do
		refuses "is the manifest, or a file that it names" train manifest.tsv -o $input
	done
	run -2 hotseat eval
	contains "$output" "eval takes a program and a recording"
}

@test "a recording charges inlined and library code to the function that holds it" {
	load report
	write_profile --record sampled.hot <<-END
		module|$CORPUS/one|ab12
		function|main|one.c|1
		function|kernel_1|one.c|3
		function|chore_24|one.c|9
		function|printf@plt||0
		module|/lib/libc.so.6|cd34
		function|printf||0
		thread|1|1|one
		sample|0|0|600|0 1
		sample|0|0|300|0 1 2i
		sample|0|0|60|0 2 4
		sample|0|0|40|0 2 3
	END
	labels "kernel_1||900||" "chore_24||100||" >same.tsv
	hotseat eval --json "$CORPUS/one" sampled.hot >sampled.json
	hotseat eval --json "$CORPUS/one" same.tsv >same.json
	equals "$(jq -c '[.coverage, .hot]' sampled.json)" "$(jq -c '[.coverage, .hot]' same.json)"
	holds sampled.json '.quality.unmatched_share == 0'
	holds sampled.json '.quality.samples == 1000'

	write_profile --record short.hot <<-END
		module|$CORPUS/one|ab12
		function|main|one.c|1
		thread|1|1|one
		sample|0|0|12|0
	END
	run -0 hotseat eval "$CORPUS/one" short.hot
	contains "$output" "rest on only 12 samples"
}
