#!/usr/bin/env bats
# predict --explain, on programs whose loops and calls are known.

load common
load predict

setup_file() {
	export BUILT=$BATS_FILE_TMPDIR
	cd "$BUILT" || return
	hotseat cc gcc -O2 "$SOURCES/explained.c" -o explained
	hotseat cc gcc -O2 "$FIXTURES"/filters/{grid.cc,left.c,right.c} -o grid
}

# explain FUNCTION PROGRAM: writes e.json.
explain() {
	hotseat predict --json --explain "$@" >p.json
	jq .explanation p.json >e.json
}

# loops PATH: the loops at this path of e.json, as "FILE:LINE DEPTH BOUND TRIPS; ...".
loops() {
	jq -r "[$1[] | \"\(.file | sub(\".*/\"; \"\")):\(.line) \(.depth) \(.bound) \(.trips)\"]
		| join(\"; \")" e.json
}

@test "loops have their lines, nesting and bounds, also where they were inlined" {
	explain kernel "$BUILT/explained"
	equals "$(loops .loops)" "$(at explained.c '// rows') 1 constant 48; \
$(at explained.c '// columns') 2 argument null; $(at explained.h '// draining') 1 condition null"
	run -0 hotseat predict --explain kernel "$BUILT/explained"
	contains "$output" "3 loops, nested 2 deep"
	contains "$output" "at $(at explained.c '// rows'): makes 48 trips"
}

@test "Fortran loops have their lines" {
	printf '%s\n' 'subroutine fill(cells, n)' 'real cells(n, 9)' 'do j = 1, 9' 'do i = 1, n' \
		'cells(i, j) = i' 'end do' 'end do' 'end' >fill.f90
	explain fill fill.f90
	holds e.json '[.loops[] | [.line, .depth]] == [[3, 1], [4, 2]]'
}

@test "the path follows the busiest caller, through a pointer too" {
	explain kernel "$BUILT/explained"
	holds e.json '[.path[] | [.name, .way]] == [["main", null], ["step", "pointer"], ["kernel", "direct"]]'
	equals "$(loops '.path[1].in_loops')" "$(at explained.c '// rounds') 1 constant 200"
	equals "$(loops '.path[2].in_loops')" "$(at explained.c '// busy') 1 constant 1000"
	holds e.json '.path[2].share_of_calls | . > 0.9 and . < 1'
	run -0 hotseat predict --explain kernel "$BUILT/explained"
	contains "$output" "> kernel: called in the loop at $(at explained.c '// busy')"
}

@test "callbacks, entry points and functions out of reach are told apart" {
	run -0 hotseat predict --explain compare "$BUILT/explained"
	contains "$output" "compare: called back by a library"
	run -0 hotseat predict --explain main "$BUILT/explained"
	contains "$output" "It is an entry point"
	run -0 hotseat predict --explain orphan "$BUILT/explained"
	contains "$output" "No call was found that leads to it"
}

@test "an explanation has the figures of the function's row" {
	hotseat predict --json "$BUILT/explained" >plain.json
	explain 2 "$BUILT/explained"
	equals "$(jq -c .functions p.json)" "$(jq -c .functions plain.json)"
	holds p.json '.explanation.rank == 2 and .explanation + .functions[1] == .explanation'
}

@test "a function without IR is said to be ranked by size" {
	echo 'int bare(void) { return 0; }' | gcc -c -x c - -o bare.o
	echo 'int bare(void); int main(void) { return bare(); }' >main.c
	hotseat cc gcc main.c bare.o -o mixed
	run -0 hotseat predict --explain bare mixed
	contains "$output" "It has no IR, so the model did not see it"
	explain bare mixed
	holds e.json '.loops == [] and .instructions == null and [.path[].name] == ["main", "bare"]'
}

@test "an ambiguous name lists the candidates, and each can be named" {
	run -1 hotseat predict --explain twin "$BUILT/grid"
	contains "$output" "2 functions match 'twin'"
	[[ $output =~ ([0-9]+)\ for\ twin\ in\ right.c ]]
	for name in "${BASH_REMATCH[1]}" right.c:twin filters/right.c:twin; do
		explain "$name" "$BUILT/grid"
		holds e.json '.name == "twin" and (.file | endswith("/right.c"))'
	done
	run -1 hotseat predict --explain relax "$BUILT/grid"
	contains "$output" "for relax(char const*) in grid.cc"
	for name in 'relax(int)' _Z5relaxi; do
		explain "$name" "$BUILT/grid"
		holds e.json '.symbol == "_Z5relaxi"'
	done
	explain 'Grid::operator[]' "$BUILT/grid"
	holds e.json '.symbol == "_ZNK4GridixEi"'
}

@test "an unknown name gets similar ones, or the likely cause" {
	run -1 hotseat predict --explain Kernl "$BUILT/explained"
	contains "$output" "no function matches 'Kernl'"
	contains "$output" "for kernel in explained.c"
	run -1 hotseat predict --explain krenel "$BUILT/explained"
	contains "$output" "for kernel in explained.c"
	run -1 hotseat predict --explain drain "$BUILT/explained"
	contains "$output" "inlined"
	run -1 hotseat predict --explain 7 "$BUILT/explained"
	contains "$output" "the ranks run from 1 to 6"
}
