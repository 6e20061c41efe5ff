#!/usr/bin/env bats
# Threads, children, attaching, other events, and time off the CPU.

load common
load record

setup_file() {
	build workers
	build family
	build elusive
	build server
	build faults
	build transfers
	build deny
}

teardown() {
	touch stop
}

# Within 5 %: the threads here are short, and each loses its last part of a period.
agrees_with_getrusage() {
	holds report.json ".metrics[0].total / $(<recorded.out) | . > 0.95 and . < 1.05"
}

@test "sampled time agrees with getrusage, and each of many busy threads gets its share" {
	become_unprivileged
	# At equal priority, so many threads can keep hotseat from a CPU until samples are lost.
	recorded -- nice -n 10 "$(program workers)" 16 100
	agrees_with_getrusage
	stacks_are_whole
	holds report.json '[.threads[] | select(.name == "worker") | .total."cpu-time"]
		| length == 16 and all(. > 80e6 and . < 120e6)'
}

@test "so it does under ptrace" {
	recorded --ptrace -- "$(program workers)" 2 700
	agrees_with_getrusage
	stacks_are_whole
}

check_family() {
	for name in first_plugin second_plugin; do
		gcc -O2 -fPIC -shared -DPLUGIN=$name "$SOURCES/family.c" -o $name.so
	done
	recorded "$@" -- "$(program family)" ./first_plugin.so ./second_plugin.so
	rm "$(<recorded.out)"
	equals "$recorded_status" 6
	for stack in 'main;in_child' 'run_plugin;first_plugin' 'run_plugin;second_plugin' \
		'generated loop|run_generated' 'main;after_exec'; do
		share_is 12 28 "$stack"
	done
	# On a busy machine, stops gather where a thread loses its CPU: here, at reading the clock.
	share_is 0.1 28 'generated loop'
}

@test "fork, dlopen at a reused address, generated code and exec are followed" {
	become_unprivileged
	check_family
}

@test "they are under ptrace too" {
	check_family --ptrace
}

@test "a forked child's generated code has its own names, and what it inherited its parent's" {
	needs_perf
	recorded -- "$(program elusive)" fork
	xargs rm <recorded.out
	for name in of_child of_parent inherited; do
		share_is 20 45 "$name"
	done
}

@test "samples that ptrace is refused are counted, with that cause" {
	become_unprivileged
	recorded --ptrace -- "$(program elusive)" undumpable
	contains "$(<recorded.err)" "lost, as a thread could not be stopped"
}

@test "a process whose main thread has ended can be attached to" {
	"$(program elusive)" headless 3>&- &
	local process=$!
	wait_until grep -qs '^State:.Z' /proc/$process/status
	for method in --ptrace --off-cpu; do
		recorded -p $process -d 500ms $method
		equals "$recorded_status" 0
		share_is 95 100 'start_thread;outlive_main'
	done
	touch stop
	wait $process
}

start_server() {
	${runner:-} "$(program server)" >server.out 3>&- &
	server=$!
	wait_until grep -qs ready server.out
}

server_is_as_it_was() {
	equals "$(cat /proc/$server/task/*/status | grep -c '^TracerPid:\s0$')" 2
	touch stop
	wait "$server"
	equals "$(tail -n 1 server.out)" intact
}

@test "attaching samples a running process, and leaves it as it was" {
	become_unprivileged
	start_server
	for method in --no-kernel --ptrace; do
		recorded -p "$server" --duration 1 $method --off-cpu
		equals "$recorded_status" 0
		share_is 5 100 '^_start;.*;main;compute'
		holds report.json '(.quality.cut_short | not) and (.run.command[0] | endswith("server"))'
	done
	server_is_as_it_was
}

with_title() {
	exec -a "server: master process -c /etc/main.conf" "$1"
}

@test "a server that has replaced its arguments by a title goes by its executable" {
	runner=with_title start_server
	recorded -p "$server" --duration 100ms
	holds report.json ".run.command == [\"$(realpath "$(program server)")\"]"
	server_is_as_it_was
}

has_samples() {
	{ hotseat report --json run.hot >report.json && holds report.json '.quality.samples > 10'; } 2>/dev/null
}

@test "a signal ends an attachment with a complete profile" {
	start_server
	hotseat record -o run.hot -p "$server" 3>&- &
	wait_until has_samples
	kill -TERM $!
	wait $!
	read_recording
	holds report.json '.quality.cut_short | not'
	server_is_as_it_was
}

@test "kill -9 of hotseat leaves the process running, and the samples so far" {
	start_server
	hotseat record -o run.hot --ptrace -F 2000 -p "$server" 3>&- &
	wait_until has_samples
	kill -9 $!
	wait $! || true
	read_recording
	holds report.json '.quality.cut_short and .quality.samples > 10'
	server_is_as_it_was
}

@test "an attachment ends with its process" {
	start_server
	hotseat record -o run.hot -p "$server" 3>&- &
	wait_until has_samples
	touch stop
	wait $!
}

@test "frequent stops lose no signal and interrupt no system call" {
	recorded --ptrace -F 5000 --off-cpu -- "$(program server)" 10
	equals "$recorded_status $(tail -n 1 recorded.out)" "0 intact"
}

@test "frequent stops cut no large transfer short, and change none of its bytes" {
	become_unprivileged
	for kind in pipe vector socket timed zeros scattered random; do
		recorded --ptrace -F 2000 -- "$(program transfers)" $kind
		equals "$kind $recorded_status $(<recorded.out)" "$kind 0 intact"
	done
}

@test "a signal still interrupts a write that hotseat is finishing" {
	recorded --ptrace -F 2000 -- "$(program transfers)" interrupted
	equals "$recorded_status $(<recorded.out)" "0 intact"
}

@test "a write that hotseat is finishing gets SIGPIPE when its reader goes away" {
	recorded --ptrace -F 2000 -- "$(program transfers)" abandoned
	equals "$recorded_status $(<recorded.out)" "0 intact"
}

@test "Ctrl-C gives a complete profile" {
	# A background job of a script ignores SIGINT, so Python starts it as a terminal would.
	python3 - "$(program workers)" <<-'END'
		import os, signal, subprocess, sys, time
		job = subprocess.Popen(["hotseat", "record", "-o", "run.hot", "--", sys.argv[1], "1", "60000"],
		    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), start_new_session=True)
		while job.poll() is None and (not os.path.exists("run.hot") or os.path.getsize("run.hot") < 600):
		    time.sleep(0.02)
		os.killpg(job.pid, signal.SIGINT)
		assert job.wait() == 130
	END
	read_recording
	holds report.json '(.quality.cut_short | not) and .quality.samples > 10'
}

@test "time off the CPU is shown by stack, with frame pointers in use or not" {
	become_unprivileged
	for level in -O2 -O0; do
		gcc $level "$SOURCES/server.c" -o server
		recorded --off-cpu -- ./server 12
		equals "$(tail -n 1 recorded.out)" intact
		holds report.json '[.metrics[].name] == ["cpu-time", "off-cpu-time"]'
		holds report.json '.functions[] | select(.name == "long_nap") | .total."off-cpu-time"
			| . > 12 * 60e6 * 0.7 and . < 12 * 60e6 * 1.3'
		read_recording --metric off-cpu-time
		share_is 60 88 '^_start;.*;main;long_nap' '_nap'
		share_is 30 70 ';idle;'
	done
}

@test "other events are counted by function" {
	needs_perf
	become_unprivileged
	recorded -e page-faults,cpu-time -c 100 -- "$(program faults)"
	holds report.json '[.metrics[] | .name, .unit] == ["page-faults", "count", "cpu-time", "ns"]'
	contains "$(<recorded.err)" "by perf once in 100"
	# Each CPU counts to the period by itself.
	for pair in many_faults:3000 few_faults:1000; do
		holds report.json ".functions[] | select(.name == \"${pair%:*}\")
			| .total.\"page-faults\" - ${pair#*:} | fabs <= 300"
	done
}

@test "the kernel's frames are there where that is permitted" {
	needs_perf
	((EUID == 0)) || skip "sampling the kernel needs privilege"
	recorded -- dd if=/dev/zero of=/dev/null bs=512 count=1500000
	stacks_are_whole
	holds report.json 'any(.functions[]; .module == "[kernel]")'
	share_is 10 100 ';(__)?(libc_)?(read|write);.*sys_(read|write)'
}

@test "a program in another root, or deleted as it runs, still has its names" {
	become_unprivileged
	${runner:-} unshare --map-root-user --mount true || skip "user namespaces are denied here"
	mkdir private
	recorded -- unshare --map-root-user --mount sh -c 'mount -t tmpfs none private && cp "$0" private &&
		exec private/workers 1 300' "$(program workers)"
	share_is 80 100 ';work'

	cp "$(program server)" doomed
	${runner:-} ./doomed >server.out 3>&- &
	wait_until grep -qs ready server.out
	rm doomed
	recorded -p $! --duration 0.7
	share_is 20 100 ';main;compute'
}
