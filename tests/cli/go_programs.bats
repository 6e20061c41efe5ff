#!/usr/bin/env bats
# What the commands say about a Go program, where Go is unlike C.

load common
load report

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	GOCACHE=${GOCACHE:-$PROJECT/build/go-cache} go build "$FIXTURES/points/requests.go"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR/requests" .
}

teardown() {
	touch "$BATS_TEST_TMPDIR/go"
}

@test "the commands that cannot use Go code name those that can" {
	local next_step='work on a Go program as it is'
	touch go go.mod
	for input in requests "$FIXTURES/points/requests.go" .; do
		run -1 hotseat predict "$input"
		contains "$output" "$next_step"
	done
	run -125 hotseat trace -- ./requests
	contains "$output" "is a Go program"
	contains "$output" "$next_step"
	run -0 hotseat build -- go version
	contains "${lines[0]}" "$next_step"
	lacks "$output" "make clean"
}

has_idle_thread() {
	[[ $(hotseat report --metric off-cpu-time --tree --all) == *runtime.notesleep* ]]
}

@test "time off the CPU is said to be that of threads" {
	hotseat record -q --off-cpu -- ./requests 3>&- &
	wait_until has_idle_thread 2>/dev/null
	touch go
	wait $!
	contains "$(hotseat report --metric off-cpu-time)" "this is the time of threads"
	lacks "$(hotseat report)" "this is the time of threads"
}

@test "work on Go's system stack is said to be missing from totals, but for the collector's" {
	write_profile --record app.hot ./app <<-END
		thread|1|1|app
		module|/opt/app|ab12
		function|main.main|main.go|1
		function|runtime.systemstack|asm_amd64.s|1
		function|runtime.wbBufFlush.func1|mwbbuf.go|1
		function|runtime.gcBgMarkWorker.func2|mgc.go|1
		sample|0|0|700|0:2
		sample|0|0|50|0:2 1:2
		sample|0|0|100|1:2 2:2
		sample|0|0|150|1:2 3:2
	END
	contains "$(hotseat report app.hot)" "note: 10.0% is work that Go's runtime"
}

@test "Go's tables in a layout that is not known are named as the cause of cut stacks" {
	gcc -O2 -I "$PROJECT/include" "$FIXTURES/points/items.c" -o items
	printf '\xfb\xff\xff\xff\0\0\1\10' >table
	objcopy --add-section .gopclntab=table items
	run -0 hotseat record -- ./items 100 0
	contains "$output" "the Go tables of items cannot be read"
}

@test "what else a Go service hands out is named, with the next step" {
	printf 'go 1.22 trace\0\0\0' >trace.out
	run -1 hotseat report trace.out
	contains "$output" "go tool trace"
	printf 'goroutine 1 [running]:\nmain.main()\n\t/src/main.go:5 +0x1d\n' >dump.txt
	run -1 hotseat report dump.txt
	contains "$output" "without ?debug=2"
	run -1 hotseat report http://127.0.0.1/debug/pprof/heap
	contains "$output" "hotseat fetches nothing"
	# Only the sample type "contentions" in "count", and its strings.
	printf '\x0a\x04\x08\x01\x10\x02\x32\x00\x32\x0bcontentions\x32\x05count' | gzip >mutex.pb.gz
	run -1 hotseat report mutex.pb.gz
	contains "$output" "runtime.SetMutexProfileFraction"
}
