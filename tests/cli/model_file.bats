#!/usr/bin/env bats
# Every command that takes --model refuses a bad one, with the cause, before it does anything.

load common
load predict

setup_file() {
	export BUILT=$BATS_FILE_TMPDIR WEIGHTS=$PROJECT/model/weights
	cd "$BUILT" || return
	echo '#include <stdio.h>
		int main(void) { return fclose(fopen("ran", "w")); }' >app.c
	hotseat cc gcc -g app.c -o app
	printf 'symbol\tself\nmain\t1\n' >labels.tsv
}

# refused_by STATUS CAUSE ARGUMENT...
refused_by() {
	local exit_status=0
	hotseat "$3" --model bad.model "${@:4}" >output 2>message || exit_status=$?
	equals "$exit_status" "$1"
	contains "$(<message)" "bad.model"
	contains "$(<message)" "$2"
	contains "$(<message)" "hint: "
	[[ ! -s output && ! -e ran && ! -e out ]]
}

# refused CAUSE
refused() {
	refused_by 1 "$1" predict "$BUILT/app"
	refused_by 1 "$1" eval "$BUILT/app" "$BUILT/labels.tsv"
	refused_by 1 "$1" train --from "$BUILT/labels.tsv" --program "$BUILT/app" -o out
	refused_by 125 "$1" trace -o out -- "$BUILT/app"
	refused_by 125 "$1" trace -o out -f main -- "$BUILT/app"
	refused_by 125 "$1" trace -o out --launcher -- env "$BUILT/app"
}

# overwrite OFFSET BYTES: makes bad.model from the shipped one.
overwrite() {
	cp "$WEIGHTS" bad.model
	printf '%b' "$2" | dd of=bad.model bs=1 seek="$1" conv=notrunc status=none
}

@test "a file that is missing or no model is refused" {
	refused "No such file"
	mkdir bad.model
	refused "Is a directory"
	rmdir bad.model
	touch bad.model
	refused "not a hotseat model"
	cp "$BUILT/app" bad.model
	refused "not a hotseat model"
}

@test "a model that is cut short, changed or lengthened is refused" {
	head -c 10 "$WEIGHTS" >bad.model
	refused "cut short"
	head -c 1000 "$WEIGHTS" >bad.model
	refused "cut short"
	overwrite 2000 'damage'
	refused "its checksum is wrong"
	cat "$WEIGHTS" "$BUILT/app.c" >bad.model
	refused "its checksum is wrong"
}

@test "a model from another version of hotseat is refused" {
	overwrite 8 '\x63'
	refused "has format 99"
	"$TOOLS/forge_model" features bad.model
	refused "of the features"
	"$TOOLS/forge_model" notes-format bad.model
	refused "calibration has format 63"
}

@test "a model with a good checksum and bad contents is refused" {
	"$TOOLS/forge_model" weights bad.model
	refused "weights are not finite"
	"$TOOLS/forge_model" notes bad.model
	refused "calibration is damaged"
}
