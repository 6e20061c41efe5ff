#!/usr/bin/env bats
# The files that `accel` makes with BOLT. A BINARY.inst holds the very image that is loaded into a
# running program, so most of this needs no process to be patched.
# The programs' names are single words, and teardown runs in the shell of its test.
# shellcheck disable=SC2086,SC2030,SC2031

load common

PATH=$PATH:$TOOLS

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	local sources=$FIXTURES/rewrite
	g++ -O2 -c "$sources/shapes.cc"
	g++ -Wl,-q shapes.o -o shapes
	g++ -Wl,-q,-z,pack-relative-relocs shapes.o -o shapes-packed
	g++ -O2 -Wl,-q -fno-pie -no-pie "$sources/shapes.cc" -o shapes-fixed
	for program in threaded awkward; do
		local inputs=("$sources/$program".[cS] "$sources/namesake.c")
		gcc -O2 -Wl,-q "${inputs[@]}" -o $program
		gcc -O2 -Wl,-q -fno-pie -no-pie "${inputs[@]}" -o $program-fixed
	done
	gcc -O2 -Wl,-q -mcmodel=large "$sources/threaded.c" -o large
	for program in shapes{,-packed,-fixed} {threaded,awkward}{,-fixed} large; do
		profile $program 1000
	done
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BATS_FILE_TMPDIR"/* .
	rm bolt.log
	export HOTSEAT_STATE_DIR=$BATS_TEST_TMPDIR/state
}

teardown() {
	[[ -z ${endless:-} ]] || kill -KILL $endless
}

# start_endless OUTPUT COMMAND...
start_endless() {
	"${@:2}" >"$1" 3>&- &
	endless=$!
	disown $endless
	wait_until test -s "$1"
}

has_more_lines() {
	(($(wc -l <"$1") > $2))
}

is_collecting() {
	[[ $(hotseat accel status $endless) == *collecting* ]]
}

# start_waiting PROGRAM ARGUMENT: runs it until it has printed. It lives until descriptor 7 closes.
start_waiting() {
	rm -f "$1.out" "$1.in"
	mkfifo "$1.in"
	"./$1" "$2" wait <"$1.in" >"$1.out" 3>&- &
	pid=$!
	exec 7>"$1.in"
	wait_until test -s "$1.out"
}

# profile PROGRAM ARGUMENT: makes PROGRAM.inst, and PROGRAM.fdata from a run of it.
profile() {
	rewrite_code instrument "$1" "$1.inst"
	start_waiting "$1.inst" "$2"
	rewrite_code collect "$1.inst" "$1.fdata" $pid >"$1.summary"
	exec 7>&-
	wait $pid
}

# calls PROFILE CALLER CALLEE
calls() {
	awk -v from="$2" -v to="$3" '$2 == from && $5 == to && $6 == 0 { sum += $8 }
		END { print sum + 0 }' "$1"
}

address_of() {
	nm "$1" | awk -v name="$2" '$3 == name { sub(/^0+/, "", $1); print $1 }'
}

@test "instrumented programs and snapshots print what the originals do" {
	for program in shapes{,-packed,-fixed} {threaded,awkward}{,-fixed} large; do
		equals "$program $(cat $program.inst.out)" "$program $(./$program 1000)"
		rewrite_code snapshot $program $program.fdata $program.dbo
		equals "$program $(./$program.dbo 777)" "$program $(./$program 777)"
		equals "$(readelf -SW $program.dbo | grep -c ' \.bolt\.org\.text \| \.hotseat\.text ')" 1
	done
}

@test "the profile has the calls that the program makes, indirect ones too" {
	for program in shapes shapes-fixed; do
		equals "$(calls $program.fdata one_round by_case)" 1000
		equals "$(calls $program.fdata one_round _ZNK6Square4areaEl)" 250
		equals "$(calls $program.fdata one_round _ZNK5Strip4areaEl)" 750
		equals "$(calls $program.fdata compares_pointers first_twin)" 500
		equals "$(calls $program.fdata rethrows may_throw)" 1000
		lacks "$(cat $program.fdata)" never_called
		contains "$(cat $program.summary)" "matched 1.000"
	done
	equals "$(calls awkward.fdata calls_every_way namesake/1)" 20
	# An indirect tail call is seen only from the callee's side.
	equals "$(calls awkward.fdata '[unknown]' namesake/2)" 5
}

@test "the branches are those that BOLT's own runtime counts" {
	bolt=$(rewrite_code check shapes | sed -n 's/^ok bolt: .* is at //p')
	"$bolt" --instrument --instrumentation-file="$PWD/theirs.fdata" shapes -o theirs >bolt.out
	./theirs 1000
	branches() {
		awk '$2 == $5 && $2 ~ /^(by_case|one_round|compares_pointers|may_throw|rethrows)$/' "$1" |
			sort
	}
	(($(branches theirs.fdata | wc -l) > 10))
	equals "$(branches shapes.fdata)" "$(branches theirs.fdata)"
}

@test "workers add up, and what came before the beginning is left out" {
	start_waiting shapes.inst 100
	first=$pid
	exec 8>&7
	start_waiting shapes.inst 300
	run -0 rewrite_code collect shapes.inst both.fdata $first $pid $pid
	contains "$output" "processes 2"
	equals "$(calls both.fdata one_round by_case)" 400
	rewrite_code collect shapes.inst one.fdata -$first $first $pid
	equals "$(calls one.fdata one_round by_case)" 300
	exec 7>&- 8>&-
	wait $first $pid
}

@test "a backtrace is right from every instruction of instrumented code" {
	for program in awkward awkward-fixed; do
		read -r _ _ _ plain_steps < <(./$program step | tail -1)
		read -r wrong _ _ steps < <(./$program.inst step | tail -1)
		equals "$wrong" 0
		((steps > 2 * plain_steps))
	done
}

@test "an image lies where it is told, and takes the old addresses of functions" {
	for program in shapes shapes-fixed; do
		rewrite_code image $program 0x40010000 $program.fdata >image.txt
		image=$(sed -n 's/^path //p' image.txt)
		contains "$(cat image.txt)" "matched 1.000"
		# Nothing is both writable and executable.
		equals "$(awk '$1 == "segment" && ($2 !~ /^4001/ || $4 == 7)' image.txt)" ""
		new=$(address_of "$image" first_twin)
		contains "$(cat image.txt)" "entry $(address_of $program first_twin) $new 1 1"
		[[ $new != "$(address_of "$image" second_twin)" ]]
		code=$(objdump -d --disassemble=compares_pointers "$image")
		contains "$code" "$(address_of $program first_twin)"
		lacks "$code" "$new"
		# Its unwinding tables have each new function, and no old one.
		frames=$(readelf --debug-dump=frames "$image" | sed -n 's/.*pc=0*//p')
		contains "$frames" "$new.."
		equals "$(grep -vc ^4001 <<<"$frames")" 0
	done
}

@test "an image for a running .inst redirects the instrumented copies too" {
	rewrite_code image shapes 0x40010000 shapes.fdata shapes.inst >image.txt
	new=$(address_of "$(sed -n 's/^path //p' image.txt)" one_round)
	equals "$(awk -v new="$new" '$3 == new && $4 { print $2 }' image.txt | sort)" \
		"$(address_of shapes.inst one_round | sort)"
}

@test "doubtful functions and unsafe entries are skipped and listed" {
	for program in awkward awkward-fixed; do
		run -0 rewrite_code image $program 0x40010000 $program.fdata
		contains "$output" "skipped too_short: it is shorter than a jump"
		for function in loops_into_its_start entered_by_another switches_into_its_start; do
			contains "$output" "skipped $function: a jump leads into its first five bytes"
		done
		contains "$output" "skipped calls_at_once: a call returns into"
		contains "$output" "skipped reads_its_own_table: it has data among its code"
		contains "$output" "skipped size_of_data: it depends on the layout"
		contains "$output" "skipped finds_next_puts: it calls dlsym"
		lacks "$output" "skipped compares_in_a_leaf"
	done
	run -0 rewrite_code image threaded 0x40010000 threaded.fdata
	equals "$(grep -c '^skipped run_by_.*computed goto' <<<"$output")" 3
	contains "$output" "entry $(address_of threaded mix) "
	contains "$(rewrite_code check threaded)" "4 functions will be left as they are: run_by_"
}

@test "running programs keep their answers, with exceptions, pointers and computed goto" {
	for program in shapes{,-fixed} threaded{,-fixed}; do
		start_endless $program.lines ./$program 1000 repeat
		hotseat accel start $endless --wait --period 0.1 --measure 0 --json >status.json || {
			# On a busy machine it may not have run in that time.
			contains "$(cat status.json)" "no samples"
			hotseat accel start $endless --wait --period 3 --measure 0 --json >status.json
		}
		holds status.json '.code == "optimised" and .functions_replaced > 0'
		wait_until has_more_lines $program.lines $(($(wc -l <$program.lines) + 3))
		kill -KILL $endless
		endless=
		equals "$(sort -u $program.lines)" "$(./$program 1000)"
	done
}

@test "a loop that is caught in instrumented code loses its locks" {
	gcc -O2 -Wl,-q "$FIXTURES/rewrite/endless.c" -o endless
	start_endless endless.lines ./endless
	hotseat accel start $endless --period 600
	wait_until is_collecting
	kill -USR1 $endless
	wait_until grep -q spinning endless.lines
	hotseat accel stop $endless

	IFS='- ' read -r start end _ < <(grep -m1 ' r-xp .*instrumented' /proc/$endless/maps)
	code=$(dd if=/proc/$endless/mem bs=4096 skip=$((0x$start / 4096)) \
		count=$(((0x$end - 0x$start) / 4096)) status=none | od -An -v -tx1 | tr -d '\n')
	contains "$code" "3e 48 ff 05"
	# The counters that stand still are as they were.
	contains "$code" "f0 48 ff 05"
}

@test "an unsuitable binary is refused with its obstacle and the remedy" {
	g++ shapes.o -o plain
	contains "$(rewrite_code check plain)" \
		"unmet relocations: plain has no relocations for its code; link it with -Wl,--emit-relocs"
	strip shapes -o stripped
	contains "$(rewrite_code check stripped)" "unmet symbols: stripped is stripped;"
	strip -x -K deregister_tm_clones shapes -o partly
	contains "$(rewrite_code check partly)" "partly is stripped of its static functions' symbols"
	ld -r shapes.o -o partial
	contains "$(rewrite_code check partial)" "--emit-relocs, which is not -r"
	gcc -shared -fPIC -Wl,-q "$FIXTURES/rewrite/namesake.c" -o library.so
	contains "$(rewrite_code check library.so)" "unmet executable: library.so is not an executable"
	gcc -static -Wl,-q "$FIXTURES/rewrite/retry.c" -o static
	contains "$(rewrite_code check static)" "unmet unwinding: static is linked statically"
	if command -v gofmt; then
		contains "$(rewrite_code check "$(command -v gofmt)")" "unmet language: gofmt is a Go program"
	fi
	for program in shapes awkward; do
		rewrite_code snapshot $program $program.fdata $program.dbo
		contains "$(rewrite_code check $program.dbo)" "is already rewritten by BOLT"
	done
	lacks "$(rewrite_code check shapes.inst)" unmet

	run -1 rewrite_code instrument plain plain.inst
	contains "$output" "hint: link it with -Wl,--emit-relocs"
	[[ ! -e plain.inst ]]
	run -1 rewrite_code instrument shapes.inst again
	contains "$output" "already instrumented"
	run -1 rewrite_code snapshot shapes shapes.fdata shapes
	contains "$output" "is the original executable"
}

@test "a mismatch, no samples and an unknown mapping are told apart" {
	run -1 rewrite_code image shapes-packed 0x40010000 shapes.fdata
	contains "$output" "mismatch: the profile was not collected on this build of shapes-packed"
	run -1 rewrite_code image shapes-packed 0x40010000 shapes-packed.fdata shapes.inst
	contains "$output" "mismatch: shapes-packed is not the build that was instrumented"
	{ echo '1 absent 0 1 absent 4 0 9' && tail -1 shapes.fdata; } >foreign.fdata
	run -1 rewrite_code image shapes 0x40010000 foreign.fdata
	contains "$output" "mismatch: BOLT matched none of the profile (0 %)"

	start_waiting shapes.inst 100
	wait_until grep -q '^State:.S' /proc/$pid/status
	run -1 rewrite_code collect shapes.inst idle.fdata -$pid $pid
	contains "$output" "no samples: none of the"
	run -1 rewrite_code collect threaded.inst other.fdata $pid
	contains "$output" "unknown mapping: process $pid"
	exec 7>&-
	wait $pid
	[[ ! -e idle.fdata && ! -e other.fdata && -z $(find . -name '*.optimised-*') ]]
}

@test "a BOLT that is missing, old or failing is explained, and runs at low priority" {
	contains "$(HOTSEAT_BOLT=./absent rewrite_code check shapes)" "unmet bolt: cannot run ./absent"
	printf '#!/bin/sh\necho "LLVM version 16.0.6"\n' >old
	cat >failing <<-'END'
		#!/bin/sh
		[ "$1" = --version ] && exec echo "LLVM version 19.1.7"
		nice >niceness
		echo "BOLT-INFO: all is well so far"
		echo "BOLT-ERROR: out of ideas" >&2
		exit 3
	END
	chmod +x old failing
	contains "$(HOTSEAT_BOLT=./old rewrite_code check shapes)" "is BOLT 16, and 19 or later is needed"
	echo precious >shapes.dbo
	HOTSEAT_BOLT=./failing run -1 rewrite_code snapshot shapes shapes.fdata shapes.dbo
	contains "$output" "BOLT 19 failed on shapes (status 3): BOLT-ERROR: out of ideas"
	contains "$(cat bolt.log)" "all is well so far"
	equals "$(cat shapes.dbo)" precious
	(($(cat niceness) > $(nice) || $(nice) == 19))
}

@test "a program from hotseat build is rewritten, and its snapshot traced or refused" {
	hotseat cc clang-19 -O2 -fcf-protection "$FIXTURES/rewrite/retry.c" -o landing
	hotseat cc gcc -O2 "$FIXTURES/rewrite/retry.c" -o retry
	for program in landing retry; do
		profile $program once
		rewrite_code snapshot $program $program.fdata $program.dbo
		run --separate-stderr -0 hotseat trace --fixed -f main -f settle -o run.hot -- \
			./$program.dbo round
		equals "$output" "$(./$program round)"
		hotseat report --json run.hot >run.json
		holds run.json '.functions[] | select(.name == "main") | .calls == 1'
		# Each turn of the loop must not count as a call.
		has_part "$stderr" "skipped settle: a loop starts at its first instruction" ||
			holds run.json '.functions[] | select(.name == "settle") | .calls == 100'
	done
	# BOLT names the jumps that it leaves at old entries, which are no functions of the program.
	bolt=$(rewrite_code check shapes | sed -n 's/^ok bolt: .* is at //p')
	printf '#!/bin/sh\nexec %s --force-patch "$@"\n' "$bolt" >patching
	chmod +x patching
	HOTSEAT_BOLT=./patching rewrite_code snapshot shapes shapes.fdata shapes.dbo
	contains "$(nm shapes.dbo)" one_round.org.0
	hotseat trace --fixed -f 'one_round*' -o run.hot -- ./shapes.dbo 10
	hotseat report --json run.hot >run.json
	holds run.json '[.functions[] | select(.calls) | [.name, .calls]] == [["one_round", 10]]'
	run -125 hotseat trace -f main -- ./retry.inst
	contains "$output" "has two copies of its functions"
}
