# shellcheck shell=bash
# What the tests of `hotseat build` and `hotseat cc` share.

load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir work temporary
	cd work || return
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache TMPDIR=$BATS_TEST_TMPDIR/temporary
}

# records FILE JQ_FILTER: applies the filter to the file's IR records, as a reader of its own sees them.
records() {
	"$FIXTURES/build/records.py" "$1" | jq -r "$2"
}

# sources_with_ir FILE: those whose IR is exact, in link order, relative to the current folder.
sources_with_ir() {
	records "$1" "[.[] | select(.ir and .problem == \"\" and (.compiler // \"\" | test(\"helpers\") | not)) | .source | ltrimstr(\"$PWD/\")] | join(\" \")"
}

# stored_ir FILE: the IR of the first record, as text.
stored_ir() {
	records "$1" '.[0].bitcode' | base64 -d | zstd -dq | llvm-dis-19
}

# problem_of FILE SOURCE
problem_of() {
	records "$1" ".[] | select(.source | endswith(\"$2\")) | .problem"
}

# entry_of FILE FUNCTION: the first instruction that is not endbr64, as bytes.
entry_of() {
	objdump "--disassemble=$2" "$1" |
		awk -F'\t' 'NF >= 3 && $3 !~ /endbr64/ && !found++ { sub(/ +$/, "", $2); print $2 }'
}

# has_patch_point FILE FUNCTION: one NOP of five bytes. clang's has another displacement.
has_patch_point() {
	local entry
	entry=$(entry_of "$1" "$2")
	equals "${entry% 0[08]}" "0f 1f 44 00"
}

# A program of two sources that prints 42.
write_c_program() {
	cat >main.c <<-'END'
		#include <stdio.h>
		int twice(int);
		int main(int argc, char **argv) { (void)argv; printf("%d\n", twice(20 + argc)); }
	END
	echo 'int twice(int x) { return 2 * x; }' >twice.c
}

# The same in Fortran, through a module that uses another.
write_fortran_program() {
	cat >base.f90 <<-'END'
		module base
		  type number
		    integer :: value
		  end type
		end module
	END
	cat >doubling.f90 <<-'END'
		module doubling
		  use base
		contains
		  integer function twice(x)
		    type(number), intent(in) :: x
		    twice = 2 * x%value
		  end function
		end module
	END
	cat >main.f90 <<-'END'
		program main
		  use doubling
		  print '(i0)', twice(number(21))
		end program
	END
}

# same_as_plain COMMAND...: in two copies of the current folder, the command gives the same status,
# output and file names with and without `hotseat cc`. Leaves hotseat's files here.
same_as_plain() {
	local plain expected actual
	plain=$(mktemp -d "$BATS_TEST_TMPDIR/plain.XXXXXX")
	cp -r . "$plain"
	expected=$(cd "$plain" && "$@" 2>&1 && echo succeeded || echo "status $?" && find . | sort)
	actual=$(hotseat cc "$@" 2>&1 && echo succeeded || echo "status $?" && find . | sort)
	equals "$actual" "$expected"
	equals "$(ls -A "$TMPDIR")" ""
}
