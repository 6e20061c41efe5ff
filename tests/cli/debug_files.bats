#!/usr/bin/env bats
# Each way to a separate debug file, and files that must not be used.

load common
load symbols

# split_app [OPTION...]: makes a stripped ./app, its app.debug, other.debug from another build, and
# what the unstripped program says about ./addresses in ./expected.
split_app() {
	build_c gcc "$@" -fno-inline
	objcopy --only-keep-debug app other.debug
	build_c gcc "$@"
	code_of app >addresses
	"$SYMBOLIZE" app <addresses >expected
	grep -q 'rotate.*mixing.h:5' expected
	objcopy --only-keep-debug --compress-debug-sections app app.debug
	strip app
}

# place FILE PATH
place() {
	mkdir -p "$(dirname "$2")"
	mv "$1" "$2"
}

build_id_path() {
	readelf -n "$1" | sed -n 's|.*Build ID: \(..\)\(.*\)|.build-id/\1/\2.debug|p'
}

# knows_all [OPTION...]
knows_all() {
	"$SYMBOLIZE" "$@" app <addresses >actual 2>shortfall
	diff expected actual
	equals "$(cat shortfall)" ""
}

# falls_short TEXT [OPTION...]
falls_short() {
	"$SYMBOLIZE" "${@:2}" app <addresses >actual 2>shortfall
	contains "$(cat shortfall)" "$1"
	run ! grep rotate actual
}

@test "a debug link is followed, and checked by build id or by checksum" {
	for build_id in sha1 none; do
		split_app "-Wl,--build-id=$build_id"
		objcopy --add-gnu-debuglink=app.debug app
		knows_all
		place app.debug .debug/app.debug
		cp other.debug app.debug
		knows_all
		rm -r .debug
		falls_short "app.debug is from another build"
	done
}

@test "a debug file is found by build id in a given folder" {
	split_app
	falls_short stripped --folder store
	place other.debug "store/$(build_id_path app)"
	falls_short "another build" --folder store
	echo rubbish >"store/$(build_id_path app)"
	falls_short "not an ELF file" --folder store
	place app.debug "store/$(build_id_path app)"
	knows_all --folder store
}

@test "absolute links are followed inside the process's root" {
	split_app
	place app.debug root/opt/symbols/app.debug
	link=root/usr/lib/debug/$(build_id_path app)
	mkdir -p "$(dirname "$link")"
	ln -s /opt/symbols/app.debug "$link"
	knows_all --root root --as /bin/app
	falls_short stripped --as /bin/app
}

@test "a debug link is looked up under the debug folder of the process's root" {
	split_app
	objcopy --add-gnu-debuglink=app.debug app
	place app.debug root/usr/lib/debug/opt/bin/app.debug
	knows_all --root root --as /opt/bin/app
}

@test "a dwz file is used only if it is the right one" {
	build_c gcc
	code_of app >addresses
	"$SYMBOLIZE" app <addresses >expected
	cp app twin
	dwz -m shared.debug app twin
	knows_all
	cp twin shared.debug
	falls_short "shared.debug is from another build"
	rm shared.debug
	falls_short "needs shared.debug"
}

@test "without its .dwo files a program keeps its lines, and says what is missing" {
	build_c gcc -gsplit-dwarf
	code_of app >addresses
	rm ./*.dwo
	falls_short ".dwo is absent"
	grep -q 'digest.*digest.c:15' actual
}

@test "MiniDebugInfo names the functions of a stripped file" {
	build_c gcc
	address=$(address_of app digest)
	objcopy --only-keep-debug app symbols
	strip --strip-debug symbols
	xz symbols
	strip app
	objcopy --add-section .gnu_debugdata=symbols.xz app
	equals "$(name_at app "$address")" digest
}

@test "debuginfod is asked only if that is wanted, and its answer is checked" {
	split_app
	answer=server/buildid/$(readelf -n app | sed -n 's/.*Build ID: //p')/debuginfo
	export DEBUGINFOD_URLS=file://$PWD/server
	DEBUGINFOD_CACHE_PATH=$PWD/cache1 falls_short stripped --debuginfod
	place other.debug "$answer"
	DEBUGINFOD_CACHE_PATH=$PWD/cache2 falls_short "another build" --debuginfod
	place app.debug "$answer"
	DEBUGINFOD_CACHE_PATH=$PWD/cache3 falls_short stripped
	DEBUGINFOD_CACHE_PATH=$PWD/cache3 knows_all --debuginfod
}

@test "a stripped program is traced by the symbols of its debug file" {
	echo '__attribute__((noipa)) static int step(int n) { volatile int m = n; return m + 1; }
		int main(void) { int n = 0; while (n < 7) n = step(n); return 0; }' >app.c
	gcc -O1 -g app.c -o app
	objcopy --only-keep-debug app app.debug
	strip app
	steps() {
		DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$(mktemp -dp "$PWD") \
			hotseat trace -q --fixed --no-samples -f step -o run.hot "$@" -- ./app
		hotseat report --json run.hot | jq -c '[.functions[] | [.name, .line, .calls]]'
	}
	equals "$(steps)" '[]'
	cp app.debug copy.debug
	place copy.debug "store/$(build_id_path app)"
	equals "$(steps --debug-dir store)" '[["step",1,7]]'

	place app.debug "server/buildid/$(readelf -n app | sed -n 's/.*Build ID: //p')/debuginfo"
	equals "$(steps --no-debuginfod)" '[]'
	equals "$(steps)" '[["step",1,7]]'

	gcc -O0 -g app.c -o "store/$(build_id_path app)"
	equals "$(steps --no-debuginfod --debug-dir store)" '[]'
	contains "$(hotseat report run.hot)" "another build"
}
