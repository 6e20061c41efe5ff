// Package hotseat marks progress points for `hotseat causal`. It needs no cgo. Without the tool,
// and on other systems than Linux on x86-64, each call is a load and a branch.
//
// All functions may be called from any number of goroutines.
package hotseat

import (
	"runtime"
	"strconv"
	"sync"
)

// The kinds of point in hotseat.h.
const (
	kindBegin    = 1
	kindEnd      = 2
	kindProgress = 3
)

// point is struct hotseat_point of hotseat.h, which explains it. It serves many names.
type point struct {
	signature [4]uint32
	kind      uint32
	_         uint32
	_, _      uintptr
	listener  uintptr
	_         [2]uint64
}

// The signature is spelled out in each, so that it is in the program's file.
var (
	beginPoint    = point{signature: [4]uint32{0x73746f68, 0x2e746165, 0x5c1f93a7, 0x36e80d4b}, kind: kindBegin}
	endPoint      = point{signature: [4]uint32{0x73746f68, 0x2e746165, 0x5c1f93a7, 0x36e80d4b}, kind: kindEnd}
	progressPoint = point{signature: [4]uint32{0x73746f68, 0x2e746165, 0x5c1f93a7, 0x36e80d4b}, kind: kindProgress}
)

var isMeasured = connect()

// callerNames maps the address of each call of Progress to its name.
var callerNames sync.Map

// Begin marks the start of a request whose latency matters.
func Begin(name string) {
	if isMeasured {
		notify(&beginPoint, name)
	}
}

// End marks the end of a request of that name. Another goroutine may have begun it.
func End(name string) {
	if isMeasured {
		notify(&endPoint, name)
	}
}

// NamedProgress marks a unit of finished work.
func NamedProgress(name string) {
	if isMeasured {
		notify(&progressPoint, name)
	}
}

// Progress marks a unit of finished work, and names the point after the caller's file and line.
// NamedProgress costs less while the program is measured.
func Progress() {
	if isMeasured {
		progressOfCaller()
	}
}

func progressOfCaller() {
	const ownFrames = 3 // Callers, this function and Progress.
	var addresses [1]uintptr
	runtime.Callers(ownFrames, addresses[:])
	name, isKnown := callerNames.Load(addresses[0])
	if !isKnown {
		frame, _ := runtime.CallersFrames([]uintptr{addresses[0]}).Next()
		name = frame.File + ":" + strconv.Itoa(frame.Line)
		callerNames.Store(addresses[0], name)
	}
	notify(&progressPoint, name.(string))
}
