#!/usr/bin/env bats
# The selection changes while the program runs. The fixtures wait until they see that in their code.

load common
load trace
load mpi

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	hotseat cc gcc -O2 -g "$SOURCES/corrections.c" -o built -pthread
	gcc -O2 -g "$SOURCES/corrections.c" -o stock -pthread
	gcc -O2 -shared -fPIC "$SOURCES/corrections.c" -o plugin.so
	gcc -O2 "$FIXTURES/record/deny.c" -o deny
	export BUILT=$PWD/built STOCK=$PWD/stock PLUGIN=$PWD/plugin.so DENY=$PWD/deny
}

succeeds() {
	adapted "$@"
	equals "$traced_status" 0
}

# ends_up_traced NAME LEAST_CALLS
ends_up_traced() {
	row_holds "$1" ".measured == \"both\" and (.calls_complete | not) and .calls >= $2
		and .traced_until_ns == null and .self[\"cpu-time\"] > 0"
}

@test "a hot function that was not chosen is patched in, and its count is marked as partial" {
	for program in "$BUILT" "$STOCK"; do
		succeeds -f idle -- "$program" late
		ends_up_traced heavy 50
		row_holds heavy '.calls <= 51 and .traced_from_ns > 0 and .line > 0'
		row_holds idle '.measured == "traced" and .calls_complete and .calls == 1'
		holds report.json '.trace.added >= 1 and .trace.budget == 0.03
			and [.metrics[] | [.name, .basis]] == [["wall-time", "exact"], ["cpu-time", "sampled"]]'
		grep -E '^ *5[01]\+ .*-end .* heavy ' traced.err
		equals "$(sed 's/hotseat report --all trace.hot/use --all/' traced.err)" \
			"$(hotseat report --top 10 trace.hot)"
	done
}

@test "a stock binary is traced with no function named" {
	succeeds -- "$STOCK" late
	ends_up_traced heavy 50
	contains "$(<traced.err)" "no IR to predict from"
}

@test "a function that is called too often is patched out, and sampled from then on" {
	for program in "$BUILT" "$STOCK"; do
		succeeds -f tiny -f idle --budget 3% -- "$program" drop tiny
		row_holds tiny '.measured == "both" and (.calls_complete | not) and .traced_from_ns == 0
			and .calls > 0 and .self["cpu-time"] > 0'
		row_holds idle '.calls_complete'
		# The program makes tens of millions.
		holds report.json '.trace.calls < 3000000 and .quality.abandoned_calls == 0'
	done
}

@test "a function is dropped without samples too" {
	succeeds -f tiny --budget 3% --no-samples -- "$BUILT" drop
	row_holds tiny "(.calls_complete | not) and .calls < $(<traced.out) and .traced_until_ns > 0"
	holds report.json '[.metrics[].name] == ["wall-time"] and .trace.dropped == 1'
}

@test "a function that the user names is kept whatever it costs, and the hooks' time is not its own" {
	succeeds -f tiny -- "$BUILT" tiny
	row_holds tiny '.measured == "traced" and .calls_complete and .calls > 100000'
	holds report.json '.trace.hook_cpu_ns > .metrics[1].total and .trace.overhead > 0.03
		and all(.functions[]; .module | contains("hotseat-trace") or contains("generated") | not)'
}

@test "a dropped function is traced again once its calls have grown long" {
	succeeds -f heavy --budget 3% -- "$BUILT" phases
	ends_up_traced heavy 50
	row_holds heavy '.gaps >= 1'
}

@test "--fixed adds and drops nothing, and still says where the CPU time went" {
	succeeds --fixed -f tiny --budget 1% -- "$BUILT" tiny outer
	row_holds tiny '.measured == "traced" and .calls_complete'
	row_holds heavy '.measured == "sampled" and .calls == null and (.calls_complete | not)
		and .self["cpu-time"] > 0'
	holds report.json '.trace | .requested == 1 and .added == 0 and .dropped == 0 and .budget == null'
}

@test "an excluded function is never added" {
	succeeds -f idle -x heavy -- "$BUILT" outer
	row_holds heavy '.measured == "sampled" and .self["cpu-time"] > 0'
}

@test "samples unwind through the return stubs of traced calls, in every process" {
	succeeds --fixed --launcher -f outer -f heavy -f main -- sh -c "$BUILT outer; $STOCK outer"
	hotseat export trace.hot --format folded --metric cpu-time -o stacks
	equals "$(grep -c ';main;\(call_for_a_while;\)\?outer;heavy ' stacks)" 2
	# A process may have gone by the time that its last samples are unwound.
	holds report.json '[.functions[] | select(.name == "heavy" or .name == "main")]
		| group_by(.name) | map(map(.total["cpu-time"]) | add) | .[1] > 0.6 * .[0]'
}

@test "children that were forked before a function grew hot are all patched" {
	for program in "$BUILT" "$STOCK"; do
		succeeds -f idle -- "$program" fork
		ends_up_traced heavy 150
		holds report.json '[.threads[] | select(.calls >= 50)] | length == 3'
	done
}

@test "a library is patched late, and again when it is loaded anew" {
	succeeds -f idle -- "$STOCK" "$PLUGIN"
	ends_up_traced heavy 100
}

@test "a hot function that is never called again is said to be only sampled" {
	succeeds -f idle -- "$BUILT" once
	row_holds once '.measured == "sampled" and .calls == null and .patched_too_late and .put_off == null'
	contains "$(<traced.err)" "not called again"
}

@test "a prologue is not moved while a signal handler will return into it" {
	succeeds -- "$STOCK" inside
	ends_up_traced read_and_spin 1
}

@test "no thread is stopped in a wait that it would notice, and the function is listed" {
	succeeds -- "$STOCK" sleeper outer
	row_holds heavy '.measured == "sampled" and (.skipped | contains("a stop would disturb"))'
	contains "$(<traced.err)" "skipped heavy"
	# A patch point needs no stop.
	succeeds -f idle -- "$BUILT" sleeper late
	ends_up_traced heavy 50
}

@test "a thread that only waits for signals keeps no function from being added" {
	succeeds -- "$STOCK" sigwait late
	ends_up_traced heavy 50
}

@test "the threads of Open MPI keep no function from being added" {
	mpicc.openmpi -O2 "$SOURCES/corrections.c" "$FIXTURES/mpi/implicit.c" -o rank -pthread
	launch 1 hotseat trace -o rank.hot -- ./rank late
	hotseat report --json rank.hot >report.json
	ends_up_traced heavy 50
}

@test "a thread that waits for a message is stopped unnoticed, or not at all" {
	succeeds -- "$STOCK" recv recvmsg late wake
	ends_up_traced heavy 50
	for wait in recv-all recv-mark recv-timed; do
		succeeds -- "$STOCK" $wait outer
		row_holds heavy '.measured == "sampled" and (.skipped | contains("a stop would disturb"))'
	done
}

@test "a patch that was put off until after the last call says so" {
	succeeds -- "$STOCK" recv-all outer wake await
	row_holds heavy '.patched_too_late and (.put_off | contains("a stop would disturb"))'
	contains "$(<traced.err)" "only sampled: heavy. Patching was put off, as a thread was in a system"
	lacks "$(grep "not called again" traced.err)" heavy
}

@test "nothing is added in a sandbox, and no prologue is moved among coroutines" {
	succeeds --launcher -f idle -- "$DENY" ptrace "$BUILT" outer
	row_holds heavy '.measured == "sampled" and (.skipped | contains("seccomp"))'
	succeeds -- "$STOCK" coroutine outer
	row_holds heavy '.measured == "sampled" and (.skipped | contains("coroutines"))'
}

@test "patching under load corrupts no thread" {
	for points in -DWITH_PATCH_POINTS -UWITH_PATCH_POINTS; do
		gcc -O2 "$points" "$SOURCES/churn.c" -o churn -pthread
		succeeds -- ./churn
		holds report.json '[.functions[] | select(.name | startswith("step")) | .calls > 0]
			| length == 24 and all'
		holds report.json '.trace.dropped > 0 and .quality.unreliable_threads == 0'
	done
}

@test "where perf events are denied, the selection is corrected under ptrace" {
	"$DENY" perf hotseat trace -o trace.hot -- "$STOCK" late 2>traced.err
	read_report
	ends_up_traced heavy 50
	holds report.json '.trace.sampler == "ptrace"'
	contains "$(<traced.err)" "second best"
}

@test "where nothing can be sampled, the trace says so and keeps to the budget" {
	# In a sanitizer build, the search for leaks needs ptrace too.
	export ASAN_OPTIONS=detect_leaks=0
	"$DENY" both hotseat trace -f tiny --budget 3% -o trace.hot -- "$BUILT" drop 2>traced.err
	read_report
	row_holds tiny '.traced_until_ns > 0 and (.calls_complete | not)'
	contains "$(<traced.err)" "nothing is sampled"
}

@test "a function that is called once is traced from the start, unless --top is given" {
	hotseat cc gcc -O2 "$SOURCES/nest.c" -o nest
	hotseat predict --json nest >predicted.json
	holds predicted.json '.functions[] | select(.name == "prepare") | .selected | not'
	succeeds -- ./nest briefly
	row_holds prepare '.standby and .calls == 1 and .calls_complete'
	succeeds --top 1 -- ./nest briefly
	holds report.json '.trace.standbys_hit == 0'
}

@test "a build predicts what it links, so that the first trace need not" {
	export XDG_CACHE_HOME=$PWD/cache
	hotseat build -- gcc -O2 "$SOURCES/nest.c" -o nest
	entries=$(find cache -type f | sort)
	[[ $entries ]]
	hotseat trace -q --no-samples -- ./nest briefly
	equals "$(find cache -type f | sort)" "$entries"
}

@test "an ordinary user can correct the selection" {
	((EUID == 0)) || skip "the other tests are an ordinary user's"
	chmod a+x "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR"/*/
	chmod a+rwx .
	cp -r "$BUILD_TREE"/{bin,lib} .
	cp "$BUILT" "$STOCK" .
	for program in built stock; do
		HOME=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups \
			bin/hotseat trace -f idle -o trace.hot -- "./$program" late
		read_report
		ends_up_traced heavy 50
	done
}

@test "a budget that is no percentage is refused" {
	for budget in 3 0% 101% -1% x% ''; do
		run -125 hotseat trace --budget "$budget" -- touch started
		contains "$output" "such as 3%"
	done
	[[ ! -e started ]]
}
