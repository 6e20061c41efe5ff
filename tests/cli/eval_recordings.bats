#!/usr/bin/env bats
# Which of a profile's time and calls hotseat eval takes to be the program's.

load common
load report

setup_file() {
	export APP=$BATS_FILE_TMPDIR/app
	echo 'void work(void) {} void rest(void) {} int main(void) { work(); rest(); }' >"$APP.c"
	hotseat cc gcc "$APP.c" -o "$APP"
	APP_ID=$(readelf -n "$APP" | sed -n 's/.*Build ID: //p')
	export APP_ID
}

# record_two OUT PATH BUILD_ID OTHER_PATH: the first program spends 300 samples in `work` and 100 in
# `rest`. The other has 500 in a `rest` of its own, and a library's thread has 100.
record_two() {
	write_profile --record "$1" <<-END
		module|$2|$3
		function|work|app.c|1
		function|rest|app.c|1
		module|$4|ef56
		function|rest|app.c|1
		module|/lib/libblas.so.3|cd34
		function|dgemm||0
		thread|1|1|app
		sample|0|0|300|0
		sample|0|0|100|1 3
		sample|0|0|500|2
		sample|0|0|100|3
	END
}

@test "other programs and threads of libraries are left out, and shown" {
	record_two named.hot "$APP" "$APP_ID" /bin/helper
	record_two moved.hot /elsewhere/copy "$APP_ID" /old/app
	for recording in named.hot moved.hot; do
		hotseat eval --json "$APP" $recording >score.json
		holds score.json '.baselines.oracle | .top5pct == 0.75 and .top10 == 1'
		holds score.json '.quality | .outside_share == 0.6 and .samples == 400 and (.other_build | not)'
	done
	run -0 hotseat eval "$APP" named.hot
	contains "$output" "Left out: 60% of the time"
	run -0 hotseat train --from named.hot --program "$APP" -o model
	contains "$output" "60% of the time is outside the program"
}

@test "a rank that runs another program is left out" {
	mkdir job.hot
	write_profile --record job.hot/rank-0.hot <<-END
		module|/bin/helper|ef56
		function|rest|app.c|1
		thread|1|1|helper
		sample|0|0|1000|0
	END
	record_two job.hot/rank-1.hot "$APP" "$APP_ID" /bin/helper
	hotseat eval --json "$APP" job.hot >score.json
	holds score.json '.baselines.oracle.top5pct == 0.75 and .quality.outside_share == 0.8'
}

@test "a recording of another build is scored by names, and says so" {
	record_two rebuilt.hot "$APP" ab12 /bin/helper
	hotseat eval --json "$APP" rebuilt.hot >score.json
	holds score.json '.quality.other_build and .baselines.oracle.top5pct == 0.75'
	record_two unknown.hot /old/app-1.0 ab12 /bin/helper
	run -0 hotseat eval "$APP" unknown.hot
	contains "$output" "is not the build that was measured"
}

# trace_calls OUT LINE: one call each of `work` and `rest`. LINE follows the definition of `rest`.
trace_calls() {
	write_profile "$1" <<-END
		module|$APP|$APP_ID
		function|work|app.c|1
		function|rest|app.c|1
		$2
		thread|1|1|app
		0|1000|0
		0|2000|leave
		0|3000|1
		0|4000|leave
	END
}

@test "calls are scored only where none was missed, in any rank" {
	mkdir job.hot
	trace_calls job.hot/rank-0.hot 'of-function|patched|1'
	hotseat eval --json "$APP" job.hot >score.json
	holds score.json '.calls | .counted == 2 and (.partial | not)'

	trace_calls job.hot/rank-1.hot 'of-function|times_dropped|1'
	hotseat eval --json "$APP" job.hot >score.json
	holds score.json '.calls | .counted == 1 and .partial'

	trace_calls lossy.hot 'run|lost_events|5'
	hotseat eval --json "$APP" lossy.hot >score.json
	holds score.json '.calls | .counted == 0 and .partial'
}

@test "labels may come through a pipe, and a profile that does is explained" {
	hotseat eval --json "$APP" <(printf 'symbol\tself\nwork\t3\nrest\t1\n') >score.json
	holds score.json '.baselines.oracle.top5pct == 0.75'
	record_two run.hot "$APP" "$APP_ID" /bin/helper
	run -1 hotseat eval "$APP" <(cat run.hot)
	contains "$output" "is not a regular file"
}

@test "a missing or misplaced argument is named" {
	record_two run.hot "$APP" "$APP_ID" /bin/helper
	run -2 hotseat eval "$APP"
	contains "$output" "name a recording of it too"
	run -2 hotseat eval run.hot "$APP"
	contains "$output" "name its program before it"
}
