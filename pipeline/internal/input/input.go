// Package input marks the errors that lie in a caller's input or options.
package input

import (
	"errors"
	"fmt"
)

// The kinds that package pipeline exports.
var (
	ErrInvalid = errors.New("invalid input")
	ErrTooLong = Errorf("the input is too long")
)

// Errorf is fmt.Errorf for an error of the kind ErrInvalid.
func Errorf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

type inputError struct{ cause error }

func (e inputError) Error() string   { return e.cause.Error() }
func (e inputError) Unwrap() []error { return []error{e.cause, ErrInvalid} }
