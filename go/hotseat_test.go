package hotseat

import (
	"fmt"
	"runtime"
	"testing"
	"unsafe"
)

func TestPointIsLaidOutAsInC(t *testing.T) {
	var p point
	if size, offset := unsafe.Sizeof(p), unsafe.Offsetof(p.listener); size != 64 || offset != 40 {
		t.Errorf("a point has %d bytes and its listener at %d; want 64 and 40", size, offset)
	}
}

func TestCallsAllocateNothing(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		Begin("request")
		NamedProgress("step")
		Progress()
		End("request")
	})
	if allocations != 0 {
		t.Errorf("the calls allocate %v times", allocations)
	}
}

func TestProgressIsNamedAfterItsCaller(t *testing.T) {
	defer func(before bool) { isMeasured = before }(isMeasured)
	isMeasured = true
	_, file, line, _ := runtime.Caller(0)
	Progress()

	want := fmt.Sprintf("%s:%d", file, line+1)
	found := false
	callerNames.Range(func(_, name any) bool {
		found = found || name == want
		return true
	})
	if !found {
		t.Errorf("no point is called %s", want)
	}
}

func BenchmarkNamedProgress(b *testing.B) {
	for i := 0; i < b.N; i++ {
		NamedProgress("step")
	}
}
