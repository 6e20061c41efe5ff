#!/usr/bin/env bats
# The README and the manual: their shape, their links and figures, and their commands as written.

load common
load mpi
load manual

PAGES=("$PROJECT"/{README.md,model/README.md} "$PROJECT"/docs/*.md)

setup_file() {
	export HOME=$BATS_FILE_TMPDIR/home XDG_CACHE_HOME='' XDG_STATE_HOME=''
	export STAND_INS=$BATS_FILE_TMPDIR/bin CALLS=$BATS_FILE_TMPDIR/calls
	mkdir "$HOME"
	make_stand_ins
	make_project "$BATS_FILE_TMPDIR/project"
}

commands() {
	hotseat --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# section FILE ANCHOR
section() {
	awk -v wanted="$2" '/^## / { anchor = tolower(substr($0, 4)); gsub(/ /, "-", anchor) }
		anchor == wanted' "$1"
}

# Prints the arguments of each call in a shell block or after a prompt, up to any program's.
documented_arguments() {
	{ blocks_of "$@" && grep -h '^\$ ' "$@"; } |
		grep -oP '(^|[ /]|"\$)hotseat"? \K(?!cc )[a-z].*?(?= --+ | && | \| | >|$)'
}

# --help ends a command only once the options before it have been accepted.
is_accepted() {
	[[ $(xargs hotseat <<<"$1 --help") == Usage:* ]]
}

@test "every link leads to a file and a heading, and the README lists every page" {
	equals "$("$PROJECT/tests/tools/check_links.py" "${PAGES[@]}" 2>&1)" ""
	for page in "$PROJECT"/docs/*.md; do
		grep -qF "(docs/${page##*/})" "$PROJECT/README.md" || equals "" "a link to $page"
	done
}

@test "each command has a page of its name, with the same parts in the same order" {
	for command in $(commands); do
		page=$PROJECT/docs/$command.md
		equals "$(grep -E '^(# |## (Example|Options|Requirements|Limits)$)' "$page" | xargs)" \
			"# hotseat $command ## Example ## Options ## Requirements ## Limits"
		equals "$(grep '^## ' "$page" | tail -n 1) of $command" "## Limits of $command"
	done
}

@test "each of the README's figures is in the section of the benchmarks that its row links to" {
	local count=0
	while read -r -u 4 row; do
		text=$(section "$PROJECT/docs/benchmarks.md" "$(grep -oP 'benchmarks.md#\K[\w-]+' <<<"$row")")
		while read -r figure; do
			grep -qP "(?<![\d.,])\Q$figure\E(?![.,]?\d)" <<<"$text" || equals "" "$figure of $row"
			count=$((count + 1))
		done < <(grep -oP '\d+([.,]\d+)*' <<<"$row")
	done 4< <(section "$PROJECT/README.md" figures | grep '^| .*benchmarks.md#')
	((count >= 20))
}

@test "the summary of the benchmarks has every script, and the format every stored fact" {
	for name in $("$PROJECT/scripts/bench" | sed -n 's/^  \([a-z_]*\) .*/\1/p'); do
		grep -qF "| \`$name\` |" "$PROJECT/docs/benchmarks.md" || equals "" "a row for $name"
	done
	names=$(grep -ohP '^#define FACT_\w+ "\K[\w:]+(?="$)' "$PROJECT"/src/profile/*facts.h)
	contains "$names" exit_status
	for name in $names; do
		grep -qP "\`${name}[A-Z:]*\`" "$PROJECT/docs/file-format.md" || equals "" "the fact $name"
	done
}

@test "every documented call passes the parser of options" {
	local count=0
	is_accepted "trace --top 5"
	run ! is_accepted "trace --tpo 5"
	run ! is_accepted "trace --top five"
	while read -r -u 4 arguments; do
		is_accepted "$arguments" || equals "" "hotseat $arguments"
		count=$((count + 1))
	done 4< <(documented_arguments "${PAGES[@]}" | sort -u)
	((count > 80))
}

@test "every page's shell blocks run as they are written" {
	needs_perf
	touch failures
	for page in "$PROJECT/README.md" "$PROJECT"/docs/*.md; do
		# These install packages and fetch a real program, as the model card's builds the corpus.
		[[ $page != */install.md && $page != */tutorial.md ]] || continue
		run_page "$page" >page.log 2>&1 || { echo "== $page" && tail page.log; } >>failures
	done
	equals "$(<failures)" ""
	equals "$(grep '^status [^0]' "$CALLS")" ""
	(($(grep -c '^status 0' "$CALLS") >= 80))
	(($(grep -c '^not run' "$CALLS") <= 20))
}
