#!/usr/bin/env bats
# Arguments, checks, settings, the state folder and the prompt: all that runs no BOLT.

load accel_command

setup_file() {
	build_server server -Wl,--emit-relocs
	build_server plain
}

@test "every verb has help, and wrong arguments are usage errors" {
	for verb in check start status stop snapshot instrument conf; do
		run -0 hotseat accel help "$verb"
		contains "$output" "Usage: hotseat accel $verb"
		equals "$(hotseat accel "--$verb" --help)" "$output"
	done
	while IFS='|' read -r arguments message; do
		# shellcheck disable=SC2086
		run -2 hotseat accel $arguments
		contains "$output" "$message"
	done <<-'END'
		begin 1|unknown verb 'begin'
		start|needs the id of a process
		start mysqld|'mysqld' is not the id of a process
		stop 0|'0' is not the id of a process
		stop 1 2|unexpected argument '2'
		stop 1 --wait|stop has no option --wait
		start 1 --period 601|0.1 to 600 seconds
		start 1 --period 0|0.1 to 600 seconds
		start 1 --period|needs a value
		start 1 --json|--json needs --wait
	END
}

@test "check gives level 3 and status 0 only when every condition holds" {
	serve server even
	for subject in "$BATS_FILE_TMPDIR/server" "$pid"; do
		hotseat accel --check "$subject" --json >check.json
		holds check.json '.level == 3 and all(.checks[]; .ok and .remedy == null)'
	done
	run -1 hotseat accel check "$BATS_FILE_TMPDIR/plain"
	contains "$output" "-Wl,--emit-relocs"
	contains "$output" "level 1"
	strip -o stripped "$BATS_FILE_TMPDIR/plain"
	run -1 hotseat accel check stripped --json
	holds <(echo "$output") '.level == 1 and (.checks[] | select(.name == "symbols") | .ok == false)'
	HOTSEAT_BOLT=/nowhere run -1 hotseat accel check "$pid"
	contains "$output" "level 2"
}

@test "check gives a verdict on a file that is no executable, and none on one that is missing" {
	printf '#!/bin/sh\n' >script
	head -c 1000 "$BATS_FILE_TMPDIR/server" >cut-short
	for file in script cut-short; do
		run -1 --separate-stderr hotseat accel check ./$file --json
		holds <(echo "$output") '.level == 0 and .checks[0].ok == false and .checks[0].remedy != null'
	done
	run -1 hotseat accel check ./missing
	contains "$output" "No such file"
}

@test "origin-exe may be a copy of a program that has no build id" {
	objcopy --remove-section .note.gnu.build-id "$BATS_FILE_TMPDIR/server" anonymous
	cp anonymous copy
	serve ./anonymous even
	hotseat accel conf "$pid" <(printf '[mission]\norigin-exe=copy')
}

@test "start refuses an unsuitable process with the remedy, and status keeps the cause" {
	serve plain even
	run -1 hotseat accel start "$pid"
	contains "$output" "--emit-relocs"
	status_holds '.state == "Failed" and .pause_ms == 0 and (.remedy | contains("--emit-relocs"))'

	cp "$BATS_FILE_TMPDIR/server" upgraded
	serve ./upgraded even
	run -1 hotseat accel start "$pid" --progress nothing_like_it
	contains "$output" "no progress point or function 'nothing_like_it'"
	rm upgraded
	cp "$BATS_FILE_TMPDIR/plain" upgraded
	run -1 hotseat accel start "$pid" --wait
	contains "$output" "replaced"
	runs_code old
}

@test "a process that has ended, or was never accelerated, is told apart" {
	serve server even
	run -1 hotseat accel status "$pid"
	contains "$output" "has not been accelerated"
	run -1 hotseat accel snapshot "$pid"
	contains "$output" "no profile"
	run -0 hotseat accel stop "$pid"
	contains "$output" "nothing to restore"
	hotseat accel status --json >status.json
	holds status.json '.state == null and .others == []'
	kill "$pid"
	wait_until has_ended "$pid"
	for verb in check start status stop snapshot conf; do
		run -1 hotseat accel "$verb" "$pid"
		contains "$output" "no running process $pid"
	done
}

@test "conf reads the template, and files from other systems" {
	serve server even
	hotseat accel conf --template >template.conf
	cmp template.conf "$PROJECT/examples/accel.conf"
	hotseat accel conf "$pid" template.conf
	equals "$(hotseat accel conf "$pid")" $'[mission]\n[stop-strategy]\nperiod=10'

	mkdir settings
	printf '\xef\xbb\xbf; note\r\n[Mission] # why\r\n origin-exe = %s\r\nsnapshot-path=a#1 b ; here\r\n' \
		"$BATS_FILE_TMPDIR/server" >settings/windows.conf
	printf 'progress="x # y"\r\nlog-type=\r\n[stop-strategy]\r\ncondition=1\r\ntype=run-times' \
		>>settings/windows.conf
	hotseat accel --conf "$pid" settings/windows.conf
	equals "$(hotseat accel conf "$pid")" "[mission]
origin-exe=\"$BATS_FILE_TMPDIR/server\"
snapshot-path=\"$(pwd -P)/settings/a#1 b\"
progress=\"x # y\"
[stop-strategy]
run-times=1"
}

@test "a wrong configuration names its line, and the old one stays" {
	serve server even
	hotseat accel conf "$pid" <(printf '[stop-strategy]\nperiod=7')
	while IFS='|' read -r text message; do
		printf '%b' "$text" >bad.conf
		run -1 hotseat accel conf "$pid" bad.conf
		contains "$output" "$message"
	done <<-END
		[stop-strategy]\nperiod=601|bad.conf:2: period must be 1 to 600
		[stop-strategy]\nperiod=5\n\nrun-times=1|bad.conf:4: there are two stop strategies
		[stop-strategy]\nrun-times=2|run-times must be 1
		[stop-strategy]\ntype=period|needs both type and condition
		period=5|bad.conf:1: period belongs under [stop-strategy]
		[mission]\nlog-type=perf|log-type 'perf' is not supported
		[mission]\nprogress=a\nprogress=b|progress is set twice
		[mission]\nprogress="a|quotes
		[mission]\nsnapshot\e[2J=a|unknown key 'snapshot\\x1b[2J'
		[mision]|unknown section
		[mission]\njust words|expected KEY=VALUE
		[\0m\0|not plain text
		[mission]\norigin-exe=missing|cannot read origin-exe
		[mission]\norigin-exe=$BATS_FILE_TMPDIR/plain|is not the program that the process runs
	END
	contains "$(hotseat accel conf "$pid")" "period=7"
}

@test "the state of an earlier process with the same id is never used" {
	serve plain even
	run -1 hotseat accel start "$pid"
	folder=$(echo state/"$pid"-*)
	equals "$(stat -c %a state "$folder")" $'700\n700'
	IFS=- read -r _ start rest <<<"${folder##*/}"
	equals "$start" "$(cut -d' ' -f22 "/proc/$pid/stat")"
	mv "$folder" "state/$pid-$((start - 1))-$rest"
	run -1 hotseat accel status "$pid"
	contains "$output" "has not been accelerated"
	run -0 hotseat accel stop "$pid"
	contains "$output" "nothing to restore"
	hotseat accel status --json >status.json
	holds status.json '.alive == false'
}

@test "state that others could have written is refused" {
	serve plain even
	run -1 hotseat accel start "$pid"
	folder=$(echo state/"$pid"-*)
	for path in state "$folder"; do
		chmod g+w "$path"
		run -1 hotseat accel stop "$pid"
		contains "$output" "other users can write to"
		chmod g-w "$path"
	done
	mkdir -m 777 open
	HOTSEAT_STATE_DIR=$PWD/open/state run -1 hotseat accel status
	contains "$output" "another user can change"
	ln -s status.json "$folder/link"
	run -1 hotseat accel stop "$pid"
	contains "$output" "is a symbolic link"
	rm "$folder/link"
	if chown 65534 "$folder/status.json" 2>/dev/null && ((EUID != 65534)); then
		run -1 hotseat accel status "$pid"
		contains "$output" "belongs to user 65534"
	fi
}

@test "the prompt takes verbs from a pipe, and goes on after a mistake" {
	cp "$BATS_FILE_TMPDIR/server" "my server"
	run -2 hotseat accel <<-'END'
		# a comment
		nonsense
		check "my server
		check $(touch ran)
		--check 'my server'
		help stop
		quit
		help start
	END
	contains "$output" "unknown verb 'nonsense'"
	contains "$output" "close its quotes"
	contains "$output" "my server: level 3"
	contains "$output" "Usage: hotseat accel stop"
	lacks "$output" "Usage: hotseat accel start"
	[[ ! -e ran ]]
}

@test "on a terminal the prompt completes, and remembers from one run to the next" {
	cp "$BATS_FILE_TMPDIR/server" my-server
	run -0 python3 "$PROJECT/tests/tools/type_at_prompt.py" 'accel> ' $'che\tmy-s\t\r' $'stop\x03' \
		$'stat\t--j\t\r' $'\x04' -- hotseat accel
	contains "$output" "my-server: level 3"
	contains "$output" '"state":null'
	lacks "$output" "error"
	run -0 python3 "$PROJECT/tests/tools/type_at_prompt.py" 'accel> ' $'\x10\x10\r' $'quit\r' \
		-- hotseat accel
	contains "$output" "my-server: level 3"
}
