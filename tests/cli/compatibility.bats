#!/usr/bin/env bats
# What scripts/keep-profiles kept from each version opens whole, and says the same.

load common

# Prints the path of each value in the first document that the second lacks or has otherwise.
lost_values() {
	jq -nc --slurpfile old "$1" --slurpfile new "$2" '
		def alike($a; $b): $a == $b or
			([$a, $b] | all(type == "number")) and ($a - $b | fabs) <= 1e-9 * ($a | fabs);
		$old[0] | tostream | select(length == 2) as [$path, $value] |
		select($new[0] | (getpath($path[:-1]) | has($path[-1])) and
			($value == [] or $value == {} or alike($value; getpath($path))) | not) | $path'
}

@test "every kept profile gives the JSON that it gave, and a page" {
	local count=0
	for profile in "$FIXTURES"/compatibility/*/*.hot; do
		echo "$profile"
		env -C "${profile%/*}" hotseat report --json "${profile##*/}" >now.json
		lost=$(lost_values "${profile%.hot}.json" now.json)
		equals "$lost" ""
		holds now.json '.quality | (.cut_short | not) and .unknown_chunks == 0'
		hotseat report "$profile" --html page.html
		count=$((count + 1))
	done
	((count >= 6))
}

@test "every kept model predicts what it did" {
	hotseat cc gcc -O2 -g "$FIXTURES/compatibility/sieve.c" -o sieve
	for model in "$FIXTURES"/compatibility/*/sieve.model; do
		hotseat predict --json --model "$model" sieve >now.json
		# Processors round differently.
		holds now.json "$(<"${model%.model}.json") as \$kept |
			.functions[] | (.self.share - \$kept[.name] | fabs) < 0.001"
	done
}

@test "a changed value and a missing key are both noticed" {
	echo '{"a": [{"b": 1, "c": null}], "d": "x"}' >old.json
	echo '{"a": [{"b": 2}, {}], "d": "x", "e": 0}' >new.json
	equals "$(lost_values old.json new.json | xargs)" "[a,0,b] [a,0,c]"
}
