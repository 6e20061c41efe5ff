#!/usr/bin/env bats
# What the model is shown, on programs whose structure is known.

load common
load predict

@test "constant trip counts multiply along calls, in C and in Fortran" {
	cat >loops.c <<-'END'
		volatile int sink;
		void leaf(void) { sink++; }
		void middle(void) { for (int i = 10; i < 70; i += 3) leaf(); }
		int main(void) { for (int i = 0; i < 50; i++) for (int j = 8; j > 0; j--) middle(); }
	END
	graph loops.c
	equals "$(node middle '.calls | round')" 400
	equals "$(node leaf '.calls | round')" 8000
	equals "$(node main '[.loops[] | [.depth, .constant]]')" "[[1,true],[2,true]]"

	graph "$SOURCES/grid.f90" "$SOURCES/driver.f90"
	equals "$(node grid::relax '.calls | round')" 500
}

@test "calls on the way to an exit are rare, and uncalled functions are unreachable" {
	graph "$SOURCES/solver.c"
	equals "$(node complain '.calls < 0.01')" true
	equals "$(node relax '.calls > 10')" true
	equals "$(node relax '[.loops[] | [.depth, .constant]]')" "[[1,false],[2,false]]"
	equals "$(unreachable)" never_called
}

@test "indirect calls go by type, field and argument, and libraries call back" {
	hotseat cc gcc -O0 "$SOURCES/pointers.c" -o program -pthread
	graph program
	equals "$(callees encode)" "encode_a encode_b"
	equals "$(callees rescale)" other_type
	equals "$(callees apply)" passed_to_apply
	equals "$(callees fold)" passed_to_fold
	equals "$(callees main callback)" compare
	equals "$(callees main parallel)" worker
	equals "$(callees main escaped)" on_signal
	equals "$(unreachable)" "dead same_type_never_taken taken_in_dead_code"
}

@test "a virtual call reaches the overriders of its own method" {
	graph "$SOURCES/shapes.cc"
	equals "$(callees 'area_of(Shape const&)')" "Circle::area() const Square::area() const"
}

@test "many indirect calls of one type take a linear number of edges" {
	{
		for ((i = 0; i < 300; i++)); do
			echo "extern int (*table[])(int); int f$i(int x) { return table[x](x + $i); }"
		done
		echo "int (*table[])(int) = {$(printf 'f%d,' {0..299})};"
		echo "int main(int argc, char **argv) { return f0(argc); }"
	} >many.c
	graph many.c
	equals "$(unreachable)" ""
	holds g.json '.edges | length == 601'
}

@test "the code of an inlined function is in its callers" {
	cat >inline.c <<-'END'
		volatile int sink;
		static void gone(int n) { while (n--) sink++; }
		void both(int n) { while (n--) sink--; }
		__attribute__((noinline, flatten)) void inliner(int n) { gone(n); both(n); }
		__attribute__((noinline, optimize("O0"))) void caller(int n) { both(n); sink++; }
		int main(int argc, char **argv) { inliner(argc); caller(argc); return 0; }
	END
	hotseat cc gcc -O2 -c inline.c
	hotseat cc gcc inline.o -o separate
	hotseat cc gcc -O2 inline.c -o together
	for program in separate together; do
		contains "$(objdump --disassemble=caller $program)" "<both>"
		graph $program
		equals "$(jq -r '[.nodes[].name] | sort | join(" ")' g.json)" "both caller inliner main"
		equals "$(node inliner '.loops | length')" 2
		equals "$(callees inliner)" ""
		equals "$(node caller '.loops | length')" 0
		equals "$(callees caller)" both
	done
}

@test "calls through the PLT and the GOT are not taken for inlining" {
	printf '%s\n' 'volatile int sink;' 'void leaf(void) { sink++; }' \
		'void top(void) { leaf(); sink--; }' >library.c
	for options in -fplt -fno-plt "-fcf-protection -Wl,-z,ibtplt" -fuse-ld=mold; do
		# shellcheck disable=SC2086
		hotseat cc gcc -O2 -fPIC -shared $options library.c -o library.so
		graph library.so
		equals "$(callees top direct)" leaf
	done
}

@test "inlining stops short of blowing up" {
	{
		echo 'extern int sink; static int f0(int x) { return x * 3; }'
		for ((i = 1; i <= 40; i++)); do
			echo "static int f$i(int x) { return f$((i - 1))(x) + f$((i - 1))(x + 1); }"
		done
		echo 'int top(int x) { return f40(x); }'
	} >doubling.c
	clang-19 -c -emit-llvm doubling.c
	# An object in which all 2^40 calls seem to be inlined.
	echo 'int top(int x) { return x; }' | gcc -c -xc - -o top.o
	"$HELPER" prepare --object top.o doubling.bc prepared.bc
	(($(stat -c %s prepared.bc) < 4000000))
	graph prepared.bc
	equals "$(node top .reachable)" true
}

@test "functions without IR keep their callees reachable" {
	printf '%s\n' 'void kernel(void); void helper(void) { kernel(); }' \
		'int main(void) { helper(); }' >driver.c
	printf '%s\n' 'void kernel(void) {}' 'void unused(void) {}' >kernel.c
	gcc -c driver.c
	hotseat cc gcc -c kernel.c
	hotseat cc gcc driver.o kernel.o -o program
	graph program
	equals "$(callees helper)" kernel
	equals "$(unreachable)" unused
	graph driver.o kernel.o
	equals "$(unreachable)" unused
}

@test "a call that only the machine code makes keeps its callee reachable" {
	cat >differs.c <<-'END'
		void only_gcc_calls(void) {}
		int main(void)
		{
		#ifndef __llvm__
			only_gcc_calls();
		#endif
		}
	END
	hotseat cc gcc differs.c -o program
	graph program
	equals "$(callees main)" only_gcc_calls
}

@test "a function too large to simplify keeps its loops" {
	{
		echo 'volatile int sink; int main(void) {'
		seq 6000 | sed 's/.*/for (int i = 0; i < 5; i++) sink = &;/'
		echo '}'
	} >huge.c
	graph huge.c
	equals "$(node main '[(.loops | length), any(.loops[]; .constant)]')" "[6000,false]"
}

@test "a function of any size and nesting is read" {
	{
		echo 'volatile int sink; int main(void) {'
		for ((i = 0; i < 60; i++)); do echo "while (sink != $i) {"; done
		seq 4000 | sed 's/.*/if (sink == &) sink = -&;/'
		printf '}%.0s' {0..60}
	} >large.c
	graph large.c
	equals "$(node main '.blocks > 8000')" true
	equals "$(node main '[.loops[].depth] | max')" 12
	predict large.c
	equals "$(names)" main
}
