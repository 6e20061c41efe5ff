package hotseat

import (
	"os"
	"sync/atomic"
	"time"
)

// The tool may have ended, and left its variable behind.
const patience = 50 * time.Millisecond

// A longer step of the wait was spent without a CPU, which the tool then lacks too.
const longestStep = 100 * time.Microsecond

// connect waits for the listeners, which come a moment late to a program that a script starts.
// Those of hotseat's other commands need a thread's stack, so they are never called.
func connect() bool {
	if os.Getenv("HOTSEAT_CAUSAL") == "" {
		return false
	}
	// The tool gets in through a thread that is running, so this does not sleep.
	for waited, last := time.Duration(0), time.Now(); waited < patience; {
		if hasListener(&beginPoint) && hasListener(&endPoint) && hasListener(&progressPoint) {
			break
		}
		step := time.Since(last)
		last = last.Add(step)
		if step > longestStep {
			step = longestStep
		}
		waited += step
	}
	return true
}

func hasListener(at *point) bool {
	return atomic.LoadUintptr(&at.listener) != 0
}

func notify(at *point, name string) {
	if listener := atomic.LoadUintptr(&at.listener); listener != 0 {
		callListener(listener, at, name)
	}
}

//go:noescape
func callListener(listener uintptr, at *point, name string)
