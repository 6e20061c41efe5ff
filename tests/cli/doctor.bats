#!/usr/bin/env bats
# hotseat doctor, on machines that are made to lack one thing or another.

load common

setup_file() {
	gcc "$FIXTURES/record/deny.c" -o "$BATS_FILE_TMPDIR/deny"
}

# diagnose STATUS [PREFIX...]: leaves the JSON in out.json.
diagnose() {
	run "-$1" --separate-stderr "${@:2}" hotseat doctor --json
	echo "$output" >out.json
	holds out.json '.checks[] | .ok == (.remedy == null) and (.finding | length > 0)'
}

obstacles() {
	jq -r '[.commands[] | select(.ok | not) | "\(.name):\(.obstacle)"] | join(" ")' out.json
}

@test "every command is judged, and each verdict names a check that failed" {
	hotseat doctor --json >out.json || true
	equals "$(jq -r '.commands[].name' out.json | sort)" \
		"$(hotseat --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | grep -vx doctor | sort)"
	holds out.json '[.commands[] | .obstacle // empty, .lacks[].check] -
		[.checks[] | select(.ok | not).name] == []'
	holds out.json '.checks[] | select(.name == "count-trial").ok'
}

@test "without perf events and ptrace, the verdicts are what the commands then do" {
	# LeakSanitizer needs ptrace.
	export ASAN_OPTIONS=detect_leaks=0
	local deny=("$BATS_FILE_TMPDIR/deny" both)
	diagnose 1 "${deny[@]}"
	equals "$(obstacles)" "record:perf-events causal:perf-events accel:attach"
	run -125 "${deny[@]}" hotseat record -- true
	run -125 "${deny[@]}" hotseat causal -- true

	run -1 "${deny[@]}" hotseat doctor
	contains "$output" "[perf-events, kernel-samples, hardware-counters, breakpoints]"
	contains "$output" "works without the indirect cost [perf-events]"
}

@test "a missing tool is named with its remedy, as text" {
	diagnose 1 env HOTSEAT_CLANG=$'/no/\e[2Jclang'
	contains "$(obstacles)" "build:clang cc:clang"
	holds out.json '.commands[] | select(.name == "predict") | .ok and .lacks[0].check == "clang"'
	run -1 env HOTSEAT_CLANG=$'/no/\e[2Jclang' hotseat doctor
	contains "$output" '/no/\x1b[2Jclang'
	contains "$output" "remedy: install the package clang-19"
}

@test "a trial finds a broken part that is in place" {
	mkdir -p copy/bin copy/lib/hotseat
	cp "$BUILD_TREE/bin/hotseat" copy/bin
	ln -s "$BUILD_TREE"/lib/hotseat/* copy/lib/hotseat
	rm copy/lib/hotseat/{hotseat-count,hotseat-llvm}
	echo broken >copy/lib/hotseat/hotseat-count
	diagnose 1 env PATH="$PWD/copy/bin:$PATH"
	contains "$(obstacles)" "predict:llvm"
	contains "$(obstacles)" "count:count-trial"
}

@test "arguments are a usage error" {
	run -2 hotseat doctor record
	contains "$output" "doctor takes no arguments"
}
