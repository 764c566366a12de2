// Package fault defines the error that a misused or failed tensor operation panics with.
package fault

import "fmt"

// Error describes an operation that could not be carried out.
type Error struct {
	Op  string // the operation, such as "MatMul"
	Err error  // the cause, naming the shapes or types involved
}

func (e *Error) Error() string { return e.Op + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// New returns an Error whose cause is formatted as by fmt.Errorf.
func New(op, format string, args ...any) *Error {
	return &Error{Op: op, Err: fmt.Errorf(format, args...)}
}
