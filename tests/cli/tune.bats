#!/usr/bin/env bats
# hotseat train --from, on programs whose hot function no model could guess.

load common
load report

# write_program NAME PREFIX OPERATOR: thirty functions that differ only in name and size. The argument says
# which of them runs. The first is the smallest.
write_program() {
	local number
	{
		echo '#include <stdlib.h>'
		echo 'volatile long sink;'
		for number in {1..30}; do
			echo "__attribute__((noinline)) void $2_$number(long n) { while (n--) {"
			seq -f "sink $3= %g;" "$number"
			echo '} }'
		done
		echo 'int main(int argc, char **argv) { int chosen = atoi(argv[1]);'
		for number in {1..30}; do
			echo "if (chosen == $number) $2_$number(100000000);"
		done
		echo '}'
	} >"$1.c"
	hotseat cc gcc -O1 -g "$1.c" -o "$1"
}

setup_file() {
	export BUILT=$BATS_FILE_TMPDIR
	cd "$BUILT" || return
	write_program solver method +
	write_program stranger other '^'
	hotseat record -o solver.hot -- ./solver 1 2>/dev/null
	hotseat train --from solver.hot -o tuned.model
}

# top PROGRAM [OPTION...]: the symbol of its first function.
top() {
	hotseat predict --top 1 --format list "$@"
}

build_id() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

@test "a tuned model ranks first what was hot, for predict, eval and trace" {
	[[ $(top "$BUILT/solver") != method_1 ]]
	equals "$(top "$BUILT/solver" --model "$BUILT/tuned.model")" method_1
	hotseat eval --json "$BUILT/solver" "$BUILT/solver.hot" --model "$BUILT/tuned.model" >score.json
	holds score.json '.coverage.top5pct > 0.9'
	hotseat trace --fixed -q --top 1 --model "$BUILT/tuned.model" -o run.hot -- "$BUILT/solver" 1
	hotseat report --json run.hot >run.json
	holds run.json '[.functions[] | select(.calls > 0) | .name] == ["method_1"]'
	run -0 hotseat predict --explain method_1 --model "$BUILT/tuned.model" "$BUILT/solver"
	contains "$output" "tuned on 1 run of this program"
}

@test "a later version is known again, and another program is left alone" {
	sed 's/method_2[0-5]/new_&/g; s/sink += 1;/sink -= 7;/' "$BUILT/solver.c" >later.c
	hotseat cc clang-19 -O2 later.c -o later
	equals "$(top later --model "$BUILT/tuned.model")" method_1

	sed 's/other_1(/method_1(/g' "$BUILT/stranger.c" >namesake.c
	hotseat predict --json namesake.c --model "$BUILT/tuned.model" >p.json
	equals "$(<p.json)" "$(hotseat predict --json namesake.c)"
}

@test "a renamed function is known by its code, unless another has that code too" {
	sed 's/method_/renamed_/g' "$BUILT/solver.c" >renamed.c
	hotseat cc gcc -O1 renamed.c -o renamed
	[[ $(top renamed) != renamed_1 ]]
	equals "$(top renamed --model "$BUILT/tuned.model")" renamed_1

	echo 'void twin(long n) { while (n--) { sink += 1; } }' >>renamed.c
	hotseat cc gcc -O1 renamed.c -o renamed
	hotseat predict --json --explain renamed_1 --model "$BUILT/tuned.model" renamed >p.json
	holds p.json '.confidence.recalled_runs == 1 and .explanation.recalled_share == 0'
}

@test "several programs are tuned on at once, or one after another" {
	write_profile --record stranger.hot <<-END
		module|$BUILT/stranger|$(build_id "$BUILT/stranger")
		function|other_2|stranger.c|1
		thread|1|1|stranger
		sample|0|0|600|0
	END
	hotseat train --from "$BUILT/solver.hot" stranger.hot -o together.model
	printf 'symbol\tself\nother_2\t9\n' >labels.tsv
	hotseat train --from labels.tsv --program "$BUILT/stranger" --model "$BUILT/tuned.model" -o in-turn.model
	for model in together.model in-turn.model; do
		equals "$(top "$BUILT/solver" --model $model) $(top "$BUILT/stranger" --model $model)" \
			"method_1 other_2"
	done
}

@test "a trace and a job's directory can be tuned on" {
	hotseat trace --fixed -q -f 'method_*' -o run.hot -- "$BUILT/solver" 1
	mkdir job.hot
	cp "$BUILT/solver.hot" job.hot/rank-0.hot
	cp "$BUILT/solver.hot" job.hot/rank-1.hot
	for recording in run.hot job.hot; do
		hotseat train --from $recording -o model
		equals "$(top "$BUILT/solver" --model model)" method_1
	done
}

@test "time in the program's own library counts there, and the library's build is checked" {
	hotseat cc gcc -O1 -shared -fPIC -Dmain=run "$BUILT/solver.c" -o libsolver.so
	echo 'int run(int, char **); int main(int n, char **v) { return run(n, v); }' >main.c
	hotseat cc gcc main.c -L. -lsolver -Wl,-rpath,"$PWD" -o app
	hotseat record -o app.hot -- ./app 1 2>/dev/null
	hotseat train --from app.hot -o model
	equals "$(top app --model model)" method_1

	hotseat cc gcc -O0 -shared -fPIC -Dmain=run "$BUILT/solver.c" -o libsolver.so
	run -1 hotseat train --from app.hot -o model
	contains "$output" "libsolver.so was rebuilt after app.hot was made"
}

@test "a program that is gone or rebuilt is refused, unless it is named" {
	write_profile --record old.hot <<-END
		module|$PWD/solver|ab12
		function|method_1|solver.c|1
		thread|1|1|solver
		sample|0|0|600|0
	END
	run -1 hotseat train --from old.hot -o model
	contains "$output" "cannot read $PWD/solver, the program of old.hot"
	cp "$BUILT/solver" .
	run -1 hotseat train --from old.hot -o model
	contains "$output" "solver was rebuilt after old.hot was made"
	[[ ! -e model ]]
	run -0 hotseat train --from old.hot --program solver -o model
	contains "$output" "is of another build"
	run -1 hotseat train --from old.hot --program "$BUILT/stranger" -o model
	contains "$output" "100% of the time in old.hot is in functions that"
}

@test "a model is written through a link and into a pipe" {
	touch real.model
	ln -s real.model link.model
	hotseat train --from "$BUILT/solver.hot" -o link.model
	cmp real.model "$BUILT/tuned.model"
	hotseat train --from "$BUILT/solver.hot" -o /dev/fd/1 | cmp - real.model
}

@test "mistakes in tuning are explained, and replace nothing" {
	printf 'symbol\tself\nmain\t9\n' >labels.tsv
	run -1 hotseat train --from labels.tsv -o model
	contains "$output" "name the program with --program"
	run -1 hotseat train --from absent.hot -o model
	contains "$output" "cannot read absent.hot"
	run -2 hotseat train --from labels.tsv
	contains "$output" "give -o MODEL"
	run -2 hotseat train --from labels.tsv -o labels.tsv
	contains "$output" "would replace the recording"
	run -2 hotseat train --from labels.tsv -o model --folds 2
	contains "$output" "applies only to a manifest"
	run -2 hotseat train --from labels.tsv -o model --seed 2

	cp "$BUILT/solver" .
	hotseat record -o solver.hot -- ./solver 1 2>/dev/null
	run -1 hotseat train --from solver.hot -o solver
	contains "$output" "is the program itself"
	cmp solver "$BUILT/solver"
}
