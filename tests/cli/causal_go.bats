#!/usr/bin/env bats
# The Go package, and `hotseat causal` around `go run` and `go test`.

load common
load causal_command

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export GOCACHE=${GOCACHE:-$PROJECT/build/go-cache} GOFLAGS=-buildvcs=false GOPROXY=off
	printf 'module example\ngo 1.18\nrequire hotseat v0.0.0\nreplace hotseat => %s\n' \
		"$PROJECT/go" >go.mod
}

@test "the package passes its own tests, without cgo and without the tool" {
	cd "$PROJECT/go"
	CGO_ENABLED=0 go test -vet=off .
}

@test "a sleep between Begin and End is a latency that is blocked at that line" {
	needs_perf
	cp "$SOURCES/sleep.go" .
	experimented -- go run sleep.go
	holds report.json '.run.command == ["sleep"] and .quality.empty == "few-visits"'
	holds report.json '.points[0] | .name == "main" and .cost_ns.value >= 1.99e9'
	holds report.json '.points[0].cost_ns.value <= .run.elapsed_ns'
	has_line 'points[0].blocked' sleeps sleep.go
	contains "$answer" "of it blocked at sleep.go:$(line_of sleeps sleep.go)"
	contains "$answer" "too few visits for experiments"
}

@test "go test measures the benchmark's own lines, and keeps the answer out of its output" {
	needs_perf
	mkdir pool
	cp "$SOURCES/pool_test.go" pool
	# Go first runs a benchmark once.
	experimented --debug-dir pool -- \
		go test -vet=off -exec 'env WRAPPED=1' -bench Pool -benchtime 300x ./pool
	contains "$(<program.out)" "BenchmarkPool"
	lacks "$(<program.out)" "Causal profile"
	contains "$answer" "Causal profile of"
	visits_are item latency 301
	visits_are "$PWD/pool/pool_test.go:$(line_of "marks progress" pool_test.go)" throughput 301
	has_line busy "calls the library" pool_test.go
	holds report.json '.busy[].file | endswith("/pool_test.go")'
}

@test "a program that reaches coz.h through cgo is counted" {
	needs_coz
	needs_perf
	cp "$SOURCES/through_cgo.go" .
	# Unlike `go run`, this leaves debug sections, and compresses them.
	go build through_cgo.go
	experimented -- ./through_cgo
	visits_are item throughput 100
	holds report.json '.busy[].file | endswith("/through_cgo.go")'
}

@test "a method is a point by its bare name, and counts once for a call that grows the stack" {
	needs_perf
	go build -ldflags '-s -w' "$SOURCES/requests.go"
	# A goroutine that is preempted just at the breakpoint meets it again.
	GODEBUG=asyncpreemptoff=1 once_ready --progress handle -- ./requests
	visits_are handle throughput 100
}
