#!/usr/bin/env bats
# What `cmake --install` leaves, after it was moved to a folder with an awkward name.

load common

setup_file() {
	export PREFIX="$BATS_FILE_TMPDIR/moved é here"
	cmake --install "$BUILD_TREE" --prefix "$BATS_FILE_TMPDIR/first" >/dev/null
	mv "$BATS_FILE_TMPDIR/first" "$PREFIX"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	PATH=$PREFIX/bin:$PATH
}

write_marked_program() {
	cat >marked.c <<-'END'
		#include <hotseat.h>
		int main(void) { HOTSEAT_BEGIN("all"); HOTSEAT_END("all"); }
	END
}

commands() {
	hotseat --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# The options that a command's source accepts are tested elsewhere; these are those that it lists.
options_of() {
	hotseat "$1" --help | grep -oE '^ +(-., )?--[A-Za-z0-9-]+' | grep -oE -- '--.*'
}

@test "it has every private file, needs nothing of the build tree, and does the main job" {
	equals "$(cd "$PREFIX/lib/hotseat" && find . | sort)" "$(cd "$BUILD_TREE/lib/hotseat" && find . | sort)"
	lacks "$(find "$PREFIX/bin" "$PREFIX/lib" -type f -exec readelf -d {} + 2>/dev/null | grep PATH)" \
		"$(realpath "$BUILD_TREE")"
	cp -r "$PROJECT/examples/cavity" .
	make -s -C cavity clean
	hotseat build -- make -s -C cavity
	hotseat trace -o out.hot -- cavity/cavity --cells 16 --time 1 >/dev/null
	hotseat report --json out.hot >out.json
	holds out.json '.trace.hit > 0 and any(.functions[]; .name == "poisson_relax")'
}

@test "without its part for LLVM, the commands that need it name the package" {
	mkdir -p partial/bin partial/lib/hotseat
	cp "$PREFIX/bin/hotseat" partial/bin
	ln -s "$PREFIX"/lib/hotseat/* partial/lib/hotseat
	rm partial/lib/hotseat/hotseat-llvm
	PATH=$PWD/partial/bin:$PATH
	run -0 hotseat build -- gcc -O2 "$FIXTURES/compatibility/sieve.c" -o sieve
	contains "$output" "install the package hotseat-llvm"
	run -1 hotseat predict sieve
	contains "$output" "install the package hotseat-llvm"
	run -125 hotseat trace -- ./sieve
	contains "$output" "install the package hotseat-llvm"
	contains "$output" "name functions with -f"
	run -0 hotseat trace --fixed -f count_primes -- ./sieve
	contains "$output" "100 calls"
}

@test "pkg-config and CMake find the header" {
	write_marked_program
	# pkg-config's answer is split at spaces, as a Makefile would.
	ln -s "$PREFIX" prefix
	# shellcheck disable=SC2046
	gcc $(PKG_CONFIG_PATH=prefix/share/pkgconfig pkg-config --cflags hotseat) marked.c -o first
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.20)
		project(marked C)
		find_package(hotseat 0.1 REQUIRED)
		add_executable(second marked.c)
		target_link_libraries(second PRIVATE hotseat::annotations)
	END
	cmake -B . -G Ninja "-DCMAKE_PREFIX_PATH=$PREFIX"
	cmake --build .
	for program in first second; do
		hotseat trace -f main -o out.hot -- "./$program"
		hotseat report --json out.hot >out.json
		holds out.json 'any(.functions[]; .name == "all" and .calls == 1)'
	done
}

@test "each command has a sound manual page with all its options, and a chapter" {
	for command in $(commands); do
		run -0 --separate-stderr groff -man -Tascii -P-cbu -ww -rLL=500n \
			"$PREFIX/share/man/man1/hotseat-$command.1"
		# shellcheck disable=SC2154 # set by run
		equals "$stderr" ""
		contains "$output" EXAMPLES
		for option in $(options_of "$command"); do
			[[ $output == *"$option"* ]]
		done
		[[ -f $PREFIX/$(grep -o 'share/doc/.*\.md' <<<"$output") ]]
	done
	contains "$(groff -man -Tascii -P-cbu "$PREFIX/share/man/man1/hotseat-accel-start.1")" --period
}

@test "every link of the installed manual leads somewhere" {
	cd "$PREFIX/share/doc/hotseat"
	equals "$("$PROJECT/tests/tools/check_links.py" README.md docs/*.md model/{,corpus/}*.md 2>&1)" ""
}

complete_in_bash() {
	# shellcheck disable=SC2016 # for the inner shell
	bash -c 'source "$0/share/bash-completion/completions/hotseat"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _hotseat; printf "%s\n" "${COMPREPLY[@]}"' \
		"$PREFIX" "$@"
}

complete_in_fish() {
	# shellcheck disable=SC2016 # for the inner shell
	fish --no-config -c 'source $argv[1]/share/fish/vendor_completions.d/hotseat.fish
		complete --do-complete "$argv[2..]"' -- "$PREFIX" "$@" | cut -f1
}

# zsh completes only in its line editor, so the functions that offer choices are stood in for.
complete_in_zsh() {
	# shellcheck disable=SC2016 # for the inner shell
	zsh -f -c 'fpath=("$0/share/zsh/site-functions") words=("$@") CURRENT=$# PREFIX=$words[-1]
		_describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }
		_normal() { print -l -- ${(k)commands[(I)$PREFIX*]} }
		autoload _hotseat; _hotseat' "$PREFIX" "$@"
}

@test "bash, fish and zsh complete commands, options, formats and the measured program" {
	for shell in bash fish zsh; do
		equals "$("complete_in_$shell" hotseat re | sort | xargs)" "record report"
		equals "$("complete_in_$shell" hotseat record --fr)" --frequency
		equals "$("complete_in_$shell" hotseat accel start --pe)" --period
		equals "$("complete_in_$shell" hotseat export x.hot --format fo)" folded
		equals "$("complete_in_$shell" hotseat predict --format sc)" scorep
		equals "$("complete_in_$shell" hotseat count -- hotsea | sort -u)" hotseat
		equals "$("complete_in_$shell" hotseat sched -- | grep -vx -- --help | sort)" \
			"$(options_of sched | sort)"
	done
}
