#!/usr/bin/env bats
# Whole builds.
# shellcheck disable=SC2154 # bats sets $stderr.

load build

write_makefile() {
	write_c_program
	# shellcheck disable=SC2016
	printf 'program: main.o twice.o\n\t$(CC) $^ -o $@\n' >Makefile
}

@test "make is followed however it names the compiler" {
	write_makefile
	mkdir scripts
	printf '#!/bin/sh\nexec /usr/bin/gcc -DFROM_SCRIPT "$@"\n' >scripts/gcc
	chmod +x scripts/gcc
	for compiler in cc /usr/bin/gcc "$(realpath /usr/bin/gcc)" clang-19 mpicc scripts/gcc \
		'hotseat cc gcc' 'hotseat cc scripts/gcc'; do
		run --separate-stderr -0 hotseat build -- make -sB -j2 CC="$compiler"
		equals "$stderr" "hotseat: kept the IR of 2 of 2 sources"
		equals "$(./program)" 42
		equals "$(sources_with_ir program)" "main.c twice.c"
	done
	equals "$(ls -A "$TMPDIR")" ""
}

@test "a build that compiles nothing says so" {
	write_makefile
	make -s
	run --separate-stderr -0 hotseat build -- make
	contains "$stderr" "no compiler call was seen"
	contains "$stderr" "make clean"

	touch twice.c
	run --separate-stderr -0 hotseat build -- make
	contains "$stderr" "main.o: not compiled under hotseat"
}

@test "the status and the streams are the build's" {
	run --separate-stderr -3 hotseat build -- sh -c 'cat; echo complaint >&2; exit 3' <<<input
	equals "$output" input
	equals "$stderr" complaint
	run -143 hotseat build -- sh -c 'kill -TERM $$'
	run -127 hotseat build -- no-such-tool
	run -125 hotseat build
	run -125 hotseat build --frobnicate -- make
	run -0 hotseat build --quiet true
	equals "$output" ""
}

@test "a signal to hotseat ends the build, and leaves no scratch files" {
	hotseat build -- sh -c 'echo $$ >pid; exec sleep 600' &
	wait_until test -s pid
	kill -TERM $!
	exits_with 143 wait $!
	run ! kill -0 "$(cat pid)"
	equals "$(ls -A "$TMPDIR")" ""
}

@test "a long list of sources without IR is cut unless it is asked for" {
	touch {1..7}.s
	run -0 hotseat build -- gcc -c {1..7}.s
	contains "$output" "and 2 more"
	run -0 hotseat build --verbose -- gcc -c {1..7}.s
	contains "$output" "7.s: assembly has no IR"
}

@test "autotools with libtool builds, and its probes are skipped" {
	write_c_program
	cat >configure.ac <<-'END'
		AC_INIT([example], [1])
		AM_INIT_AUTOMAKE([foreign])
		LT_INIT
		AC_CHECK_FUNCS([printf no_such_function])
		AC_CONFIG_FILES([Makefile])
		AC_OUTPUT
	END
	cat >Makefile.am <<-'END'
		lib_LTLIBRARIES = libtwice.la
		libtwice_la_SOURCES = twice.c
		bin_PROGRAMS = program
		program_SOURCES = main.c
		program_LDADD = libtwice.la
	END
	autoreconf -i &>/dev/null
	run --separate-stderr -0 hotseat build -- ./configure
	contains "$output" "checking for no_such_function... no"
	contains "$stderr" "only for probes"
	equals "$(grep -c 'hotseat cc\|patchable' Makefile)" 0

	run --separate-stderr -0 hotseat build -- make
	contains "$stderr" "kept the IR of 2 of 2 sources"
	equals "$(./program)" 42
	equals "$(sources_with_ir .libs/program)" main.c
	equals "$(sources_with_ir .libs/libtwice.so)" twice.c
}

@test "CMake builds three languages with Ninja and with Make, in a path with spaces" {
	mkdir 'my project'
	cd 'my project'
	write_fortran_program
	echo 'int in_c(void) { return 1; }' >part.c
	echo 'extern "C" int in_c(); int in_cxx() { return in_c(); }' >part.cc
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.20)
		project(example C CXX Fortran)
		set(CMAKE_Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/modules)
		add_library(parts SHARED part.c part.cc)
		add_library(numbers STATIC base.f90 doubling.f90)
		add_executable(program main.f90)
		target_link_libraries(program numbers)
	END
	export CC=gcc CXX=g++ FC=gfortran
	# One tree is configured without hotseat, so it names its compilers by absolute path.
	cmake -B ninja -G Ninja >/dev/null
	run --separate-stderr -0 hotseat build -- cmake --build ninja
	equals "$stderr" "hotseat: kept the IR of 5 of 5 sources"
	run --separate-stderr -0 hotseat build -- sh -c 'cmake -B make && cmake --build make'
	equals "$stderr" "hotseat: kept the IR of 5 of 5 sources"

	for tree in ninja make; do
		equals "$($tree/program)" 42
		equals "$(sources_with_ir $tree/program)" "main.f90 doubling.f90"
		equals "$(sources_with_ir $tree/libparts.so)" "part.c part.cc"
	done
	contains "$(ninja -C ninja)" "no work to do"
}

@test "ccache neither hides a compilation nor keeps hotseat's objects" {
	write_makefile
	export CCACHE_DIR=$BATS_TEST_TMPDIR/ccache
	make -s CC='ccache gcc'
	hotseat build -- make -sB CC='ccache gcc'
	equals "$(sources_with_ir program)" "main.c twice.c"
	PATH=/usr/lib/ccache:$PATH make -sB CC='hotseat cc gcc'
	equals "$(sources_with_ir program)" "main.c twice.c"
	make -sB CC='ccache gcc'
	equals "$(records program length)" 0
}

@test "a sanitized program that the build runs still starts" {
	write_c_program
	run -0 hotseat build --quiet -- sh -c \
		'gcc -fsanitize=address main.c twice.c -o program && ASAN_OPTIONS=detect_leaks=0 ./program'
	equals "$output" 42
}

@test "hotseat works from a folder with spaces and commas in its name" {
	write_c_program
	local home="$BATS_TEST_TMPDIR/odd, place"
	mkdir -p "$home/bin"
	cp "$BIN/hotseat" "$home/bin"
	ln -s "$BUILD_TREE/lib" "$home/lib"
	TMPDIR=../temporary "$home/bin/hotseat" build -- gcc main.c twice.c -o program
	equals "$(sources_with_ir program)" "main.c twice.c"
}

@test "a build that is started with SIGCHLD ignored still finds it so" {
	look=(grep ^SigIgn /proc/self/status)
	equals "$(env --ignore-signal=CHLD hotseat build -- "${look[@]}")" \
		"$(env --ignore-signal=CHLD "${look[@]}")"
}
