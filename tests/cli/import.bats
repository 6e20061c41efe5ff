#!/usr/bin/env bats
# What all of other tools' formats share, and folded stacks.

load common
load import

@test "real profiles of other tools have the totals and the top functions that those give" {
	[[ ${HOTSEAT_TEST_PROFILES:-} ]] || skip "HOTSEAT_TEST_PROFILES names no folder of real profiles"
	python3 "$PROJECT/tests/tools/check_public_profiles.py" "$HOTSEAT_TEST_PROFILES"
}

@test "equal stacks add up, names keep their spaces, and recursion counts once" {
	printf '%s\n' '# made by hand' 'main;f(int, char) const 3' 'main;worker 2;main 4' \
		'main;f(int, char) const 5' '#odd;_ZN4Grid5relaxEi 1' >stacks
	read_json stacks
	equals "$(values self value)" "_ZN4Grid5relaxEi=1 f(int, char) const=8 main=4"
	holds report.json '.functions[] | select(.name == "main").total.value == 12'
	holds report.json '.functions | any(.name == "Grid::relax(int)")'
	holds report.json '.import.format == "folded" and .metrics[0].total == 13 and .quality.unparsed == 0'
}

@test "a stack that begins like another format is still a stack" {
	for root in 'events::poll' 'events: 1' '[unknown]' '[{x}]' '{main}' 'startup' 'app 12 3.5: cycles:' 'fn=main'; do
		printf '%s;leaf 3\n%s;other 4\n' "$root" "$root" >stacks
		read_json stacks
		holds report.json '.import.format == "folded" and .metrics[0].total == 7'
	done
}

@test "text reads the same with CRLF, a byte-order mark, blank lines, gzip and through a pipe" {
	printf 'größe;日本 3\ngröße 4\n' >folded
	printf 'events: Ir\nfl=ü.c\nfn=größe\n1 4\ncfn=日本\ncalls=1 2\n1 3\nfn=日本\n2 3\n' >callgrind
	printf 'startup\ttime=1\nsamples\tlocation=größe.c:1\tcount=4\n' >coz
	printf '{"type":"startup","time":1}\n{"type":"samples","location":"ü.c:1","count":4}\n' >jsonl
	printf '[\n{"ph":"X","name":"größe😀","ts":1,"dur":2}\n]\n' >chrome
	printf 'app 7 1.5: 3 cycles:\n\t%16s größe (/ü)\n' 1a >script
	for file in folded callgrind coz jsonl chrome script; do
		hotseat report --json - <$file >plain.json
		holds plain.json '.functions | any(.name | test("größe|ü"))'
		{ printf '\xef\xbb\xbf\r\n' && sed 's/$/\r\n \r/' $file; } >windows
		hotseat report --json - <windows | cmp - plain.json
		# Two members, as `cat a.gz b.gz` makes.
		{ head -c 9 windows | gzip && tail -c +10 windows | gzip; } | hotseat report --json - | cmp - plain.json
		iconv -f UTF-8 -t UTF-16LE windows | hotseat report --json - | cmp - plain.json
		iconv -f UTF-8 -t UTF-16BE windows | gzip | gzip | hotseat report --json - | cmp - plain.json
	done
}

@test "UTF-16 is whole across blocks, and says where it is cut" {
	seq 8000 | sed 's/.*/😀;😀😀😀& 2/' | iconv -f UTF-8 -t UTF-16 >wide
	read_json wide
	holds report.json '.metrics[0].total == 16000 and (.functions | length) == 8001'
	holds report.json '.quality.cut_short | not'
	head -c 49 wide >odd
	read_json odd
	holds report.json '.metrics[0].total == 2 and (.quality.cut_short_reason | contains("at byte 48"))'
}

@test "hotseat's own profiles are read gzipped too" {
	load report
	known_recording | write_profile --record app.hot ./app
	gzip -k app.hot
	equals "$(hotseat report --json app.hot.gz)" "$(hotseat report --json app.hot)"
}

@test "fractions stay exact in reports, exports, sums and comparisons" {
	printf 'a;b 0.1\na;b 0.2\na 1.5e3\nc 0.000001\n' >fine
	printf 'a;b 2\na 1500\n' >whole
	read_json fine
	holds report.json '.metrics[0] | .total == 1500.300001 and .unit == "count"'
	contains "$(hotseat report fine)" "1,500.300001 value"
	equals "$(hotseat export fine --format folded -o -)" $'a 1500\na;b 0.3\nc 0.000001'
	hotseat export fine --format pprof -o fine.pb.gz
	read_json fine.pb.gz
	holds report.json '.metrics[0].total == 1500.300001'
	read_json whole fine
	holds report.json '[.metrics[].total] == [3002.300001]'
	hotseat diff --json whole fine >diff.json
	holds diff.json '.functions[0] | .name == "b" and .old == 2 and .new == 0.3 and .change == -1.7'
}

@test "negative values are shown on balance, and survive an export" {
	printf 'main;a 5\nmain;b -7\nmain;a -1\nmain;c;b 1\n' >signed
	read_json signed
	equals "$(values self value)" "a=4 b=-6"
	holds report.json '[.metrics[] | [.name, .total]] == [["value", -2], ["value-increase", 5], ["value-decrease", 7]]'
	run -0 hotseat report signed
	[[ $output =~ -6\ +-50.0%\ +-6\ +-50.0%\ +b ]]
	equals "$(hotseat export signed --format folded -o -)" $'main;a 4\nmain;b -7\nmain;c;b 1'
	contains "$(hotseat export signed --format csv -o -)" '"b","b","[unknown]",,,,-6,-6'
	run -2 hotseat report --tree signed
	contains "$output" "--metric value-decrease"
	run -0 hotseat export signed --format svg -o signed.svg
	contains "$output" "only value-increase"
}

@test "two numbers on every line are a baseline and a value" {
	printf 'main;a 5 8\nmain;b 3 0\n' >both
	read_json both
	equals "$(values self value) / $(values self baseline)" "a=8 / a=5 b=3"
}

@test "lines that make no sense are counted, and the first is quoted" {
	printf 'a;b 1\nTraceback\na;c 2\na;d x\n' >stacks
	run -0 hotseat report stacks
	contains "$output" "2 lines of stacks left out as unreadable; the first is line 2: Traceback"
	read_json stacks
	holds report.json '.quality.unparsed == 2 and .metrics[0].total == 3'
}

@test "a block of zeros is counted, and joins nothing across it" {
	hole() {
		{ printf '%600s\n%b' '' "$1" && head -c 100 /dev/zero && printf '%b' "$2"; } >file
		read_json file
		holds report.json '.quality.unparsed > 0'
	}
	hole 'a;b 1\na;c' 'd 20\na;e 3\n'
	equals "$(values self value)" "b=1 e=3"
	hole 'events: Ir\nfn=f\n1 1\n2 2' 'alls=1 1\n3 500\n4 7\nfn=g\n1 3\n'
	equals "$(values self Ir)" "???=7 f=1 g=3"
	hole 'app 1 1.5: 1 c:\n\t1a f (/x)\n\t2b' ' g (/x)\n\t3c h (/x)\n\napp 1 1.6: 2 c:\n\t1a i (/x)\n'
	equals "$(hotseat export file --format folded -o -)" $'i 2\n[cut];f 1'
	hole '[{"ph":"X","ts":0,"dur":1,"name":"a"},{"ph":"X","ts":1,"name":"b' '","dur":50}]'
	equals "$(values self wall-time)" "a=1000"
	hole 'startup\ttime=1\nsamples\tlocation=a:1\tcount=4\nsamples\tlocation=b:1\tcount=1' '0\n'
	equals "$(values self samples)" "a:1=4"
}

@test "a last number that may be cut is kept, with a note" {
	printf 'a;b 1\na;c 2' >stacks
	read_json stacks
	holds report.json '.metrics[0].total == 3 and (.import.notes | any(startswith("line 2, the last")))'
}

@test "a cut or corrupt gzip file gives what is readable, says where it stopped, and fails a gate" {
	seq 30000 | sed 's/.*/main;f& 100/' | gzip >whole.gz
	head -c 30000 whole.gz >cut.gz
	read_json cut.gz
	holds report.json '.quality.cut_short_reason | contains("cut at byte 30,000")'
	holds report.json '.metrics[0].total > 500000 and all(.functions[]; .self.value % 100 == 0)'
	run -1 hotseat diff --fail-above 1% whole.gz cut.gz
	contains "$output" "is cut short"
	{ head -c -8 whole.gz && printf 12345678; } >checksum.gz
	contains "$(hotseat report checksum.gz)" "corrupt"
	head -c 12 whole.gz >stub.gz
	run -1 hotseat report stub.gz
	contains "$output" "cut at byte 12"
}

@test "a file with nothing in it is never a success" {
	refuses() {
		run -1 hotseat report file
		contains "$output" "$1"
	}
	: >file && refuses "file is empty"
	gzip </dev/null >file && refuses "file is empty"
	echo 'a;b 0' >file && refuses "no measurements"
	echo 'events: Ir' >file && refuses "no measurements"
	printf 'events: Ir\nfn=f\n1 x\n' >file && refuses "line 3: 1 x"
	printf 'startup\ttime=1\n' >file && refuses "no measurements"
	printf 'Dear all,\nsee page 12\n' >file && refuses "nor in another format"
	printf 'goroutine profile: total 1\n1 @ 0x4a 0x4b\n' >file && refuses "go tool pprof -proto"
	printf 'heap profile: 1: 8 [1: 8] @ heap/2\n' >file && refuses "go tool pprof -proto"
	python3 -c 'import struct; open("file", "wb").write(struct.pack("5Q", 0, 3, 0, 100, 0))'
	refuses "go tool pprof -proto"
	printf 'a;b 1\ra;c 2\r' >file && refuses "carriage returns"
	echo 'a;b 1' | zstd >file && refuses "zstdcat"
	cp /bin/true file && refuses "is a program"
}

@test "what passes a limit is refused by name" {
	{ printf 'a;b %600s\n' 1 && head -c 70M /dev/zero; } | gzip -1 >long.gz
	run -1 hotseat report long.gz
	contains "$output" "line 2 is longer than 64 MiB"
	{ echo 'a;b 1' && printf 'f;%.0s' {1..65536} && echo 'f 1'; } >deep
	run -1 hotseat report deep
	contains "$output" "more than 65,536 frames"
	printf 'a;b 4000000000000000000\na;c 4000000000000000000\n' >large
	run -1 hotseat report large
	contains "$output" "more than 2^62"

	{ printf '#%1000000s\n' '' '' '' ''; } | gzip -9 >blank.gz
	zcat blank.gz | gzip -1 >mild.gz
	# shellcheck disable=SC2046
	cat <(printf 'events: Ir\nfn=f\n1 1\n' | gzip) $(printf 'blank.gz %.0s' {1..1000}) >bomb.gz
	run -1 hotseat report bomb.gz
	contains "$output" "grows more than 500 times"
	# Neither layer does so by itself.
	# shellcheck disable=SC2046
	cat <(printf 'events: Ir\nfn=f\n1 1\n' | gzip) $(printf 'mild.gz %.0s' {1..1000}) | gzip >twice.gz
	run -1 hotseat report twice.gz
	contains "$output" "grows more than 500 times"
}

@test "a symbol that would demangle to gigabytes stays as it is" {
	local symbol=_Z1f1AIiiE part
	for part in {0..9} {A..Y}; do
		symbol+="S_IS${part}_S${part}_E"
	done
	echo "main;$symbol 1" >stacks
	read_json stacks
	holds report.json ".functions[0].name == \"$symbol\""
}

@test "hostile names stay text in the terminal, SVG, CSV and JSON" {
	printf '%b 1\n' 'main;</script><img onerror=x>' 'main;=cmd()' 'main;\033[2Jred' \
		'main;@a,"b"' 'main;\t-1+1' 'main;\377' >hostile
	for options in "" --tree "--callees main"; do
		# shellcheck disable=SC2086
		lacks "$(hotseat report $options hostile)" $'\033'
	done
	printf 'main;\302\2332J\342\200\256 1\n' >wide
	contains "$(hotseat report wide)" '\xc2\x9b2J\xe2\x80\xae'
	contains "$(hotseat report --json wide)" '\u009b2J'
	hotseat export hostile --format svg -o out.svg
	hotseat export hostile --format csv -o out.csv 2>messages
	contains "$(<messages)" "cells changed"
	read_json hostile
	python3 - <<-'END'
		import csv, json, xml.etree.ElementTree as xml
		assert not [tag for tag in xml.parse("out.svg").iter() if tag.tag.endswith("img")]
		assert len(json.load(open("report.json", encoding="utf-8"))["functions"]) == 7
		names = {row["name"] for row in csv.DictReader(open("out.csv", encoding="utf-8"), strict=True)}
		assert names == {"main", "</script><img onerror=x>", "'=cmd()", r"\x1b[2Jred", "'@a,\"b\"",
		                 r"\x09-1+1", r"\xff"}, names
	END
}

@test "profiles of different formats are compared, but not added" {
	printf 'main;a 1000\nmain;b 1000\n' >old
	printf 'main;a 1010\nmain;b 2000\n' >new
	hotseat diff --json old new >diff.json
	holds diff.json '[.functions[] | select(.change != 0) | [.name, .within_noise]] == [["b", false], ["a", true]]'
	hotseat export new --format pprof -o new.pb.gz
	hotseat diff --json old new.pb.gz >diff.json
	holds diff.json '.functions[0] | .name == "b" and .change == 1000'
	run -1 hotseat report old - <new.pb.gz
	contains "$output" "pprof profile, and cannot be added to a folded profile"
}
