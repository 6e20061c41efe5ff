#!/usr/bin/env bats
# Inputs other than built programs, the output, and what is refused.

load common
load predict

@test "a source, its bitcode, its textual IR and a bitcode object give the same functions" {
	clang-19 -g -c -emit-llvm "$SOURCES/solver.c"
	clang-19 -g -S -emit-llvm "$SOURCES/solver.c"
	clang-19 -g -O2 -flto -c "$SOURCES/solver.c"
	ar qcs libsolver.a solver.o
	for input in solver.bc solver.ll solver.o libsolver.a; do
		predict $input
		equals "$(names)" "complain main never_called relax"
		equals "$(names .selected)" relax
		equals "$(place relax)" "$(at solver.c "void relax")"
	done
	predict "$SOURCES/solver.c"
	equals "$(names)" "complain main never_called relax stencil"
}

@test "IR without debug information names its source" {
	clang-19 -S -emit-llvm "$SOURCES/solver.c"
	predict solver.ll
	equals "$(place relax)" solver.c:null
}

@test "the C++ library's small wrappers count for their callers" {
	printf '%s\n' '#include <vector>' 'int at(std::vector<int> &values) { return values[3]; }' >wrapped.cc
	graph wrapped.cc
	equals "$(jq '.edges | length' g.json)" 0
	predict wrapped.cc
	holds p.json '.functions | length == 2 and (.[0].name | startswith("at("))'
}

@test "options after -- go to the compiler" {
	mkdir include
	echo '#define NAME from_header' >include/name.h
	printf '%s\n' '#include <name.h>' 'void NAME(void) {}' 'void OTHER(void) {}' >source.c
	refuses "name.h" source.c
	predict source.c -- -Iinclude -DOTHER=from_option
	equals "$(names)" "from_header from_option"
}

@test "Fortran sources may come in any order, and leave no files behind" {
	predict "$SOURCES/driver.f90" "$SOURCES/grid.f90"
	equals "$(names)" "MAIN grid::relax grid::relax::inner legacy legacy::inner main"
	equals "$(ls)" p.json
}

@test "a compilation database is followed, and a source that fails costs only itself" {
	mkdir 'sub folder'
	echo 'int NAME(void) { return 1; }' | tee 'sub folder/one.c' >two.c
	echo 'not C' >bad.c
	jq -n --arg here "$PWD" '[
		{directory: "\($here)/sub folder", file: "one.c", command: "gcc -DNAME=one -c \"one.c\" -o one.o"},
		{directory: $here, file: "two.c", arguments: ["gcc", "-DNAME=two", "-c", "two.c"]},
		{directory: $here, file: "two.c", arguments: ["gcc", "-DNAME=two", "-fPIC", "-c", "two.c"]},
		{directory: $here, file: "bad.c", arguments: ["gcc", "-c", "bad.c"]}]' >compile_commands.json
	for input in compile_commands.json .; do
		predict $input
		equals "$(names)" "one two"
		holds p.json '.quality.gaps | length == 1 and (.[0].path | endswith("/bad.c"))'
	done
}

@test "a precompiled header in a compilation database is no gap" {
	echo 'inline int shared() { return 1; }' >all.h
	echo 'int main() { return shared(); }' >main.cc
	touch all.h.cxx
	jq -n --arg here "$PWD" '[
		{directory: $here, command: "g++ -x c++-header -include all.h -o all.h.gch -c all.h.cxx"},
		{directory: $here, command: "g++ -include all.h -c main.cc"}]' >compile_commands.json
	predict .
	equals "$(names)" "main shared()"
	holds p.json '.quality.gaps == []'
}

@test "duplicate definitions do not stop the analysis" {
	echo 'int twice(void) { return 1; } int main(void) { return twice(); }' | tee one.c >two.c
	predict one.c two.c
	equals "$(place twice)" "one.c:1 two.c:1"
	graph one.c two.c
	equals "$(unreachable)" ""

	hotseat cc gcc -c one.c two.c
	hotseat cc gcc one.o two.o -Wl,--allow-multiple-definition -o program
	predict program
	equals "$(place twice)" one.c:1
}

@test "a compiler is found under its versioned name, and a missing one is named" {
	mkdir tools
	ln -s "$(command -v hotseat)" tools/
	run -1 env PATH="$PWD/tools" HOTSEAT_CLANG=no-such-clang hotseat predict "$SOURCES/solver.c"
	contains "$output" no-such-clang
	ln -s "$(command -v clang-19)" tools/
	run -0 env PATH="$PWD/tools" hotseat predict "$SOURCES/solver.c"
	contains "$output" relax
}

@test "without its helper, predict names the package to install" {
	mkdir bin
	cp "$(command -v hotseat)" bin/
	clang-19 -c -emit-llvm "$SOURCES/solver.c"
	run -1 bin/hotseat predict solver.bc
	contains "$output" "install llvm-19-dev"
}

@test "--top selects a count or a share, rounded up" {
	for ((i = 0; i < 30; i++)); do echo "int f$i(int x) { return x + $i; }"; done >thirty.c
	clang-19 -c -emit-llvm thirty.c
	for case in :3 7:7 10%:3 11%:4 0.1%:1 100%:30 500:30; do
		top=${case%:*}
		predict ${top:+--top "$top"} thirty.bc
		holds p.json "[.functions[].selected] == [range(30) | . < ${case#*:}]"
	done
	equals "$(hotseat predict --top 4 thirty.bc | grep -c thirty.c)" 4
	equals "$(hotseat predict --all thirty.bc | grep -c thirty.c)" 30
	for top in 0 0% 101% -3 1e1% ten ""; do
		run -2 hotseat predict --top "$top" thirty.bc
		contains "$output" "--top takes"
	done
}

@test "the table fits 100 columns, and has paths from the current folder" {
	mkdir src
	cp "$SOURCES/shapes.cc" src/
	run -0 hotseat predict --all src/shapes.cc
	contains "$output" " src/$(at shapes.cc "int main")"
	(($(wc -L <<<"$output") <= 100))

	mkdir objects
	(cd objects && hotseat cc g++ -c ../src/shapes.cc)
	run -0 hotseat predict --all objects/shapes.o
	contains "$output" " src/$(at shapes.cc "int main")"
}

@test "a source with a long name keeps its line" {
	local name=a_long_name_as_numerical_libraries_give_their_templates
	printf '\nint %s(void) { return 0; }\n' "$name" >"$name.c"
	run -0 hotseat predict "$name.c"
	contains "$output" "templates.c:2"
	(($(wc -L <<<"$output") <= 100))
}

@test "strange names stay text" {
	printf '%s\n' 'source_filename = "a\22b\1B[31m.c"' 'define void @"x\1B[2J\FF\22"() {' 'ret void' '}' >odd.ll
	run -0 hotseat predict odd.ll
	contains "$output" 'x\x1b[2J\xff"'
	[[ $output != *$'\e'* ]]
	predict odd.ll
	holds p.json '.functions[0].symbol == "x\u001b[2J\ufffd\""'
}

@test "the same inputs give the same bytes, on one CPU or on all" {
	clang++-19 -c -emit-llvm "$SOURCES/shapes.cc"
	for i in {1..6}; do cp shapes.bc "copy$i.bc"; done
	hotseat predict --json copy*.bc >all.json
	cpu=$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')
	taskset -c "$cpu" hotseat predict --json copy*.bc | cmp - all.json
}

@test "broken IR is refused with the cause, or costs only itself" {
	clang-19 -c -emit-llvm "$SOURCES/solver.c"
	head -c 900 solver.bc >cut.bc
	refuses "cut.bc: the bitcode is damaged" cut.bc
	contains "$(cat stderr.txt)" "make it again with LLVM 19"
	printf '%s\n' 'define void @f() {' 'from_the_future' '}' >new.ll
	refuses "new.ll: not IR that LLVM 19 reads: line 2" new.ll
	printf '%s\n' 'define i32 @f() {' '%a = add i32 %a, 1' 'ret i32 %a' '}' >invalid.ll
	refuses "invalid.ll: the IR is not valid" invalid.ll
	: >empty.bc
	refuses "empty.bc: the file is empty" empty.bc

	predict cut.bc new.ll solver.bc invalid.ll
	equals "$(names)" "complain main never_called relax"
	holds p.json '.quality.gaps | length == 3'
}

@test "bitcode from a later LLVM says who wrote it" {
	python3 "$PROJECT/tests/tools/future_bitcode.py" >future.bc
	refuses "LLVM99" future.bc
	contains "$(cat stderr.txt)" "newer than LLVM 19"
}

@test "bitcode with any byte changed never takes predict down" {
	clang-19 -c -emit-llvm "$SOURCES/solver.c"
	python3 - <<-'END'
		import pathlib, random
		random.seed(1)
		good = pathlib.Path("solver.bc").read_bytes()
		for number in range(60):
		    bad = bytearray(good)
		    bad[random.randrange(4, len(bad))] ^= 1 << random.randrange(8)
		    pathlib.Path(f"changed{number}.bc").write_bytes(bad)
	END
	predict changed*.bc solver.bc
	equals "$(names '.module == "solver.bc"')" "complain main never_called relax"
	holds p.json '.quality.gaps | length > 5'
}

@test "a libtool script points at the real program" {
	printf '%s\n' '#!/bin/sh' '# solver - temporary wrapper script for .libs/solver' \
		'# Generated by libtool' >solver
	mkdir .libs
	touch .libs/solver
	refuses "libtool wrapper script" ./solver
	contains "$(cat stderr.txt)" ./.libs/solver
	contains "$(cat stderr.txt)" "libtool --mode=execute"
	printf '#!/bin/sh\n' >script
	refuses "script is a script, not a binary" script
}

@test "a binary without IR or without symbols is refused with the next step" {
	gcc "$SOURCES/solver.c" -o plain
	refuses "plain carries no IR" plain
	contains "$(cat stderr.txt)" "hotseat build"
	hotseat cc gcc "$SOURCES/solver.c" -o built
	strip built -o stripped
	refuses "stripped is stripped" stripped
	contains "$(cat stderr.txt)" "the copy in the build folder"
	head -c 5000 built >short
	refuses "short is a damaged or incomplete ELF file" short
}

@test "damaged or too new IR in a binary is reported" {
	echo 'int other(void) { return 1; }' >other.c
	hotseat cc gcc -c other.c "$SOURCES/solver.c"
	# change OBJECT OFFSET: overwrites one byte of its IR.
	change() {
		objcopy --dump-section .hotseat.ir=section "$1"
		printf '\177' | dd of=section bs=1 seek="$2" conv=notrunc status=none
		objcopy --update-section .hotseat.ir=section "$1" changed.o
	}
	change other.o 8
	refuses "a newer hotseat stored the IR" changed.o
	change other.o 30
	refuses "is damaged" changed.o
	gcc changed.o solver.o -o program
	predict program
	equals "$(names '.source == "size"')" other
	holds p.json 'any(.quality.gaps[]; .reason | test("damaged"))'
}

@test "other wrong inputs say what is wrong" {
	refuses "cannot read missing.c" missing.c
	refuses "is a folder with no compile_commands.json" .
	mkfifo pipe
	refuses "pipe is a pipe" pipe
	echo hello >notes.txt
	refuses "notes.txt is not a program" notes.txt
	echo '[{' >broken.json
	refuses "not valid JSON" broken.json
	echo '[{"file": "a.c"}]' >thin.json
	refuses "entry 1" thin.json
	echo 'int data;' >data.c
	refuses "no function is defined in data.c" data.c
	refuses "notes.txt" --model notes.txt data.c
	run -2 hotseat predict
	contains "$output" "no input"
}
