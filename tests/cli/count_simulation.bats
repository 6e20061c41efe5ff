#!/usr/bin/env bats
# The cache and branch simulators.

load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	gcc -nostdlib -static "$FIXTURES/count/accesses.S" -o accesses
	gcc -O2 "$FIXTURES/count/interrupted.c" -o interrupted
}

# events FILE: a line for each address and event of a Callgrind file, without the instructions.
events() {
	awk '/^events:/ { split($0, names) }
		/^calls=/ { getline; next }
		/^0x/ { for (i = 4; i <= NF; i++) sums[$1 " " names[i - 1]] += $i }
		END { for (key in sums) if (sums[key] && key ~ / [DIB][A-Za-z1]+$/ && key !~ /Ir$/)
			print key, sums[key] }' "$1" | sort
}

# agrees_with_callgrind I1 D1 LL
agrees_with_callgrind() {
	local options=(--cache-sim=yes --branch-sim=yes "--I1=$1" "--D1=$2" "--LL=$3")
	hotseat count -q -o out.hot "${options[@]}" -- "$BATS_FILE_TMPDIR/accesses"
	hotseat export out.hot --format callgrind -o ours
	valgrind -q --tool=callgrind --dump-instr=yes --compress-pos=no --callgrind-out-file=theirs \
		"${options[@]}" "$BATS_FILE_TMPDIR/accesses"
	equals "$(events theirs | cut -d ' ' -f 2 | sort -u | wc -l)" 12
	diff <(events ours) <(events theirs)
}

@test "every event equals Callgrind's at every address" {
	agrees_with_callgrind 32768,8,64 32768,8,64 8388608,16,64
}

@test "so it does with small, odd and direct-mapped caches" {
	agrees_with_callgrind 3072,3,32 4096,1,32 1048576,16,64
	agrees_with_callgrind 2048,2,128 12288,12,64 1048576,8,128
}

@test "a small last level misses as often as Callgrind's" {
	local options=(--cache-sim=yes "--I1=2048,2,64" "--D1=4096,4,64" "--LL=65536,8,64")
	hotseat count -q -o out.hot "${options[@]}" -- "$BATS_FILE_TMPDIR/accesses"
	valgrind -q --tool=callgrind --callgrind-out-file=theirs "${options[@]}" "$BATS_FILE_TMPDIR/accesses"
	hotseat report --json out.hot >report.json
	holds report.json ".metrics[] | select(.name == \"ll-misses\") |
		.total / $(awk '/^summary:/ { print $8 + $9 + $10 }' theirs) - 1 | fabs < 0.005"
}

@test "signals and faults lose no access, and a gather has one for each element" {
	hotseat count -q -o out.hot --cache-sim --branch-sim -- "$BATS_FILE_TMPDIR/interrupted"
	hotseat report --json out.hot >report.json
	holds report.json '(65536 + 8192) as $rounds | .functions[] | select(.name == "copy") | .self |
		."data-writes" == 200 * $rounds and ."data-reads" == 200 * ($rounds + 1) and
		.branches == 200 * ($rounds + 1)'
	holds report.json '.functions[] | select(.name == "copy") | .total.branches >= .self.branches'
	grep -qw avx2 /proc/cpuinfo || skip "this processor has no gathers"
	holds report.json '.functions[] | select(.name == "gather") | .self |
		."data-reads" == 10 and ."ll-read-misses" == 6'
}

@test "pages that mremap moves stay in the caches" {
	hotseat count -q -o out.hot --cache-sim -- "$BATS_FILE_TMPDIR/interrupted"
	hotseat report --json out.hot >report.json
	holds report.json '.functions[] | select(.name == "read_moved") | .self |
		."data-reads" == 65537 and ."d1-read-misses" > 500 and ."ll-read-misses" == 0'
}

@test "simulating changes no count, and the events of a call add up" {
	hotseat count -q -o plain.hot -- gzip -c "$FIXTURES/count/accesses.S" >plain.gz
	hotseat count -q -o simulated.hot --cache-sim --branch-sim -- gzip -c "$FIXTURES/count/accesses.S" >simulated.gz
	cmp plain.gz simulated.gz
	local rows='[.functions[] | [.module, .name, .self.instructions, .total.instructions, .calls]] | sort'
	hotseat report --json simulated.hot >report.json
	equals "$(jq -c "$rows" report.json)" "$(hotseat report --json plain.hot | jq -c "$rows")"
	holds report.json '.functions[] | .self, .total |
		.cycles == .instructions + 10 * (."i1-misses" + ."d1-misses" + .mispredictions) + 100 * ."ll-misses"'
	holds report.json '[.functions[] | select(.name == "_dl_relocate_object" or .name == "exit")] | .[] |
		.total."data-reads" > .self."data-reads"'
}

@test "the events of all calls are those of the whole run" {
	hotseat count -q -o out.hot --cache-sim --branch-sim -- "$BATS_FILE_TMPDIR/accesses"
	hotseat report --json out.hot >report.json
	holds report.json '(.metrics | map({key: .name, value: .total}) | from_entries) as $all |
		.functions[] | select(.name == "_start") | .total == $all and .self != $all'
}

@test "each simulator brings only its own metrics, and the report states the model" {
	run hotseat count -o branches.hot --branch-sim -- "$BATS_FILE_TMPDIR/accesses"
	contains "$output" "cycles, estimated as instructions + 10 * mispredictions"
	lacks "$output" "data reads"
	run hotseat count -o caches.hot --D1 48K,12,64 -- "$BATS_FILE_TMPDIR/accesses"
	contains "$output" "I1=32768,8,64 D1=49152,12,64 LL=8388608,16,64"
	lacks "$output" mispredictions
	contains "$(hotseat report --metric d1-misses --top 1 caches.hot)" " d1-misses"
	run hotseat diff branches.hot caches.hot
	contains "$output" "simulated caches"
}

@test "a cache that cannot be is refused, with one that can" {
	run -125 hotseat count --D1 48K,8,64 -- true
	contains "$output" "try 32768,8,64"
	for geometry in "" 32K 32K,8 32K,8,64,1 32K,0,64 32K,8,48 0,8,64 -32K,8,64 4096M,8,64 K,8,64; do
		run -125 hotseat count "--LL=$geometry" -- true
		contains "$output" "--LL: "
	done
	run -125 hotseat count --cache-sim=maybe -- true
	run -125 hotseat count --toggle-collect "" -- true
}
