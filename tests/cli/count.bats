#!/usr/bin/env bats
# hotseat count, and the reports of what it writes.

load common
load count

setup_file() {
	build_counted_programs
}

@test "instructions and calls are exact, and the program's streams and status are its own" {
	run -7 --separate-stderr hotseat count -- "$KNOWN" 50000 fail
	equals "$output" "done"
	[[ $stderr =~ 400,004\ +[0-9.]+%\ +400,004\ +[0-9.]+%\ +4\ +spin ]]
	contains "$stderr" "exit status 7"

	hotseat report --json known.count.hot >r.json
	holds r.json '.kind == "count" and .metrics[0].name == "instructions" and .metrics[0].basis == "exact"'
	holds r.json '.functions[0] | .name == "spin" and .calls == 4 and .self.instructions == 400004'
	holds r.json '.metrics[0].total == ([.functions[].self.instructions] | add)'
	holds r.json "$(of thrice) | .total.instructions == .self.instructions + 300003 and .line == 22"
}

@test "callers, callees, lines, source and instructions have their parts of the cost" {
	count_into a "$KNOWN" 1000
	hotseat report --json --callers spin --callees main --lines --source thrice --disassembly spin a.hot >r.json
	holds r.json '[.callers.rows[] | [.name, .calls, .total.instructions]] == [["thrice", 3, 6003], ["once", 1, 2001]]'
	holds r.json '.callees | .total.instructions == .self.instructions + ([.rows[].total.instructions] | add)'
	holds r.json '.metrics[0].total == ([.lines[].self.instructions] | add)'
	holds r.json '.source.files[0].lines[] | select(.text | contains("the hot line")) |
		.calls == 3 and .total.instructions == .self.instructions + 6003'
	holds r.json '[.disassembly.instructions[].self.instructions] == [4000, 4000, 4]'
	holds r.json '.disassembly.instructions[0].text == "dec %rdi"'
	holds r.json ".disassembly.instructions[0].address == \"$(printf '0x%x' "0x$(nm "$KNOWN" | awk '$3 == "spin" {print $1}')")\""

	run -0 hotseat report --disassembly thrice --callers puts@plt a.hot
	contains "$output" "<spin>"
	contains "$output" "spin(rounds);"
	contains "$output" "Callers of puts@plt"
}

@test "a stub is a caller of its C++ function and no namesake, and the report points past it" {
	echo 'int *volatile kept; int main() { for (int i = 0; i < 9; i++) kept = new int; }' >new.cc
	g++ -O1 new.cc -Wl,-z,now -o new
	count_into a ./new
	hotseat report --json --callers 'operator new' a.hot >r.json
	holds r.json '[.callers.rows[] | [.name, .calls]] == [["operator new(unsigned long)@plt", 9]]'
	run -0 hotseat report --callers 'operator new' a.hot
	contains "$output" "--callers 'operator new@plt'"
	hotseat report --json --callers 'operator new@plt' a.hot >r.json
	holds r.json '[.callers.rows[] | [.name, .calls]] == [["main", 9]]'
}

@test "the first call of a library's function counts, although the loader binds it then" {
	count_into a "$KNOWN"
	holds a.json "$(of puts) | .calls == 1"
}

@test "a count is disassembled after its program is gone" {
	cp "$KNOWN" app
	count_into a ./app
	rm app
	run -0 hotseat report --disassembly spin a.hot
	contains "$output" "dec %rdi"
}

@test "a program that is gone before its end keeps its counts, without names" {
	cp "$KNOWN" app
	run -0 hotseat count -- ./app 50000 vanish
	contains "$output" "it was deleted or replaced"
	hotseat report --json >r.json
	holds r.json '.functions[0] | .unresolved and .calls == 4 and .self.instructions == 400004'
}

@test "repeated runs agree exactly, and a function's count ignores the environment" {
	count_into a "$KNOWN"
	count_into b "$KNOWN"
	equals "$(jq -c '[.metrics, .functions]' b.json)" "$(jq -c '[.metrics, .functions]' a.json)"

	PADDING=$(printf %01001d 0) count_into c "$KNOWN"
	local own='[.functions[] | select(.module == "known") | [.name, .self]] | sort'
	equals "$(jq -c "$own" c.json)" "$(jq -c "$own" a.json)"
	run -0 hotseat diff a.hot c.hot
	contains "$output" "the conditions of the runs differ"
	contains "$output" "environment: "
	lacks "$(hotseat report --json c.hot)" "PADDING"
}

@test "clang's DWARF 5 and -march=native are counted, with their lines" {
	cat >sum.c <<-END
		float values[4096];
		__attribute__((noinline)) float sum(void)
		{
			float total = 0;
			for (int i = 0; i < 4096; i++)
				total += values[i] * values[i];
			return total;
		}
		int main(void) { return sum() != 0; }
	END
	clang-19 -O3 -ffast-math -march=native -mprefer-vector-width=512 -gdwarf-5 sum.c -o sum
	count_into a ./sum
	holds a.json "$(of sum) | .calls == 1 and .line == 2 and (.file | endswith(\"sum.c\"))"
	hotseat report --json --disassembly sum a.hot >r.json
	holds r.json '.disassembly.instructions | any(.line == 6) and all(.text != null)'
}

@test "the total is the sum over threads and children, and each is shown apart" {
	run -0 hotseat count -o a.hot -- "$KNOWN" 50000 family
	contains "$output" "in 5 threads of 3 processes"
	hotseat report --json --threads a.hot >r.json
	holds r.json "$(of spin) | .calls == 12 and .self.instructions == 12 * 100001"
	holds r.json '[.threads[].functions[] | select(.name == "spin") | .calls] | sort == [1, 3, 4, 4]'
	holds r.json '.metrics[0].total == ([.threads[].total.instructions] | add)'
	holds r.json '.metrics[0].total == ([.processes[].total.instructions] | add)'
	holds r.json '[.functions[] | select(.name | test("clone")) | .total.instructions] | max > 100001'
	# Also what the children spend under the main() that they inherit.
	holds r.json "$(of main) | .total.instructions > 11 * 100001"
}

@test "recursion counts once, in every view" {
	count_into a "$RECURSION"
	hotseat report --json --lines --callers dispatch --callees dispatch --source 'p?ng' --tree a.hot >r.json
	holds r.json '.metrics[0].total as $all | [.. | .total? | objects | .instructions] | max <= $all'
	local leaf
	leaf=$(jq "$(of leaf) | .self.instructions / .calls" r.json)
	holds r.json "$(of direct) | .calls == 2047 and .total.instructions == .self.instructions + 2047 * $leaf"
	holds r.json ".source.total.instructions == .source.self.instructions + 3001 * $leaf"
	holds r.json "($(of ping) | .total) == .source.total"
	holds r.json "($(of pong) | .total.instructions) as \$pong | .source.total.instructions - \$pong | . > $leaf and . < 2 * $leaf"
	holds r.json "([($(of left)), ($(of right)), ($(of dispatch)) | .self.instructions] | add) as \$own |
		.callers.total.instructions == \$own + 20001 * $leaf"
}

@test "recursion counts once where a tail jump in stripped code hides it" {
	cat >hidden.c <<-END
		#define FUNCTION __attribute__((noipa))
		static volatile long sink;
		FUNCTION void outer(int depth);
		FUNCTION static void hidden(int depth) { outer(depth - 1); sink++; }
		FUNCTION void jumper(int depth) { hidden(depth); }
		FUNCTION void work(void) { for (int i = 0; i < 1000; i++) sink++; }
		void outer(int depth) { if (depth > 0) jumper(depth); work(); sink++; }
		int main(void) { outer(5); for (int i = 0; i < 20; i++) work(); return 0; }
	END
	gcc -O2 -rdynamic hidden.c -o named
	strip named -o stripped
	count_into named ./named
	count_into stripped ./stripped
	equals "$(jq "$(of outer) | .total" stripped.json)" "$(jq "$(of outer) | .total" named.json)"
}

@test "a crash is passed on with the counts so far, even SIGKILL" {
	ulimit -c 0
	run -139 hotseat count -o a.hot -- "$KNOWN" 1000 crash
	contains "$output" "cut short: the program was ended by signal 11"
	run -137 hotseat count -q -o b.hot -- "$KNOWN" 1000 kill
	contains "$output" "cut short"
	for file in a.hot b.hot; do
		hotseat report --json "$file" >r.json
		holds r.json "$(of spin) | .self.instructions == 8004"
		holds r.json "$(of main) | .total.instructions > 8004"
	done
}

@test "a signal's handler is called by [signal]" {
	count_into a "$KNOWN" 1 signal
	hotseat report --json --callers on_signal a.hot >r.json
	holds r.json '[.callers.rows[] | [.name, .calls]] == [["[signal]", 2]]'
}

@test "several counts add up" {
	count_into a "$KNOWN" 1000
	count_into b "$KNOWN" 10
	hotseat report --json --disassembly spin a.hot b.hot >r.json
	holds r.json '[.disassembly.instructions[].self.instructions] == [4040, 4040, 8]'
}

@test "a count that is cut anywhere opens as far as it goes" {
	count_into a "$KNOWN"
	head -c $(($(stat -c %s a.hot) - 100)) a.hot >cut.hot
	run -0 hotseat report cut.hot
	contains "$output" "this count is cut short"
}

@test "mistakes are explained, and cost no earlier count its place" {
	count_into a "$KNOWN"
	run -127 hotseat count -o a.hot -- ./absent
	run -125 hotseat count
	contains "$output" "there is no program to run"
	run -125 hotseat count -o missing/a.hot -- "$KNOWN"
	lacks "$output" "done"
	[[ ! -e a.hot.old ]]

	run -2 hotseat report --focus spin a.hot
	contains "$output" "a count has no stacks"
	run -1 hotseat report --disassembly absent a.hot
	contains "$output" "no function that ran matches 'absent'"
}
