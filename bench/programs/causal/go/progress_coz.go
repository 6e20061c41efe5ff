//go:build coz

package main

// #cgo LDFLAGS: -ldl
// #include <coz.h>
// static void progress(void) { COZ_PROGRESS_NAMED("item"); }
import "C"

func progress() {
	C.progress()
}
