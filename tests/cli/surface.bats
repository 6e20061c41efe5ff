#!/usr/bin/env bats
# Every command, option and JSON key of every release is still there, and all are in the manual.

load common

DOCS=$PROJECT/docs

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	for kept in "$FIXTURES"/compatibility/*/; do
		"$PROJECT/tests/tools/list_surface.py" "$kept" >"$(basename "$kept").txt"
	done
}

# A line for each word of such lists: its command or document, its place, and the word.
words_of() {
	awk '{ for (i = 3; i <= NF; i++) print $1, $2, $i }' "$@" | sort -u
}

# lost OLD NEW
lost() {
	comm -23 <(words_of "$1") <(words_of "$2")
}

@test "nothing that a release had is gone" {
	for kept in "$FIXTURES"/compatibility/*/; do
		equals "$(lost "$kept/surface.txt" "$BATS_FILE_TMPDIR/$(basename "$kept").txt")" ""
		(($(words_of "$kept/surface.txt" | wc -l) > 3000))
	done
}

@test "a lost key and an option that no longer takes a value are both noticed" {
	printf 'diff . a b\ndiff options --top= --all\n' >old.txt
	printf 'diff . a c\ndiff .c b\ndiff options --top --all\n' >new.txt
	equals "$(lost old.txt new.txt | xargs)" "diff . b diff options --top="
}

@test "every option is on its command's page, or on that of the command line" {
	local command option count=0
	while read -r command _ option; do
		grep -qE -e "[\`[ ]${option%=}[]\` =]" "$DOCS/${command%-*}.md" "$DOCS/command-line.md" ||
			echo "$command $option"
		count=$((count + 1))
	done < <(words_of "$BATS_FILE_TMPDIR"/*.txt | grep ' options ') >missing
	equals "$(<missing)" ""
	((count > 150))
}

@test "every JSON key and every metric is in the manual" {
	grep -ohP '`[^`]+`' "$DOCS"/{json,predict,eval,sched-compare,record,trace,count-simulation}.md |
		grep -oP '[\w-]+' | sort -u >documented
	words_of "$BATS_FILE_TMPDIR"/*.txt | awk '$2 ~ /^\./ { sub(/.*:/, "", $3); print $3 }' | sort -u >keys
	equals "$(comm -23 keys documented)" ""
	(($(wc -l <keys) > 300))
}
