# shellcheck shell=bash
# Shared by the tests of `hotseat predict`.

SOURCES=$FIXTURES/predict
HELPER=$BUILD_TREE/lib/hotseat/hotseat-llvm
export SOURCES HELPER

# predict ARGUMENT...: writes p.json, and checks what holds for every prediction.
predict() {
	hotseat predict --json "$@" >p.json
	holds p.json '([.functions[].self.share] | add) - 1 | fabs < 1e-6'
	holds p.json '[.functions[].self.share] | . == (sort | reverse)'
	holds p.json 'all(.functions[]; .self.share <= .total.share and .total.share <= 1 + 1e-6)'
	holds p.json '.quality.by_size == ([.functions[] | select(.source == "size")] | length)'
	holds p.json '.quality.by_size == ([.quality.gaps[].functions] | add // 0)'
}

# names [JQ_CONDITION]: the sorted names of the functions in p.json, on one line.
names() {
	jq -r "[.functions[] | select(${1:-true}) | .name] | sort | join(\" \")" p.json
}

# place NAME: the base name of the file, and the line.
place() {
	jq -r --arg name "$1" '[.functions[] | select(.name == $name)
		| "\(.file | sub(".*/"; "")):\(.line)"] | sort | join(" ")' p.json
}

# at FIXTURE TEXT: the places of the lines that hold TEXT, as `place` prints them.
at() {
	grep -nF "$2" "$SOURCES/$1" | sed "s/:.*//; s/^/$1:/" | xargs
}

# graph INPUT...: writes g.json.
graph() {
	"$TOOLS/dump_call_graph" "$@" >g.json
}

# callees NAME [KIND]: whom a function calls with a fair probability, through hubs, on one line.
callees() {
	jq -r --arg name "$1" --arg kind "${2:-}" '.edges as $edges
		| [$edges[] | select(.from == $name and .weight > 0.1 and ($kind == "" or .kind == $kind))
			| .to as $to
			| if $to | startswith("hub ") then $edges[] | select(.from == $to) | .to else $to end]
		| unique | join(" ")' g.json
}

# node NAME JQ_FILTER
node() {
	jq -c --arg name "$1" ".nodes[] | select(.name == \$name) | $2" g.json
}

unreachable() {
	jq -r '[.nodes[] | select(.reachable | not) | .name] | sort | join(" ")' g.json
}

# refuses TEXT ARGUMENT...: predict fails with TEXT in its message, and prints no result.
refuses() {
	local status=0
	hotseat predict "${@:2}" >stdout.txt 2>stderr.txt || status=$?
	equals "$status" 1
	equals "$(cat stdout.txt)" ""
	contains "$(cat stderr.txt)" "$1"
}
