# shellcheck shell=bash
# Reading the data in a page.

# checked: checks page.html, and leaves its data in data.json and its findings in $findings.
checked() {
	python3 -S "$PROJECT/tests/tools/check_page.py" page.html >data.json
	# shellcheck disable=SC2034
	findings=$(jq -r '.findings[] | "\(.section): \(.text) \(.hint // "")"' data.json)
}

# page ARGUMENT...: the same, for the page of a report. What hotseat said is in $said.
page() {
	# shellcheck disable=SC2034
	said=$(hotseat report --html page.html "$@" 2>&1)
	checked
}

# of_profile FILTER: its results for the first profile, in which `named` gives a function's name.
of_profile() {
	jq -r '.profiles[0] | .functions.label as $names | def named: $names[.]; ['"$1"'] | join(" ")' \
		data.json
}
