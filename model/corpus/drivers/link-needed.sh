#!/bin/sh
# Links a Fortran driver with only the routines that it reaches, out of a library
# that keeps each routine in a file of its name: link-needed.sh PROGRAM DRIVER DIRECTORY...
set -eu
program=$1
driver=$2
shift 2

compile() {
	# shellcheck disable=SC2086 # FFLAGS is a list of words.
	"$FC" $FFLAGS -c "$1" -o "$2"
}

compile "$driver" driver.o
added=yes
while [ "$added" ]; do
	added=
	for routine in $(nm --undefined-only ./*.o | sed -n 's/^ *U \(.*\)_$/\1/p' | sort -u); do
		[ -e "$routine.o" ] && continue
		source=$(find "$@" -maxdepth 1 -name "$routine.[fF]" -o -name "$routine.[fF]90" | head -n 1)
		if [ "$source" ]; then
			compile "$source" "$routine.o"
			added=yes
		fi
	done
done
"$FC" -o "$program" ./*.o
