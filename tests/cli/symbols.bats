#!/usr/bin/env bats
# Names, lines and inlined frames, from each compiler.
# shellcheck disable=SC2154 # bats sets $stderr.

load common
load symbols

@test "C agrees with llvm-symbolizer at every instruction" {
	for compiler in gcc clang-19; do
		for option in -gdwarf-4 -gdwarf-5 -flto -gsplit-dwarf; do
			build_c "$compiler" "$option" "-fuse-ld=$([[ $compiler == gcc ]] && echo bfd || echo lld)"
			agrees_with_llvm app
		done
	done
}

@test "C++ agrees with llvm-symbolizer at every instruction" {
	for compiler in g++ "g++ -flto" clang++-19; do
		$compiler -O2 -g "$SOURCES/shapes.cpp" -o app
		agrees_with_llvm app
	done
}

@test "Fortran agrees with llvm-symbolizer, and has its source names" {
	for compiler in gfortran flang-new-19; do
		$compiler -O2 -g "$SOURCES/waves.f90" -o app -Wl,--gc-sections
		agrees_with_llvm app
		functions_of app | cut -f 2,3 >functions
		equals "$(grep height functions)" "waves::height	$SOURCES/waves.f90:5"
		equals "$(grep '^show	' functions)" "show	$SOURCES/waves.f90:21"
	done
}

@test "units from gcc and clang are both found in one program" {
	gcc -O2 -g -c "$SOURCES/main.c"
	clang-19 -O2 -g -c "$SOURCES/digest.c"
	gcc main.o digest.o -o app
	agrees_with_llvm app
}

@test "a function is the same one inlined or not, with an absolute path" {
	cp -r "$SOURCES" symbols
	for compiler in gcc "gcc -gdwarf-4" "gcc -flto" clang-19; do
		$compiler -O2 -g symbols/main.c ./symbols/digest.c -o app
		functions_of app >functions
		equals "$(grep '^mix' functions)" "mix	mix	$PWD/symbols/mixing.h:8	0"
		equals "$(grep '^main' functions)" "main	main	$PWD/symbols/main.c:12	0"
	done
}

@test "C++ functions without linkage and constructors are the same inlined or not" {
	for compiler in g++ clang++-19; do
		$compiler -O2 -g "$SOURCES/shapes.cpp" -o app
		functions_of app | cut -f 2,3 >functions
		equals "$(grep ::halve functions)" \
			"shapes::(anonymous namespace)::halve(int)	$SOURCES/shapes.cpp:17"
		equals "$(grep ::Box functions)" "shapes::Box::Box(int)	$SOURCES/shapes.cpp:12"
		contains "$(cat functions)" "shapes::(anonymous namespace)::always_inlined"
	done
}

@test "each lambda has its own line, and is one function whether it is inlined or not" {
	for compiler in g++ "g++ -flto" clang++-19; do
		$compiler -O2 -g "$SOURCES/lambdas.cpp" -o app
		functions_of app | grep 'operator()' | cut -f 2,3 >functions
		equals "$(cut -f 2 functions | sort | xargs)" "$(grep -n '// a lambda' "$SOURCES/lambdas.cpp" |
			sed "s|:.*||; s|^|$SOURCES/lambdas.cpp:|" | sort | xargs)"
		lacks "$(cat functions)" "unnamed type"
	done
}

@test "a library's function goes by its current name, not by one kept for old programs" {
	echo 'void release(void) {} __asm__(".symver release, old_release@V1");' >library.c
	echo 'V1 { global: release; old_release; };' >versions
	gcc -shared -fPIC library.c -Wl,--version-script=versions -o library.so
	address=$(address_of library.so release)
	strip library.so
	contains "$(nm -D library.so)" old_release@V1
	equals "$(name_at library.so "$address")" release
}

@test "a function of glibc's goes by its name in the source, not by its internal alias" {
	echo 'void __start(void) {} void __GI___start(void) __attribute__((alias("__start")));' >library.c
	gcc -shared -fPIC library.c -o library.so
	equals "$(name_at library.so "$(address_of library.so __GI___start)")" __start
}

@test "a constructor is the same one where another unit has its code" {
	echo 'struct Box { Box(int side) : area(side * side) {} volatile int area; };' >box.h
	echo 'int other(int side) { return Box(side).area; }' >other.cpp
	echo 'int main(int count, char **) { return Box(count).area; }' >main.cpp
	g++ -O0 -g -include box.h -c other.cpp
	g++ -O2 -g -include box.h main.cpp other.o -o app
	equals "$(functions_of app | grep Box)" "_ZN3BoxC1Ei	Box::Box(int)	$PWD/box.h:1	0"
}

@test "a function is not shown as inlined into itself where GCC rejoined its parts" {
	gcc -O2 -g -shared -fPIC -fno-semantic-interposition "$SOURCES/rejoined.c" -o lib.so
	code_of lib.so >addresses
	sed 's/^/0x/' addresses | llvm-symbolizer-19 --obj=lib.so | grep -cx report >theirs
	"$SYMBOLIZE" lib.so <addresses | awk -F '\t' '$2 == "report" { print $1 }' >ours
	(($(wc -l <ours) < $(cat theirs)))
	equals "$(uniq -d ours)" ""
}

@test "trace gives a function the same symbol, name, file and line" {
	cp -r "$SOURCES" symbols
	gcc -O2 -g symbols/main.c symbols/digest.c -o app
	hotseat trace --fixed --no-samples -f mix -f digest -o app.hot -- ./app
	hotseat report --json app.hot |
		jq -r '.functions[] | "\(.symbol)\t\(.name)\t\(.file):\(.line)"' | sort >traced
	equals "$(cat traced)" "$(functions_of app | cut -f 1-3 | grep '^mix\|^digest')"
}

@test "static functions that agree in everything have different ordinals" {
	mkdir one two
	echo 'static void step(void) {} int main(void) { step(); }' >one/part.c
	echo 'static void step(void) {} void other(void) { step(); }' >two/part.c
	gcc one/part.c two/part.c -o app
	equals "$(functions_of app | grep ^step | cut -f 3,4 | xargs)" "part.c:0 0 part.c:0 1"
}

@test "compressed sections are read" {
	build_c gcc
	for method in zlib zlib-gnu zstd; do
		objcopy "--compress-debug-sections=$method" app packed
		run ! cmp -s app packed
		agrees_with_llvm packed app
	done
}

@test "the lines of discarded code are not given to other code" {
	{
		echo 'volatile int sink; void unused(void) {'
		seq -f 'sink = %g;' 1000
		echo '} int main(void) { sink = 1; sink = 2; sink = 3; }'
	} >big.c
	gcc -g -ffunction-sections -Wl,--gc-sections big.c -o app
	code_of app | "$SYMBOLIZE" app | awk -F '\t' '$2 == "main"' >frames
	equals "$(cut -f 5 frames | sort -u)" "$PWD/big.c:1002"
	run ! grep -v ':\(0\|1002\)$' <(cut -f 3 frames)
}

@test "PLT stubs are named after their targets, with each linker" {
	for option in -fuse-ld=bfd -Wl,-z,ibtplt -fuse-ld=lld -fuse-ld=mold; do
		build_c clang-19 "$option"
		stub=$(objdump -d app --disassemble=main | awk '/call/ { print $(NF - 1) }' |
			"$SYMBOLIZE" app | cut -f 4 | grep @ | sort | xargs)
		equals "$stub" "abort@plt printf@plt"
	done
}

@test "stubs of C++ functions and of IFUNCs have readable names" {
	g++ -O2 "$SOURCES/shapes.cpp" -o app
	equals "$(name_at app "$(objdump -d app | awk '/<_Znwm@plt>:/ { print $1 }')")" \
		"operator new(unsigned long)@plt"
	build_c gcc -static
	objdump -d -j .plt app | awk '/jmp/ { print $1 }' | "$SYMBOLIZE" app | cut -f 4 >stubs
	grep -qx strlen@plt stubs
	grep -qx memmove@plt stubs
}

@test "an assembly symbol names only the code that is surely its own" {
	gcc -shared "$SOURCES/routines.S" -o lib.so
	equals "$(name_at lib.so "$(address_of lib.so late_exit)")" no_size
	equals "$(name_at lib.so "$(address_of lib.so jump_target)")" with_rules
	equals "$(name_at lib.so "$(address_of lib.so vdso_body)")" clock_gettime
	for label in after_no_size after_short_size; do
		address=$(address_of lib.so $label)
		equals "$(name_at lib.so "$address")" "lib.so+$address"
	done
}

@test "a stripped function is named after its start" {
	build_c gcc
	start=$(address_of app digest)
	strip app
	run --separate-stderr -0 "$SYMBOLIZE" app <<<"$(printf %x $((start + 9)))"
	equals "$(cut -f 4 <<<"$output")" "app+$start"
	contains "$stderr" "stripped"
}

@test "a stripped Go program agrees with its runtime, and shows inlined calls" {
	export GOCACHE=$BATS_TEST_TMPDIR/cache CGO_ENABLED=0
	go build -o app "$SOURCES/tracebacks.go"
	strip -o stripped app
	main=$(address_of app main.main)
	./app >expected
	(($(wc -l <expected) > 10000))
	awk -v main=$((main)) '{ printf "%x\n", main + $1 }' expected | "$SYMBOLIZE" stripped >frames
	# Since Go 1.21 the tables have the arguments of generics, and the runtime prints dots for them.
	diff <(cut -d ' ' -f 2- expected) \
		<(awk -F '\t' '!seen[$1]++ { sub(/\[.*\]/, "[...]", $4); print $4, $3 }' frames)

	objdump -d app --disassemble=main.measure | awk '/^ / { print $1 }' >addresses
	run --separate-stderr -0 "$SYMBOLIZE" stripped <addresses
	contains "$(cut -f 2,3 <<<"${output//$SOURCES\//}" | xargs)" \
		"main.square tracebacks.go:12 main.norm tracebacks.go:16 main.measure tracebacks.go:21"
	equals "$stderr" ""
}
