# shellcheck shell=bash
# Profiles whose every figure is known, for the tests of report and export.

# write_profile OUT [COMMAND...] <SCRIPT: see tests/tools/write_profile.c.
write_profile() {
	"$(dirname "$(command -v hotseat)")/../tests/write_profile" "$@"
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
