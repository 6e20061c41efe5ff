#!/usr/bin/env bats
# The commands and links of the README and the manual, as they are written there.

load common

PAGES=("$PROJECT"/{README.md,model/README.md} "$PROJECT"/docs/*.md)

# The lines of the pages' shell blocks that run hotseat, without their comments.
documented() {
	awk '/^```/ { inside = $0 == "```sh" } inside && /(^|[ |])hotseat / { sub(/ +#.*/, ""); print }' "$@"
}

# A line of text for each call of hotseat: its command, and the options before any program.
calls_in() {
	grep -oP '(^|[ |])hotseat \K[a-z]+(?: (?!-- |--- |&& |\| )\S+)*' | grep -v '^cc '
}

help_of() {
	hotseat "$1" --help
	[[ $1 != accel ]] || for verb in check start status stop snapshot instrument conf; do
		hotseat accel help "$verb"
		echo "--$verb"
	done
}

make_project() {
	cp "$FIXTURES/manual/solver.cc" .
	printf 'solver: solver.cc\n\tg++ -O2 -g $< -o $@\nclean:\n\trm -f solver\n' >Makefile
	hotseat build -q -- make -s
	for name in program any server; do cp solver "$name"; done
}

run_each() {
	local line count=0
	while read -r -u 4 line; do
		echo "\$ $line"
		bash -o pipefail -c "$line" </dev/null
		count=$((count + 1))
	done 4<<<"$1"
	((count >= $2))
}

@test "every link leads to a file and a heading, and the README lists every page" {
	equals "$("$PROJECT/tests/tools/check_links.py" "${PAGES[@]}")" ""
	for page in "$PROJECT"/docs/*.md; do
		grep -qF "(docs/${page##*/})" "$PROJECT/README.md" || equals "" "a link to $page"
	done
}

@test "every option in a documented command is in that command's help" {
	local command rest word count=0
	declare -A help
	while read -r -u 4 command rest; do
		help[$command]=${help[$command]:-$(help_of "$command")}
		while read -r word; do
			grep -qwe "$word" <<<"${help[$command]}" || equals "" "$word in the help of $command"
			count=$((count + 1))
		done < <(grep -oP '(^| )\K--?[A-Za-z][A-Za-z0-9-]*' <<<"$rest")
	done 4< <(documented "${PAGES[@]}" | calls_in)
	((count > 50))
}

@test "the README's commands run in turn" {
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	export OMPI_MCA_rmaps_base_oversubscribe=1
	make_project
	hotseat count -q -o old.hot -- ./any
	hotseat count -q -o new.hot -- ./any
	# A process to accelerate is for that command's own tests.
	run_each "$(documented "$PROJECT/README.md" | grep -vw PID)" 9
}

@test "the manual's commands on a program run in turn" {
	make_project
	hotseat record -q --off-cpu -- ./solver
	# Left out: those that need other inputs, or repeat the program many times.
	run_each "$(documented "$PROJECT"/docs/{trace,predict,budget,json,count-simulation,train,export}.md |
		grep -vE 'src/|plugins|compile_commands|manifest|some-program|causal|--flame|parallel')" 20
}
