#!/usr/bin/env bats

load common

@test "every command in the overview has help with an example" {
	run -0 hotseat --help
	contains "$output" "Usage: hotseat COMMAND"
	mapfile -t names < <(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' <<<"$output")
	contains "${names[*]}" "build cc predict trace"
	for name in "${names[@]}"; do
		run -0 hotseat "$name" --help
		contains "$output" "Usage: hotseat $name"
		contains "$output" "Example"
	done
}

@test "an unknown command is a usage error that stays text" {
	run -2 hotseat $'\e[2Jtrase'
	contains "$output" "unknown command '\\x1b[2Jtrase'"
	contains "$output" "hotseat --help"
}

@test "output that cannot be written is a failure" {
	run -1 bash -c 'hotseat --version >/dev/full'
	contains "$output" "No space left"
}
