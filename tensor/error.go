package tensor

import "github.com/wick/wick/internal/fault"

// Error is what an operation panics with when it is misused or its device fails. Its field Op names the
// operation, and its field Err, which Unwrap returns, is the cause.
type Error = fault.Error

// Try calls f and returns the [*Error] that it panics with, or nil. Any other panic goes on.
func Try(f func()) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *Error:
			err = v
		default:
			panic(v)
		}
	}()
	f()
	return nil
}

func fail(op, format string, args ...any) { panic(fault.New(op, format, args...)) }
