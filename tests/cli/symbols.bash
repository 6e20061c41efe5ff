# shellcheck shell=bash
# Helpers for the tests that drive tests/tools/symbolize.c.

SOURCES=$FIXTURES/symbols
SYMBOLIZE=$TOOLS/symbolize

# build_c COMPILER [OPTION...]: makes ./app.
build_c() {
	"$@" -O2 -g "$SOURCES/main.c" "$SOURCES/digest.c" -o app
}

# address_of FILE SYMBOL
address_of() {
	nm "$1" | awk -v symbol="$2" '$3 == symbol { sub(/^0+/, "", $1); print "0x" $1 }'
}

# code_of FILE: the address of every instruction in .text.
code_of() {
	objdump -d -j .text --no-show-raw-insn "$1" | sed -n 's/^ *\([0-9a-f]*\):\t.*/\1/p'
}

# name_at FILE ADDRESS: the name of the outermost function.
name_at() {
	"$SYMBOLIZE" "$1" <<<"$2" 2>/dev/null | tail -n 1 | cut -f 4
}

# functions_of FILE: the symbol, name, definition and ordinal of each function, once.
functions_of() {
	code_of "$1" | "$SYMBOLIZE" "$1" 2>/dev/null | cut -f 2,4,5,6 | sort -u
}

# agrees_with_llvm FILE [REFERENCE]: at every instruction, of which some must be inlined.
agrees_with_llvm() {
	run -0 "$PROJECT/tests/tools/compare_symbols.py" "$SYMBOLIZE" "$@"
	# shellcheck disable=SC2154
	((${output#* } > 0))
}
