#!/usr/bin/env bats
# The rows of a built program are the functions that it has.

load common
load predict

# The functions that nm finds, without clone suffixes and start-up code.
nm_functions() {
	nm -S --defined-only "$1" | awk 'NF == 4 && $3 ~ /[tTW]/ { print $4 }' |
		sed -E 's/\.(cold|part|isra|constprop).*//' | grep -vx '_start\|_dl_relocate_static_pie' |
		sort -u | xargs
}

@test "the kernel of a solver ranks first with every compiler and linker" {
	for compiler in "gcc -O0" "gcc -O3 -fuse-ld=gold" "clang-19 -O2 -fuse-ld=lld" \
		"gcc -O2 -fuse-ld=mold -no-pie"; do
		# shellcheck disable=SC2086
		hotseat cc $compiler "$SOURCES/solver.c" -o solver
		predict solver
		equals "$(names)" "complain main never_called relax"
		equals "$(names .selected)" relax
		equals "$(place relax)" "$(at solver.c "void relax")"
		holds p.json '.quality.by_size == 0 and .quality.gaps == []'
		holds p.json 'INDEX(.functions[]; .name) | .main.calls == 1 and .complain.calls <= 1
			and .relax.calls > 1
			and .main.total.share > .relax.self.share'
	done
}

@test "clones count as their original" {
	cat >clones.c <<-'END'
		#include <stdlib.h>
		volatile int sink;
		__attribute__((noinline)) static void cloned(int *unused, int n) { while (n--) sink++; }
		__attribute__((noinline)) void split(int n) { if (n < 0) abort(); sink = n; }
		int main(int argc, char **argv) { cloned(&argc, 9); split(argc); return 0; }
	END
	hotseat cc gcc -O2 clones.c -o program
	contains "$(nm program)" cloned.constprop
	contains "$(nm program)" split.cold
	predict program
	equals "$(names '.source == "model"')" "$(nm_functions program)"
}

@test "C++ built by g++ is matched with clang's names for it" {
	hotseat cc g++ -O2 -fopenmp -c "$SOURCES/shapes.cc"
	hotseat cc g++ -fopenmp shapes.o -o shapes
	predict shapes
	equals "$(names '.source == "size"')" ""
	equals "$(place 'Square::Square(double)')" "$(at shapes.cc "explicit Square")"
	equals "$(place 'label(int)')" "$(at shapes.cc "string label")"
	equals "$(place 'main::{lambda(int)#1}::operator()(int) const')" "$(at shapes.cc "auto first")"
	equals "$(place 'main::{lambda(int)#2}::operator()(int) const')" "$(at shapes.cc "auto second")"
	equals "$(place main._omp_fn.0) $(place main._omp_fn.1)" "$(at shapes.cc "omp parallel")"
	graph shapes
	equals "$(callees main parallel)" "main._omp_fn.0 main._omp_fn.1"
	contains "$(callees main._omp_fn.0)" "triple<int>(int)"
}

@test "Fortran built by gfortran is matched with flang's names for it" {
	hotseat cc gfortran -O0 -fopenmp -c "$SOURCES/grid.f90" "$SOURCES/driver.f90"
	hotseat cc gfortran -fopenmp grid.o driver.o -o driver
	predict driver
	equals "$(names '.source == "size"')" ""
	equals "$(place grid::relax)" grid.f90:4
	equals "$(place inner)" "driver.f90:5 grid.f90:14"
	equals "$(place legacy)" driver.f90:1
	equals "$(names '.calls == 1 and (.name | test("MAIN|legacy|main"))')" "MAIN legacy main"
	graph driver
	equals "$(callees MAIN)" "grid::relax legacy"
	equals "$(callees grid::relax parallel)" grid::relax._omp_fn.0
}

@test "Fortran is matched after link-time optimisation too" {
	hotseat cc gfortran -O1 -fno-inline -flto -c "$SOURCES/grid.f90" "$SOURCES/driver.f90"
	hotseat cc gfortran -O1 -fno-inline -flto grid.o driver.o -o driver
	predict driver
	equals "$(names '.source == "size"')" ""
	equals "$(place grid::relax)" grid.f90:4
}

@test "flang's runtime is no part of the ranking" {
	hotseat cc flang-new-19 -O0 "$SOURCES/grid.f90" "$SOURCES/driver.f90" -o driver
	predict driver
	equals "$(names)" "MAIN grid::relax grid::relax::inner legacy legacy::inner main"
	holds p.json '.quality.by_size == 0'
}

@test "sources of one name in two folders are both listed, each with its own static functions" {
	mkdir a b
	printf '%s\n' 'static int local(int x) { return x + 1; }' 'int from_a(int x) { return local(x); }' >a/util.c
	printf '%s\n' '' 'static int local(int x) { return x + 2; }' 'int from_b(int x) { return local(x); }' >b/util.c
	echo 'int from_a(int), from_b(int); int main(void) { return from_b(1) + from_a(2); }' >main.c
	hotseat cc gcc -c a/util.c -o a/util.o
	hotseat cc gcc -c b/util.c -o b/util.o
	ar qcs libutil.a a/util.o b/util.o
	ar qcsT libthin.a a/util.o b/util.o
	hotseat cc gcc main.c libutil.a -o program
	for input in libutil.a libthin.a program; do
		predict $input
		equals "$(names '.name != "main"')" "from_a from_b local local"
		equals "$(jq -r '[.functions[] | select(.name == "local")
			| "\(.file | split("/")[-2]):\(.line)"] | sort | join(" ")' p.json)" "a:1 b:2"
	done
}

@test "what has no IR is named, counted and ranked by size" {
	printf '%s\n' '.text' '.globl in_assembly' '.type in_assembly, @function' \
		'in_assembly: .fill 300, 1, 0x90' 'ret' '.size in_assembly, .-in_assembly' \
		'.section .note.GNU-stack, "", @progbits' >fast.s
	printf '%s\n' 'volatile int v;' 'void small(void) {}' 'void large(void) { v++; v++; v++; }' >outside.c
	gcc -c outside.c
	hotseat cc gcc -c fast.s "$SOURCES/solver.c"
	hotseat cc gcc fast.o outside.o solver.o -o program
	for inputs in program "fast.o outside.o solver.o"; do
		# shellcheck disable=SC2086
		predict $inputs
		equals "$(jq -r '[.functions[] | select(.source == "size" and .calls == null) | .name]
			| join(" ")' p.json)" "in_assembly large small"
		holds p.json '[.quality.gaps[] | [(.path | sub(".*/"; "") | sub("[.].*"; "")), .functions]]
			== [["outside", 2], ["fast", 1]]'
	done
	run -0 hotseat predict program
	contains "$output" "4 of 7 functions (57.1%) are ranked from IR, and 3 by size"
	contains "$output" "1 in fast.s: "
}

@test "assembly without function symbols is named as unranked" {
	printf '%s\n' '.text' '.globl bare' 'bare: ret' '.section .note.GNU-stack, "", @progbits' >bare.s
	hotseat cc gcc -c bare.s "$SOURCES/solver.c"
	hotseat cc gcc bare.o solver.o -o program
	predict program
	holds p.json '.quality.gaps[0] | (.path | endswith("bare.s")) and (.reason | test("none of its code"))'
	run -0 hotseat predict program
	[[ $output != *"Every function"* ]]
}

@test "objects without IR are not called unranked when their functions have rows" {
	echo 'int one(void) { return 1; }' >one.c
	echo 'int two(void) { return 2; }' >two.c
	gcc -c one.c two.c
	hotseat cc gcc one.o two.o "$SOURCES/solver.c" -o program
	predict program
	equals "$(names '.source == "size"')" "one two"
	holds p.json '[.quality.gaps[].reason | select(test("not compiled under hotseat$"))] | length == 2'
}

@test "many gaps with one reason take one line, which leaves room for the others" {
	for i in {1..7}; do echo "int f$i(void) { return $i; }" >"part$i.c"; done
	gcc -c part?.c
	echo 'not IR' >unreadable.ll
	hotseat cc gcc -c "$SOURCES/solver.c"
	run -0 hotseat predict part?.o solver.o unreadable.ll
	contains "$output" "- 7 in part1.o and 6 others: it was not built with"
	contains "$output" "- unreadable.ll: "
	run -0 hotseat predict --all part?.o solver.o unreadable.ll
	contains "$output" "- 1 in part7.o: "
}

@test "a stripped program is named, although its library can be ranked" {
	echo 'int shared(void) { return 0; }' >shared.c
	echo 'int shared(void); int main(void) { return shared(); }' >main.c
	hotseat cc gcc -shared -fPIC shared.c -o libshared.so
	hotseat cc gcc main.c -L. -lshared -Wl,-rpath,"$PWD" -o program
	strip program
	predict program
	equals "$(names)" shared
	holds p.json '.quality.gaps | length == 1 and (.[0].path | endswith("/program"))'
	holds p.json '.quality.gaps[0].reason | test("stripped, so none of its functions")'
	holds p.json '.confidence.unusual[0] | startswith("1 function (")'
}

@test "functions whose symbols were stripped are counted, where others remain" {
	echo '__attribute__((noipa)) static int first(int n) { return n + 1; }
		__attribute__((noipa)) static int second(int n) { return n * 3; }
		int main(int argc, char **argv) { return argc > 1 ? first(argc) : second(argc); }' >main.c
	for options in -O0 "-O2 -static"; do
		# shellcheck disable=SC2086 # several words
		hotseat cc gcc -w $options main.c -o program
		predict program
		holds p.json '[.quality.gaps[] | select(.reason | test("stripped"))] == []'
	done
	hotseat cc clang-19 -w -O0 -fbasic-block-sections=all main.c -o program
	predict program
	holds p.json '[.quality.gaps[] | select(.reason | test("stripped"))] == []'
	hotseat cc gcc -w -O2 main.c -o program
	strip -x program
	predict program
	holds p.json '.quality.gaps[0].reason | test("partly stripped, which leaves 2 functions")'
}

@test "link-time optimisation leaves the functions that remain" {
	for compiler in gcc "clang-19 -fuse-ld=lld"; do
		# shellcheck disable=SC2086
		hotseat cc $compiler -O2 -flto -c "$SOURCES/solver.c"
		predict solver.o
		contains "$(names)" "never_called relax"
		# shellcheck disable=SC2086
		hotseat cc $compiler -O2 -flto solver.o -o solver
		predict solver
		equals "$(names '.source == "model"')" "$(nm_functions solver)"
	done
}

@test "a function keeps its IR if only the unused code of a fat object has it inlined" {
	echo 'static long work(long n) {
			long s = 0;
			for (long i = 0; i < n; i++)
				for (long j = 0; j < 100; j++) {
					s = s * 31 + (i ^ j);
					s += s % 7 == 3 ? j * i : s % 11 == 2 ? s >> 5 : s % 13 ? s / 17 : s / 23;
				}
			return s;
		}
		long guard(long n) { return n > 0 ? work(n) : 0; }' >work.c
	echo 'long guard(long);
		__attribute__((noipa)) long first(long n) { return guard(n) + 1; }
		__attribute__((noipa)) long second(long n) { return guard(n + 3) * 2; }
		int main(int argc, char **argv) { return first(argc) + second(argc); }' >main.c
	hotseat cc gcc -O2 -flto -ffat-lto-objects -c work.c main.c
	lacks "$(nm work.o)" " work"
	hotseat cc gcc -O2 -flto work.o main.o -o program
	predict program
	equals "$(names '.source == "model"')" "$(nm_functions program)"
	contains "$(names)" work
}

@test "static namesakes that link-time optimisation joins are pointed out" {
	for side in a b; do
		echo "volatile int $side; __attribute__((noinline)) static void step(void) { $side++; }
			void from_$side(void) { step(); }" >$side.c
	done
	echo 'void from_a(void), from_b(void); int main(void) { from_a(); from_b(); }' >main.c
	hotseat cc gcc -O2 -flto a.c b.c main.c -o program
	predict program
	holds p.json 'any(.quality.gaps[]; .reason | test("2 static functions named step share one row"))'
}

@test "the body that ENTRY statements share is named after its procedure" {
	printf '%s\n' 'subroutine first(x)' 'x = 1' 'entry second(x)' 'x = x + 1' 'end' >entry.f90
	hotseat cc gfortran -c entry.f90
	predict entry.o
	equals "$(names)" "first first.master second"
}

@test "the share of a function that the linker inlined goes to its caller" {
	printf '%s\n' 'volatile int sink;' 'void kernel(int n) { for (int i = 0; i < n; i++)' \
		'for (int j = 0; j < n; j++) sink += i * j; }' >kernel.c
	printf '%s\n' 'void kernel(int); extern volatile int sink;' \
		'__attribute__((noinline)) void wrapper(int n) { kernel(n); }' \
		'__attribute__((noinline)) void other(void) { sink++; }' \
		'int main(int n, char **v) { for (int i = 0; i < n; i++) { wrapper(n); other(); } }' >main.c
	hotseat cc gcc -O2 -flto -c kernel.c main.c
	hotseat cc gcc -O2 -flto kernel.o main.o -o program
	predict program
	equals "$(names)" "main other wrapper"
	equals "$(names .selected)" wrapper
}

@test "an inline function that many sources define has one row" {
	echo 'inline int shared(int x) { return x + 1; }' >shared.h
	echo -e '#include "shared.h"\nint one() { return shared(1); }' >one.cc
	echo -e '#include "shared.h"\nint one(); int main() { return shared(one()); }' >two.cc
	hotseat cc g++ -c one.cc two.cc
	hotseat cc g++ one.o two.o -o program
	for inputs in program "one.o two.o" "one.cc two.cc"; do
		# shellcheck disable=SC2086
		predict $inputs
		equals "$(names '.source == "model"')" "main one() shared(int)"
		holds p.json '.functions | length == 3'
	done
}

@test "a strong definition takes the place of a weak one" {
	echo '__attribute__((weak)) int hook(void) { return 1; } int main(void) { return hook(); }' >weak.c
	echo 'int hook(void) { return 2; }' >strong.c
	hotseat cc gcc -c weak.c strong.c
	hotseat cc gcc weak.o strong.o -o program
	predict program
	equals "$(place hook)" strong.c:1
}

@test "linked libraries with IR are part of the program, which is not run" {
	mkdir lib
	printf '%s\n' '#include <stdio.h>' 'int used(int x) { return x + 1; }' 'int unused(int x) { return x; }' \
		'__attribute__((constructor)) static void start(void) { fopen("ran", "w"); }' >library.c
	echo 'int used(int); int main(void) { return used(1); }' >main.c
	hotseat cc gcc -fPIC -shared library.c -o lib/libwork.so
	# shellcheck disable=SC2016
	hotseat cc gcc main.c -Llib -lwork -Wl,-rpath,'$ORIGIN/lib' -o program
	predict program lib/libwork.so
	equals "$(names '.module == "libwork.so"')" "start unused used"
	equals "$(names '.module == "program"')" main
	[[ ! -e ran ]]
	graph program
	equals "$(unreachable)" unused
	graph lib/libwork.so
	equals "$(unreachable)" ""

	mv lib elsewhere
	predict program
	holds p.json '.quality.gaps[0] | .path == "libwork.so" and (.reason | test("not found"))'
	holds p.json '.confidence.coverage == null'
}

@test "a static C library stays below the program's own kernel" {
	hotseat cc gcc -O2 -static "$SOURCES/solver.c" -o solver
	predict solver
	holds p.json '.functions[0].name == "relax" and .quality.by_size > 100'
}
