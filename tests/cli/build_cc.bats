#!/usr/bin/env bats
# One compiler call.
# shellcheck disable=SC2154 # bats sets $stderr.

load build

@test "every C compiler gives a working program with IR and patch points" {
	write_c_program
	for compiler in gcc cc x86_64-linux-gnu-gcc clang-19 mpicc; do
		hotseat cc $compiler -O2 -Wall -Werror -fcf-protection -c main.c twice.c
		hotseat cc $compiler -Werror main.o twice.o -o program
		equals "$(./program)" 42
		equals "$(sources_with_ir program)" "main.c twice.c"
		has_patch_point program twice
		rm program ./*.o
	done
}

@test "inline functions in several objects link with every linker" {
	cat >shared.h <<-'END'
		__attribute__((noinline)) inline int triple(int x) { return 3 * x; }
		__attribute__((noinline)) inline int square(int x) { return x * x; }
	END
	printf '#include "shared.h"\nint first(int x) { return triple(x) + square(x); }\n' >first.cc
	printf '#include "shared.h"\nint first(int);\nint unused() { return 1; }
		int main(int n, char **) { return first(n) + triple(n) + square(n); }\n' >main.cc
	for compiler in g++ clang++-19 mpicxx; do
		hotseat cc $compiler -ffunction-sections -c first.cc main.cc
		for linker in bfd gold lld mold; do
			hotseat cc $compiler -B/usr/lib/llvm-19/bin -fuse-ld=$linker -Wl,--gc-sections \
				-Wl,--fatal-warnings first.o main.o -o program
			run -8 ./program
			equals "$(sources_with_ir program)" "first.cc main.cc"
			has_patch_point program _Z6triplei
			equals "$(nm program | grep -c unused)" 0
		done
	done
	same_as_plain g++ -pipe first.cc main.cc -o at-once
	run -8 ./at-once
}

@test "the code differs from the plain compiler's by the patch point alone" {
	cat >sum.c <<-'END'
		double sum(const double *a, int n) { double s = 0; while (n--) s += a[n] * a[n]; return s; }
	END
	printf 'function dot(a, n)\nreal a(n)\ndot = sum(a * a)\nend\n' >sum.f90
	instructions() {
		objdump -d --no-show-raw-insn --no-addresses "$1" | grep -P '^\t' | grep -Ev 'nop|xchg +%ax' |
			sed 's/ *[#<].*//'
	}
	for command in 'gcc sum.c' 'clang-19 sum.c' 'gfortran sum.f90' 'flang-new-19 sum.f90'; do
		$command -O3 -ffast-math -c -o plain.o
		# shellcheck disable=SC2086
		hotseat cc $command -O3 -ffast-math -c -o kept.o
		contains "$(instructions plain.o)" mul
		equals "$(instructions kept.o)" "$(instructions plain.o)"
	done
}

@test "sources of one name in one archive are both kept, with their own functions" {
	mkdir a b
	echo 'static int helper(void) { return 1; } int from_a(void) { return helper(); }' >a/util.c
	echo 'static int helper(void) { return 2; } int from_b(void) { return helper(); }' >b/util.c
	echo 'int spare(void) { return 0; }' >spare.c
	echo 'int from_a(void), from_b(void); int main(void) { return from_a() + from_b(); }' >main.c
	for source in a/util.c b/util.c spare.c; do
		hotseat cc gcc -c $source -o "${source%.c}.o"
	done
	ar qcs libutil.a a/util.o b/util.o spare.o
	hotseat cc gcc main.c -L. -lutil -o program
	run -3 ./program
	equals "$(sources_with_ir program)" "a/util.c b/util.c main.c"
	equals "$(records program '[.[].functions | join(",")] | join(" ")')" \
		"from_a,helper from_b,helper main"
}

@test "unusual command lines give the plain compiler's results, and IR for every source" {
	write_c_program
	cp twice.c twice.txt
	echo '-O2 "main.c" @inner' >outer
	echo 'twice.c' >inner
	for compiler in gcc clang-19; do
		while IFS='|' read -r arguments sources; do
			rm -f a.out
			# shellcheck disable=SC2086
			same_as_plain $compiler $arguments
			equals "$(./a.out)" 42
			equals "$(sources_with_ir a.out)" "$sources"
		done <<-'END'
			-w main.c twice.c|main.c twice.c
			main.c -Wl,--start-group twice.c -lm -Wl,--end-group|main.c twice.c
			-x c twice.txt -x none main.c --output=a.out|twice.txt main.c
			@outer -oa.out|main.c twice.c
		END
	done
}

@test "side files and diagnostics are the compiler's own" {
	write_c_program
	echo 'int f(void) { int idle; return missing; }' >broken.c
	echo 'int g(void) { int idle; return 0; }' >warned.c
	same_as_plain gcc -c -MD -MP main.c
	contains "$(head -1 main.d)" "main.o: main.c"
	same_as_plain gcc -c -Wp,-MD,deps.txt -save-temps -g -gsplit-dwarf --coverage twice.c
	equals "$(sources_with_ir twice.o)" twice.c
	same_as_plain gcc -MMD -save-temps main.c twice.c -o program
	same_as_plain gcc -Wall -c warned.c
	same_as_plain gcc -c broken.c -o broken.o
	same_as_plain clang-19 -Wall -Werror -c warned.c
	same_as_plain gcc main.c twice.c -lmissing
	same_as_plain gcc -c absent.c
	same_as_plain gcc -c main.c -o
	same_as_plain gcc
}

@test "objects that a failing call did write have IR" {
	write_c_program
	echo 'syntax error' >broken.c
	same_as_plain gcc -c broken.c twice.c
	equals "$(sources_with_ir twice.o)" twice.c
}

@test "calls that make no object are left alone" {
	write_c_program
	echo 'int twice(int);' >twice.h
	for arguments in '-E twice.c' '-MM main.c' '-S -o - twice.c' '-fsyntax-only main.c' \
		'-c twice.c -o /dev/null' 'twice.h' '--version' '-print-file-name=libc.so'; do
		# shellcheck disable=SC2086
		same_as_plain gcc $arguments
	done
	echo 'int call(void) { return twice(1); }' >user.c
	hotseat cc gcc -include twice.h -c user.c
	equals "$(sources_with_ir user.o)" user.c
}

@test "a source from standard input has IR, and one from a pipe is left to the compiler" {
	echo '#define FACTOR 2' >factor.h
	printf '#include "factor.h"\nint twice(int x) { return FACTOR * x; }\n' |
		hotseat cc gcc -x c -c - -o input.o
	equals "$(sources_with_ir input.o)" "<stdin>"
	has_patch_point input.o twice

	hotseat cc gcc -x c -c <(echo 'int piped(void) { return 1; }') -o piped.o
	has_patch_point piped.o piped
	contains "$(records piped.o '.[0].problem')" "not a regular file"
}

@test "clang gets the options that change a source's meaning, and none that are GCC's alone" {
	mkdir include
	echo '#define FROM_HEADER 1' >include/header.h
	cat >old.c <<-'END'
		#include <header.h>
		#include <quadmath.h>
		#if !FROM_HEADER || WORD != 7 || !FORWARDED || !defined __AVX2__ || !defined _OPENMP
		#error an option was lost
		#endif
		char unsigned_char[(char)-1 > 0 ? 1 : -1];
		implicit(x) { int *p = x; undeclared(p); return; }
	END
	hotseat cc gcc -w -fpermissive -c old.c -isystem include -D WORD=7 -Wp,-DFORWARDED -mavx2 -fopenmp \
		-funsigned-char -std=legacy -fno-tree-vrp -fipa-pta -malign-data=abi --param max-unroll-times=2
	equals "$(sources_with_ir old.o)" old.c
}

@test "what only GCC takes gets IR from GCC" {
	cat >nested.c <<-'END'
		int outer(int n) { int inner(int k) { return k + n; } return inner(1) + inner(2); }
	END
	hotseat cc gcc -c nested.c
	equals "$(records nested.o '.[0].ir')" true
	contains "$(problem_of nested.o nested.c)" "translated from GCC's own IR, after clang: nested.c:1:"
}

@test "IR from GCC computes what the source does, where no layout is involved" {
	cat >scalar.c <<-'END'
		static long step(long n) { return n & 1 ? 3 * n + 1 : n >> 1; }
		int steps(long n) { int count = 0; for (; n != 1; count++) n = step(n); return count; }
		unsigned gcd(unsigned a, unsigned b) { while (b) { unsigned t = a % b; a = b; b = t; } return a; }
		double root(float x) {
			double r = x < 0 ? -x : x;
			for (int i = 0; i < 9 && !(r == 0); i++) r = 0.5 * (r + x / r);
			return r;
		}
		int kind(int c) {
			switch (c) { case 1: return 7; case 2: return -c; case 3: c = ~c; case 4: return c * 5;
			case 5: return 11; case 6: break; default: return c > 40 ? c : 40; }
			return (char)(c << 5);
		}
	END
	cat >main.c <<-'END'
		#include <stdio.h>
		int steps(long), kind(int); unsigned gcd(unsigned, unsigned); double root(float);
		int main(void) {
			for (int i = 1; i < 60; i++)
				printf("%d %u %a %d\n", steps(i), gcd(4000000000u, 6 * i), root(i), kind(i));
		}
	END
	HOTSEAT_CLANG=false hotseat cc gcc -c scalar.c
	contains "$(problem_of scalar.o scalar.c)" "translated from GCC's own IR"
	stored_ir scalar.o >translated.ll
	gcc main.c scalar.o -o by-gcc
	clang-19 -w main.c translated.ll -o by-translation
	equals "$(./by-translation)" "$(./by-gcc)"
}

@test "IR survives link-time optimisation, in objects and in archives" {
	write_c_program
	for compiler in 'gcc -flto' 'gcc -flto -ffat-lto-objects' 'clang-19 -flto' \
		'clang-19 -flto=thin -fuse-ld=lld'; do
		# shellcheck disable=SC2086
		hotseat cc $compiler -w -fno-inline -O1 -c main.c twice.c
		for kind in rcs rcsT; do
			rm -f libtwice.a
			"$([[ $compiler == gcc* ]] && echo gcc-ar || echo llvm-ar-19)" $kind libtwice.a twice.o
			# shellcheck disable=SC2086
			hotseat cc $compiler main.o -L. -ltwice -o program
			equals "$(./program)" 42
			equals "$(sources_with_ir program)" "main.c twice.c"
			has_patch_point program main
		done
	done
}

@test "bitcode objects are accepted, and objects without IR are named" {
	cat >main.c <<-'END'
		int one(void), two(void), four(void);
		int main(void) { return one() + two() + four(); }
	END
	printf '.globl one\n.type one, @function\none: mov $%s, %%eax\nret\n.size one, .-one
		.section .note.GNU-stack,"",@progbits\n' 1 >one.s
	echo 'int two(void) { return 2; }' >two.c
	echo 'int four(void) { return 4; }' >four.c
	echo 'int spare(void) { return 0; }' >spare.c
	gcc -c two.c spare.c
	ar rcs libold.a two.o spare.o
	clang-19 -emit-llvm -c four.c -o four.o

	run --separate-stderr -0 hotseat build -- sh -c \
		'clang-19 -Werror -c one.s && clang-19 -fuse-ld=lld main.c one.o four.o libold.a -o program'
	contains "$stderr" "kept the IR of 2 of 4 sources"
	contains "$stderr" "one.s: assembly has no IR"
	contains "$stderr" "libold.a(two.o): not compiled under hotseat"
	run -7 ./program
	equals "$(sources_with_ir program)" "main.c four.o"
	equals "$(problem_of program 'libold.a(two.o)')" "not compiled under hotseat"
}

@test "IR travels through partial links and into shared libraries" {
	write_c_program
	echo 'int thrice(int x) { return 3 * x; }' >thrice.c
	hotseat cc gcc -fPIC -c twice.c thrice.c
	hotseat cc gcc -r twice.o thrice.o -o both.o
	hotseat cc gcc -shared both.o -o libboth.so
	hotseat cc gcc main.c -L. -lboth -o program
	equals "$(LD_LIBRARY_PATH=. ./program)" 42
	equals "$(sources_with_ir libboth.so)" "twice.c thrice.c"
	equals "$(sources_with_ir program)" main.c
	equals "$(readelf -lW program | grep -c hotseat.ir)" 0
}

@test "duplicate definitions that the linker takes do not stop anything" {
	write_c_program
	cp twice.c again.c
	same_as_plain gcc main.c twice.c again.c -Wl,--allow-multiple-definition
	equals "$(sources_with_ir a.out)" "main.c twice.c again.c"
}

@test "a missing front end is named, and the code is still made" {
	write_fortran_program
	mkdir tools
	ln -s "$(command -v clang-19)" tools/my-clang
	echo 'int one(void) { return 1; }' >one.c
	HOTSEAT_CLANG=tools/my-clang hotseat cc clang-19 -c one.c
	equals "$(sources_with_ir one.o)" one.c

	HOTSEAT_CLANG=absent hotseat cc clang-19 -c one.c
	has_patch_point one.o one
	equals "$(records one.o '.[0].ir')" false
	contains "$(problem_of one.o one.c)" "install the package clang-19"
	HOTSEAT_FLANG=absent hotseat cc gfortran -c base.f90
	contains "$(problem_of base.o base.f90)" "install the package flang-19"
}

@test "a link that would strip keeps the names of functions" {
	write_c_program
	for option in -s -Wl,-O1,--strip-all '-Xlinker -s'; do
		# shellcheck disable=SC2086
		run --separate-stderr -0 hotseat build -- gcc -g main.c twice.c $option -o program
		contains "$stderr" "kept the symbols of 1 file"
		has_patch_point program twice
		equals "$(readelf -SW program | grep -c debug_info)" 0
		equals "$(sources_with_ir program)" "main.c twice.c"
	done
}

@test "executables keep their relocations, unless the linker cannot" {
	write_c_program
	hotseat cc gcc -fPIC -c main.c twice.c
	while read -r kept options; do
		# shellcheck disable=SC2086
		run -0 hotseat cc gcc main.o twice.o $options -o program
		equals "$output" ""
		equals "$options $(readelf -SW program | grep -c 'rela\.text')" "$options $kept"
	done <<-'END'
		1 -s
		1 -fuse-ld=gold
		0 -fuse-ld=gold -Wl,-O1,--gc-sections
		0 -fuse-ld=mold -s
		0 -shared
	END

	mkdir tools
	printf '#!/bin/sh\ncase "$*" in *--emit-relocs*) exit 1 ;; esac\nexec ld.bfd "$@"\n' >tools/ld
	chmod +x tools/ld
	hotseat cc gcc -Btools main.o twice.o -o program
	equals "$(./program)" 42
	run -1 hotseat cc gcc main.o
	equals "$(grep -c 'undefined reference' <<<"$output")" 1
}

@test "strip, as a step of the build, keeps them too" {
	write_c_program
	run --separate-stderr -0 hotseat build -- sh -c \
		'gcc -g main.c twice.c -o program && install -s program installed && strip -s program'
	contains "$stderr" "kept the symbols of 2 files"
	for file in program installed; do
		equals "$(./$file)" 42
		has_patch_point $file twice
		equals "$(readelf -SW $file | grep -c debug_info)" 0
		equals "$(sources_with_ir $file)" "main.c twice.c"
	done

	run --separate-stderr -0 hotseat build -- install -s program alone
	equals "$stderr" "hotseat: kept the symbols of 1 file that the build strips: tracing needs them"
}

@test "so do objcopy and LLVM's tools, however their options are spelled" {
	echo '__attribute__((noipa)) static double inner(int n) { return n * 1.5; }
		__attribute__((noipa)) int outer(int n) { return inner(n); }
		int main(int argc, char **argv) { return outer(argc) != 1; }' >main.c
	hotseat cc gcc -w -O2 -g main.c -o whole
	while read -r debug_sections command; do
		echo "$command"
		cp whole program
		hotseat build -- sh -c "$command" </dev/null
		./program
		equals "$(readelf -SW program | grep -c ' [.]debug_info')" "$debug_sections"
		equals "$(sources_with_ir program)" main.c
		equals "$(readelf -sW program | grep -cE 'FILE .* main.c$|FUNC .* (inner|outer)$')" 3
	done <<-'END'
		0 strip -g program
		0 strip -so program whole
		0 strip -K main -R.comment program
		1 strip -N main program
		0 strip -s -- program
		0 objcopy -S whole program
		0 objcopy --strip-unneeded --change-start -0x0 program
		1 objcopy --strip-symbol main program
		1 objcopy -R .comment program
		0 llvm-strip-19 program
		0 llvm-strip-19 -x program
		1 llvm-strip-19 -X program
		0 llvm-objcopy-19 --strip-all program
		0 llvm-objcopy-19 -px program
	END
}

@test "removing a symbol into another file leaves the input as it was" {
	write_c_program
	hotseat cc gcc -g main.c twice.c -o program
	cp program before
	echo -N main >options
	for command in "objcopy -N main program" "objcopy program -N main" \
		"objcopy @options program" "llvm-objcopy-19 @options program" \
		"objcopy --strip-deb -N main program" \
		"objcopy --preserve program --strip-symbol main" \
		"objcopy --add-gnu-debuglink before -N main program" \
		"strip -N main program -o" "strip program --strip-symbol main --output-file"; do
		rm -f changed
		# shellcheck disable=SC2086 # several words
		hotseat build -- $command changed
		cmp program before
		equals "$(./changed)" 42
		equals "$(nm changed | grep -c ' main$')" 0
		equals "$(sources_with_ir changed)" "main.c twice.c"
	done
}

@test "a symbol is removed in place however the command is spelled" {
	write_c_program
	hotseat cc gcc -g main.c twice.c -o built
	gcc -c twice.c
	echo -N main >options
	for command in "objcopy program --strip-symbol main --keep-section .comment" \
		"strip --output-format elf64-x86-64 -N main program" "strip @options program" \
		"strip -N main program twice.o"; do
		cp built program
		touch -d @1000000000 program
		# shellcheck disable=SC2086 # several words
		hotseat build -- $command -p
		equals "$(./program)" 42
		equals "$(nm program | grep -c ' main$')" 0
		equals "$(stat -c %Y program)" 1000000000
	done
}

@test "strip keeps the symbols with a response file, or an option that only looks like --discard" {
	write_c_program
	hotseat cc gcc -g main.c twice.c -o program
	echo -s >options
	for option in @options --disable-deterministic-archives; do
		hotseat build -- strip "$option" program -o stripped
		equals "$(nm stripped | grep -c ' main$')" 1
	done
}

@test "a tool that refuses the softened command gets the one that was given" {
	write_c_program
	hotseat cc gcc -g main.c twice.c -o program
	mkdir old
	cat >old.c <<-'END'
		#include <stdio.h>
		#include <string.h>
		int main(int argc, char **argv) {
			printf("%d %s\n", argc, argv[1]);
			return strcmp(argv[1], "-s") != 0;
		}
	END
	gcc old.c -o old/strip
	run --separate-stderr -0 hotseat build -- old/strip -s program
	equals "$output" "3 -s"
	lacks "$stderr" "kept the symbols"
}

@test "a command that hotseat cannot soften runs as it was given" {
	write_c_program
	hotseat cc gcc -g main.c twice.c -o program
	echo --only-keep-debug >options
	for command in "llvm-strip-19 @options program -o" "strip --strip-unn program -o"; do
		$command plain
		# shellcheck disable=SC2086 # several words
		run -0 hotseat build -- $command captured
		lacks "$output" "kept the symbols"
		cmp plain captured
	done
	run -1 hotseat build -- strip --no-such-option program
	equals "$(grep -c 'unrecognized option' <<<"$output")" 1
}

@test "what strip and objcopy do for other ends is unchanged" {
	write_c_program
	gcc -g -c main.c
	gcc -g main.c twice.c -o program
	for command in "strip -N main main.o -o" "objcopy --only-keep-debug -x program" \
		"objcopy -S -O binary -j .text program" "objcopy -I binary -O ihex main.c"; do
		$command plain
		# shellcheck disable=SC2086 # several words
		hotseat build -- $command captured
		cmp plain captured
	done
}

@test "a compiler that refuses patch points still makes the code" {
	write_c_program
	mkdir old
	cat >old.c <<-'END'
		#include <string.h>
		#include <unistd.h>
		int main(int argc, char **argv) {
			argv[0] = "gcc";
			return argc > 1 && strstr(argv[1], "patchable") ? 1 : execvp("gcc", argv);
		}
	END
	gcc old.c -o old/gcc
	hotseat cc old/gcc main.c twice.c -o program
	equals "$(./program)" 42
	equals "$(sources_with_ir program)" "main.c twice.c"
}

@test "an object with more sections than its header can count gets IR" {
	seq 66000 | sed 's/.*/asm(".section .rodata.&,\\"a\\"; .text");/' >many.c
	echo 'int main(void) { return 5; }' >>many.c
	hotseat cc gcc -c many.c
	gcc many.o -o program
	run -5 ./program
	equals "$(sources_with_ir program)" many.c
	has_patch_point program main
}

@test "the user's own entry padding and other targets are left as they are" {
	write_c_program
	hotseat cc gcc -fpatchable-function-entry=7 -c twice.c
	equals "$(entry_of twice.o twice)" 90
	equals "$(sources_with_ir twice.o)" twice.c

	gcc -m32 -c twice.c -o plain.o
	run --separate-stderr -0 hotseat build -- gcc -m32 -c twice.c
	contains "$stderr" "twice.c: not compiled for x86-64 Linux"
	cmp twice.o plain.o
}

@test "without room for scratch files the compiler still runs" {
	write_c_program
	TMPDIR=/nonexistent hotseat cc gcc main.c twice.c -o program
	equals "$(./program)" 42
}

@test "a compiler that cannot be run gives the statuses of env" {
	run -127 hotseat cc no-such-compiler -c x.c
	contains "$output" "cannot run no-such-compiler"
	touch not-executable
	run -126 hotseat cc ./not-executable -c x.c
	run -125 hotseat cc -c x.c
	contains "$output" "name the compiler first"
}
