#!/usr/bin/env bats
# Starting programs under `hotseat count`; their threads, children and changing code.
# shellcheck disable=SC2154 # counted_status comes from engine.bash

load common
load engine

setup_file() {
	build start
	build processes
	build code -z execstack
}

@test "a program finds its own arguments, environment, name and files in /proc" {
	plays start identity heap
}

@test "static programs and those at fixed addresses are loaded" {
	for flag in -static -static-pie -no-pie; do
		gcc -O1 -D_GNU_SOURCE $flag "$SOURCES/start.c" -o start
		as_native ./start heap
		as_native ./start identity
		instructions_are spin "$SPIN"
	done
}

@test "scripts get their interpreters' arguments as from the kernel" {
	cp "$(program start)" .
	printf '#! ./start  one argument \n' >inner
	printf '#!./inner' >outer
	chmod +x inner outer
	as_native ./outer '' last
	contains "$(<counted.out)" "one argument"
	instructions_are spin "$SPIN"
}

@test "a script without #! is run by the shell, as env would, and other files are not" {
	echo "echo \"\$0 \$# \$2\"; $(program start) heap; exit 3" >script
	printf '\177ELF\0\0\n' >broken
	chmod +x script broken
	counted -- ./script '' last
	equals "$counted_status: $(<counted.out)" "3: ./script 2 last"
	instructions_are spin "$SPIN"
	lacks "$(<counted.err)" "without being counted"
	counted -- ./broken
	equals "$counted_status" 126
	contains "$(<counted.err)" "cannot run ./broken: Exec format error"
}

@test "a count within a count is left to the inner one" {
	# The leak checker of a sanitized hotseat would trace its threads, and find the engine's.
	ASAN_OPTIONS=detect_leaks=0 counted -- hotseat count -q -o inner.hot -- "$(program start)" heap
	equals "$counted_status" 0
	contains "$(<counted.err)" "it is the engine of another \`hotseat count\`"
	hotseat report --json inner.hot >report.json
	instructions_are spin "$SPIN"
}

@test "a low limit on the stack is the program's, and hotseat lives with it" {
	runner="prlimit --stack=65536" counted -- sh -c "ulimit -s; $(program start) heap"
	equals "$counted_status: $(<counted.out)" "0: 64"
	instructions_are spin "$SPIN"
}

@test "a file of counts that cannot be read is named, and the others are kept" {
	cat >damage <<-'END'
		own=$(grep -m 1 -o '/.*[.]raw' /proc/$$/maps)
		head -c 4096 "$own" >"${own%/*}/cut.raw"
	END
	counted -- sh -c ". ./damage; $(program start) heap"
	contains "$(<counted.err)" "file cut.raw are lost, as its log is incomplete"
	instructions_are spin "$SPIN"
	sed -i 's/^head.*>/ln -s nowhere /' damage
	counted -- sh -c ". ./damage; $(program start) heap"
	contains "$(<counted.err)" "file cut.raw are lost, as it cannot be opened"
	instructions_are spin "$SPIN"
}

@test "variables for the dynamic loader act on the program alone" {
	echo 'int puts(const char *); __attribute__((constructor)) void f(void) { puts("in"); }' |
		gcc -shared -fPIC -xc - -o preload.so
	echo broken >libZydis.so.4.0
	as_native env LD_PRELOAD=./preload.so LD_LIBRARY_PATH=. "$(program start)" heap
	equals "$(<counted.out)" in
}

@test "addresses repeat, also where randomisation is on" {
	counted -- "$(program start)" addresses
	mv counted.out first.out
	setarch -R true || skip "personality() is denied here, so randomisation was on anyway"
	counted -- setarch x86_64 "$(program start)" addresses
	# The first address is on the stack, which moves with the environment.
	diff <(cut -d ' ' -f 2- first.out) <(cut -d ' ' -f 2- counted.out)
}

@test "libraries, the heap and mappings have the low address bits that Valgrind gives them" {
	[[ $(valgrind --version) == valgrind-3.19.* ]] || skip "the layout is that of Valgrind 3.19"
	counted -- "$(program start)" low_bits
	equals "$(wc -l <counted.out)" 5
	diff counted.out <(valgrind -q --tool=callgrind "$(program start)" low_bits)
}

@test "a mapping that is too large for the usual range has a fixed place too" {
	counted -- "$(program start)" vast_reservation
	equals "$(<counted.out)" 0x7d9000000000
}

@test "large blocks get huge pages, within an allowance" {
	[[ -d /sys/kernel/mm/transparent_hugepage ]] || skip "this kernel has no huge pages"
	counted -- "$(program start)" huge_pages
	equals "$(<counted.out)" "0 0 1 0 1 0"
}

@test "limits and locks on the address space apply to the program's own mappings" {
	as_native sh -c "ulimit -v 100000; $(program start) limited"
	equals "$counted_status" 0
	instructions_are spin "$SPIN"
	plays start locked
}

# install_copy: makes `hotseat` a copy in the current folder, whose engine is lib/hotseat/hotseat-count.
install_copy() {
	mkdir -p bin lib/hotseat
	cp "$(command -v hotseat)" bin
	cp "$BUILD_TREE/lib/hotseat/hotseat-count" lib/hotseat
	PATH=$PWD/bin:$PATH
}

@test "an ordinary user can count threads and children, whatever their umask" {
	install_copy
	cp "$(program processes)" .
	if ((EUID == 0)); then
		chmod a+x "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR"/*/
		chmod a+rwx .
		# shellcheck disable=SC2034 # for `counted`
		runner="setpriv --reuid 65534 --regid 65534 --clear-groups"
	fi
	counted -- sh -c 'umask 777; ./processes fork_among_threads && ./processes vfork_and_spawn'
	equals "$counted_status" 0
	instructions_are spin $((9 * SPIN))
}

@test "it works on a kernel that does not allow the instructions for the base of fs" {
	install_copy
	mv lib/hotseat/hotseat-count engine
	gcc -D_GNU_SOURCE "$SOURCES/old_kernel.c" -o lib/hotseat/hotseat-count
	gcc -D_GNU_SOURCE -shared -fPIC -DLIBRARY "$SOURCES/old_kernel.c" -o old_kernel.so
	build signals -lm
	counted -- sh -c "$(program signals) cancellation && $(program processes) threads"
	equals "$counted_status" 0
	[[ -e asked ]]
	instructions_are spin $((200 * SPIN))
}

@test "the processor is a fixed one, unless the real one is asked for" {
	counted -- env "$(program start)" processor
	equals "$(<counted.out)" "Haswell, as presented by hotseat count; AVX-512 0; SHA 0; state 0x7"
	counted --native-cpu -- env "$(program start)" processor
	equals "$(<counted.out)" "$("$(program start)" processor)"
}

@test "every thread is counted, also with no descriptor left open" {
	for scene in threads without_descriptors; do
		plays processes $scene
		instructions_are spin $((200 * SPIN))
	done
	plays processes first_thread_ends_first
	instructions_are spin "$SPIN"
}

@test "children of fork, vfork, posix_spawn and clone are counted once each" {
	plays processes fork_among_threads
	instructions_are spin $((6 * SPIN))
	plays processes vfork_and_spawn
	instructions_are spin $((3 * SPIN))
	plays processes raw_clones
	instructions_are spin $((2 * SPIN))
	plays processes fork_with_no_descriptor_left
	instructions_are spin $((2 * SPIN))
}

@test "exec works from a thread and from memory, and hands on masks and ignored signals" {
	plays processes inheritance exec_from_memory exec_from_thread
	instructions_are spin $((2 * SPIN))
}

@test "an exec that fails gives the kernel's error, and counting goes on" {
	plays processes failed_execs
	instructions_are spin "$SPIN"
	lacks "$(<counted.err)" "without being counted"
}

@test "a 32-bit program runs natively, and is named" {
	echo '.globl _start; _start: mov $1, %eax; mov $5, %ebx; int $0x80' |
		gcc -m32 -nostdlib -static -xassembler - -o old
	run ./old
	((status == 5)) || skip "this kernel runs no 32-bit programs"
	as_native ./old
	contains "$(<counted.err)" "old ran without being counted: it is not a 64-bit x86 program"
	as_native env ./old
	contains "$(<counted.err)" "old ran without being counted"
}

@test "a set-user-ID program keeps its privileges, and a change of user stops no child" {
	((EUID == 0)) || skip "only root can make such programs"
	install -o 65534 -m 4755 /usr/bin/id .
	[[ $(./id -u) == 65534 ]] || skip "set-user-ID has no effect here"
	as_native env ./id -u
	contains "$(<counted.err)" "id ran without being counted: it is set-user-ID"
	plays processes change_user
	contains "$(<counted.err)" "a forked child of"
	contains "$(<counted.err)" "/bin/echo ran without being counted"
}

@test "a library that replaces another at its address is counted as itself" {
	for name in first second; do
		gcc -O1 -fcf-protection=none -shared -fPIC -DPLUGIN=$name "$SOURCES/code.c" -o $name.so
	done
	plays code plugins
	instructions_are first 6
	instructions_are second 6
}

@test "generated code is run as it stands, however it was changed" {
	plays code writable_code code_mapped_twice protected_code code_in_use code_on_stack
}

@test "a program may set the alignment-check flag" {
	plays code alignment_check_flag
}

@test "reading a clock always costs the same, unless the kernel's own vDSO is asked for" {
	grep -q vdso /proc/self/maps || skip "this kernel has no vDSO"
	plays code clock_in_vdso
	instructions_are __vdso_clock_gettime $((1001 * 3))
	instructions_are __vdso_gettimeofday $((1000 * 3))
	counted --native-cpu -- "$(program code)" clock_in_vdso
	equals "$counted_status" 0
	holds report.json 'any(.functions[]; .module == "[vdso]" and .self.instructions > 10000)'
}

@test "a Go program is preempted, collects garbage, recovers from a fault and starts a child" {
	go build -o scheduler "$SOURCES/scheduler.go"
	as_native ./scheduler
	contains "$(<counted.out)" "40000 true child"
	holds report.json '.functions[] | select(.name == "main.depth") | .calls >= 8 * 5001'
}
