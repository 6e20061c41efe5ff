#!/usr/bin/env bats
# predict --format and -x. Each filter is given to the tracer that it is for, or to its rules.

load common

setup_file() {
	export BUILT=$BATS_FILE_TMPDIR FILTERS=$FIXTURES/filters
	cd "$BUILT" || return
	hotseat cc gcc -O2 -fPIC -shared "$FILTERS"/{left,right}.c -o libsides.so
	hotseat cc g++ -O2 "$FILTERS/grid.cc" -L. -lsides -Wl,-rpath,"$BUILT" -o grid
	hotseat cc gfortran -O0 -fopenmp "$FILTERS/kernels.f90" -o waves
}

# filter FORMAT PROGRAM EXCLUDED...: writes `filter`, for all the functions but these.
filter() {
	local exclusions=("${@:3}")
	hotseat predict --top 100% --format "$1" "${exclusions[@]/#/-x}" -o filter "$2"
}

# Of each set of overloads, operators and instances, these leave one.
grid_filter() {
	filter "$1" "$BUILT/grid" main right _Z5relaxPKc _Z5sweepIlEvT_ _ZNK4GridmlEPKc
}

GRID_CHOICE='_Z5relaxi _Z5sweepIiEvT_ _ZN4GridC2Ev _ZNK4GridixEi cloned left twin'

# sorted_symbols: of standard input, on one line, without clone suffixes and other variants.
sorted_symbols() {
	sed -E 's/\.(isra|constprop)\.[0-9]+//g; s/C1Ev/C2Ev/' | LC_ALL=C sort -u | xargs
}

uftraced() {
	uftrace record --no-libcall --no-event --opt-file filter "$1"
	uftrace report --demangle=no -f call | awk 'NR > 2 { print $2 }' | sorted_symbols
}

# xrayed COMPILER_ARGUMENT...: the functions that clang gives sleds.
xrayed() {
	clang++-19 -O1 -fxray-instrument -fxray-attr-list=filter "$@" -o sleds
	llvm-xray-19 extract --symbolize --no-demangle sleds |
		sed -nE "s/.*function-name: +'?([^,']+).*/\1/p" | sorted_symbols
}

# scoreped PROGRAM...
scoreped() {
	nm --defined-only "$@" | awk '$2 ~ /[TtW]/ { print $3 }' |
		xargs "$PROJECT/tests/tools/scorep_filter.py" filter | sorted_symbols
}

traced() {
	hotseat trace --fixed --no-samples -q --functions-from filter -o run.hot -- "$1"
	hotseat report --json run.hot |
		jq -r '.functions[] | select(.calls > 0) | .symbol' | grep -vF '[omp' | sorted_symbols
}

@test "a list has the selected symbols, hottest first" {
	hotseat predict --top 3 --json "$BUILT/grid" >p.json
	equals "$(hotseat predict --top 3 --format list "$BUILT/grid" 2>/dev/null)" \
		"$(jq -r '.functions[:3][].symbol' p.json | awk '!seen[$0]++')"
}

@test "trace follows a list" {
	grid_filter list
	equals "$(traced "$BUILT/grid")" "$GRID_CHOICE"
}

@test "uftrace patches just the selection, with its clones and libraries" {
	grid_filter uftrace
	equals "$(uftraced "$BUILT/grid")" "$GRID_CHOICE"
}

@test "uftrace records just the selection of a build with -pg" {
	grid_filter uftrace
	gcc -O2 -pg "$FILTERS"/{grid.cc,left.c,right.c} -o counted
	equals "$(uftraced ./counted)" "$GRID_CHOICE"
}

@test "XRay instruments just the selection" {
	grid_filter xray
	equals "$(xrayed "$FILTERS/grid.cc" -x c "$FILTERS"/{left,right}.c)" "$GRID_CHOICE"
}

@test "Score-P's rules let just the selection through" {
	grid_filter scorep
	equals "$(scoreped "$BUILT"/{grid,libsides.so})" "$GRID_CHOICE"
}

@test "Fortran procedures and OpenMP regions are named as each tracer knows them" {
	local inner region=__kernels_MOD_smooth._omp_fn.0
	inner=$(nm "$BUILT/waves" | grep -o 'finish\.[0-9]*')
	for format in list:traced uftrace:uftraced; do
		filter "${format%:*}" "$BUILT/waves" main MAIN__ __kernels_MOD_smooth
		equals "$("${format#*:}" "$BUILT/waves")" "$region $inner rescale_"
	done
	filter scorep "$BUILT/waves" main MAIN__ __kernels_MOD_smooth
	equals "$(scoreped "$BUILT/waves")" "__kernels_MOD_smooth $region $inner rescale_"
}

@test "XRay instruments a region that was predicted from GCC's build" {
	printf '%s\n' 'volatile int sink; int main(void) {' '#pragma omp parallel' 'sink++; }' >team.c
	hotseat cc gcc -O1 -fopenmp team.c -o team
	filter xray team main
	equals "$(xrayed -fopenmp -x c team.c)" main.omp_outlined
}

@test "wildcards, keywords and comment signs in a symbol are taken literally" {
	cat >odd.c <<-'END'
		volatile int sink;
		#define DEFINE(name, symbol) void name(void) __asm__(symbol); \
			__attribute__((noinline)) void name(void) { sink += __LINE__; }
		DEFINE(star, "a*")
		DEFINE(plain, "ab")
		DEFINE(keyword, "EXCLUDE")
		DEFINE(comment, "c#d;e")
		DEFINE(bracket, "x[y]")
		DEFINE(other, "xy")
		int main(void) { star(); plain(); keyword(); comment(); bracket(); other(); }
	END
	hotseat cc clang-19 -O1 odd.c -o odd
	local chosen='EXCLUDE a* c#d;e x[y]'
	for format in list:traced uftrace:uftraced scorep:scoreped; do
		filter "${format%:*}" odd main ab xy
		equals "$("${format#*:}" ./odd)" "$chosen"
	done
	filter xray odd main ab xy
	equals "$(xrayed -x c odd.c)" "$chosen"
}

@test "a namesake that a filter cannot keep out is named" {
	run -0 hotseat predict --top 1 --format xray -x left -x right -x cloned "$BUILT/libsides.so"
	contains "$output" "also lets through 1 function named like a selected one, such as twin"
}

@test "an excluded function gives its place to the next, in predict and in trace" {
	hotseat predict --json "$BUILT/grid" >all.json
	hottest=$(jq -r '.functions[0].symbol' all.json)
	next=$(jq -c "[.functions[].symbol | select(. != \"$hottest\")][:1]" all.json)
	hotseat predict --json --top 1 -x "$hottest" "$BUILT/grid" >p.json
	holds p.json "[.functions[] | select(.selected) | .symbol] == $next"
	hotseat trace --fixed --no-samples -q --top 1 -x "$hottest" -o run.hot -- "$BUILT/grid"
	hotseat report --json run.hot >run.json
	holds run.json "[.functions[] | select(.calls > 0) | .symbol] == $next"
}

@test "a filter that cannot be made leaves the old one" {
	echo old >filter
	run -1 hotseat predict --format list -x '*' -o filter "$BUILT/grid"
	contains "$output" "every function is excluded"
	for number in {1..700}; do
		printf 'void f%0150d(void) {}\n' "$number"
	done >many.c
	run -1 hotseat predict --format uftrace --top 100% -o filter many.c
	contains "$output" "uftrace can pass on only 128 KiB"
	equals "$(<filter)" old

	run -2 hotseat predict --format tau "$BUILT/grid"
	contains "$output" "--format takes scorep, uftrace, xray or list"
	run -2 hotseat predict --format list -o "$BUILT/grid" "$BUILT/grid"
	contains "$output" "is the program itself"
	run -2 hotseat predict --format list --model filter -o filter "$BUILT/grid"
	contains "$output" "would replace the model"
}
