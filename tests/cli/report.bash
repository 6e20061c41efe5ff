# shellcheck shell=bash
# Profiles whose every figure is known, for the tests of report and export.

# write_profile OUT [COMMAND...] <SCRIPT: see tests/tools/write_profile.c.
write_profile() {
	"$TOOLS/write_profile" "$@"
}

# main runs for 10 ms, 1 of them hotseat's own. It calls solve, which calls itself and then dot.
# A second thread calls dot for 3 ms. `idle` is never called, and `tiny` is not patched.
known_script() {
	cat <<-END
		module|/opt/app|ab12
		function|main|$PWD/src/main.c|3
		of-function|patched|1
		of-function|predicted_share|0.3
		function|solve|$PWD/src/solve.c|40
		of-function|patched|1
		of-function|predicted_share|0.5
		function|dot|/lib/dot.c|7
		of-function|patched|1
		of-function|predicted_share|0.1
		function|idle||0
		of-function|patched|1
		of-function|predicted_share|0.05
		function|tiny|tiny.c|1
		of-function|skipped|too small to patch
		thread|10|10|app
		thread|10|11|app
		of-thread|name|worker
		0|1000000|0
		0|1500000|1
		0|2500000|1
		1|2000001|2
		0|4000000|2
		0|6000000|leave
		0|7000000|leave
		flush
		0|8000000|leave
		1|5000001|leave
		0|9000000|mark
		0|10000000|own
		0|11000000|leave
		run|elapsed_ns|12000000
		run|call_cost_ns|1200
		run|selection|top 5 of the prediction
	END
}

# flowing TEXT: the text on one line, as it was before it was wrapped.
flowing() {
	tr -s ' \n' ' ' <<<"$1"
}

# 1,000 samples. main calls solve, which calls itself, the inlined dot and memcpy. A second thread
# runs memcpy, and code without a name on a stack that is cut. main also waits for 3 s.
known_recording() {
	cat <<-END
		metric|off-cpu-time|ns
		module|/opt/app|ab12
		function|main|$PWD/app.c|20
		function|solve(int)|$PWD/app.c|5|_Z5solvei
		function|dot|$PWD/app.c|1
		function|worker|$PWD/app.c|30
		module|/lib/libc.so.6|cd34
		of-module|shortfall|install libc6-dbg
		function|memcpy||0
		function|libc.so.6+0x1234||0
		of-function|unresolved|1
		thread|10|10|app
		thread|10|11|helper
		sample|0|0|50|0:22
		sample|0|0|100|0:23 1:7
		sample|0|0|200|0:23 1:9 1:9 1:7
		sample|0|0|400|0:23 1:9 1:8 2:2i
		flush
		sample|0|0|70|0:23 1:10 4
		sample|1|0|150|3:31 4
		sample|1|0|30|cut 5
		sample|0|1|3000|0:24
		run|sampler|perf
		run|frequency_hz|1000
		run|cut_no_rule|30
	END
}
