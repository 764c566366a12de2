package life

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/wick/wick/tensor"
)

// Contain calls f and turns any panic into an error. A model may be a user's own, and runs for many callers at once,
// on a goroutine where few of them or none could recover.
func Contain(f func() error) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *tensor.Error:
			err = v
		default:
			err = fmt.Errorf("panic at %s: %v", panicSite(), v)
		}
	}()
	return f()
}

// panicSite returns the line that panicked, when called from a deferred function.
func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
