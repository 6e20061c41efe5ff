# shellcheck shell=bash
# What the tests of `hotseat sched` share. They leave the last run's report in report.json.

# watched ARGUMENT...: runs `hotseat sched` under the command in $runner, if that is set. Leaves
# watched.out, watched.err and $watched_status.
watched() {
	watched_status=0
	# shellcheck disable=SC2086 # the words of the command
	${runner:-} hotseat sched -o run.hot "$@" >watched.out 2>watched.err || watched_status=$?
	cat watched.err
	hotseat report --json run.hot >report.json
}

# pool_holds NAME JQ_CONDITION
pool_holds() {
	holds report.json ".sched.pools[] | select(.name == \"$1\") | $2"
}

# Of the threads that print the kernel's account: accounts_hold JQ_CONDITION, on .ours and .kernel.
accounts_hold() {
	jq -s --slurpfile report report.json \
		'map(. as $kernel | {$kernel, ours: $report[0].sched.threads[] | select(.tid == $kernel.tid)})' \
		watched.out >accounts.json
	holds accounts.json "$1"
}

times_add_up() {
	holds report.json '.sched | ., .pools[], .threads[] |
		.running_ns + .waiting_ns + .blocked_ns + .unknown_ns == .whole_ns'
	holds report.json '.sched | .elapsed_s as $all | .threads[] | .start_ns + .whole_ns <= $all * 1e9 + 1'
}
