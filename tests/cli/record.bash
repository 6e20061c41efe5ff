# shellcheck shell=bash
# What the tests of `hotseat record` share. They leave the last recording's report in report.json,
# and its stacks in stacks.txt.
#
# Sampling by a steady timer errs by a sample or so at each change of phase, and the programs use
# set amounts of CPU time, so a busy machine changes no share. Tolerances are many times that error.

export SOURCES=$FIXTURES/record

# build NAME [FLAG...]: compiles a fixture for all the tests of a file, without frame pointers.
build() {
	gcc -O2 -g -fomit-frame-pointer "${@:2}" "$SOURCES/$1.c" -o "$BATS_FILE_TMPDIR/$1"
}

read_recording() {
	hotseat report --json run.hot >report.json 2>report.err
	hotseat export run.hot --format folded -o stacks.txt "$@"
}

# recorded ARGUMENT...: runs `hotseat record` under the command in $runner, if that is set. Leaves
# recorded.out, recorded.err and $recorded_status.
recorded() {
	recorded_status=0
	rm -f run.hot
	# shellcheck disable=SC2086 # the words of the command
	${runner:-} hotseat record -o run.hot "$@" >recorded.out 2>recorded.err || recorded_status=$?
	cat recorded.err
	read_recording
}

# Makes `recorded` keep hotseat and the program on one CPU.
share_one_cpu() {
	runner="taskset -c $(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status) ${runner:-}"
}

# Makes `recorded` run as a user without privilege, with copies of hotseat and the given programs in
# the current folder.
become_unprivileged() {
	((EUID == 0)) || return 0
	chmod a+x "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR"/*/
	chmod a+rwx .
	cp "$(command -v hotseat)" .
	runner="setpriv --reuid 65534 --regid 65534 --clear-groups env PATH=$PWD:/usr/bin:/bin"
}

# share_of REGEX [AMONG_REGEX]: the percentage of the weight that is on matching stacks.
share_of() {
	awk -v wanted="$1" -v among="${2:-.}" '{ weight = $NF; sub(/ [^ ]*$/, "") }
		$0 ~ among { all += weight; if ($0 ~ wanted) found += weight }
		END { print all ? 100 * found / all : -1 }' stacks.txt
}

# share_is LOW HIGH REGEX [AMONG_REGEX]
share_is() {
	local share
	share=$(share_of "${@:3}")
	awk "BEGIN { exit !($share >= $1 && $share <= $2) }" && return
	echo "$share % of the weight is on $3, not $1 to $2" >&2
	sed -E 's/(descend;){3,}/descend;...;/' stacks.txt | head -n 40 | cut -c 1-400 >&2
	return 1
}

# Allows for the odd sample in the kernel's exec or in a page fault on the stack.
stacks_are_whole() {
	holds report.json '.quality | .samples > 20 and .cut_stacks <= 2 + .samples / 200 and .lost == 0'
}
